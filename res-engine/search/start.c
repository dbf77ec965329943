#include "search/start.h"

#include "corefile/symbols.h"
#include "search/choices.h"
#include "search/crumbs.h"
#include "search/stale.h"
#include "x86/abi.h"

#include <signal.h>
#include <sys/ucontext.h>

/* How many frames a crash handler and what it calls may have. */
enum { HANDLER_FRAMES = 48 };

/* In a static program, the parts of the runtime that lead to a fatal signal are known by name. */
static const char *const dying_prefixes[] = {"__pthread_kill",
                                             "pthread_kill",
                                             "raise",
                                             "gsignal",
                                             "kill",
                                             "abort",
                                             "__restore_sigs",
                                             "__assert",
                                             "__libc_message",
                                             "__libc_fatal",
                                             "malloc_printerr",
                                             "__fortify_fail",
                                             "__stack_chk_fail",
                                             "__chk_fail",
                                             "_ZSt9terminate",
                                             "_ZN10__cxxabiv111__terminate",
                                             "_ZN9__gnu_cxx27__verbose_terminate",
                                             "__cxa_throw",
                                             "__cxa_rethrow"};

/* Rust's runtime is linked into every program. */
static const char *const panic_prefixes[] = {"core::panicking::",
                                             "std::panicking::",
                                             "std::sys::backtrace::__rust_end",
                                             "std::sys::pal::unix::abort_internal",
                                             "std::process::abort",
                                             "std::rt::__rust_abort",
                                             "__rustc::",
                                             "rust_panic",
                                             "rust_begin_unwind",
                                             "__rust_start_panic",
                                             "panic_abort::",
                                             "core::option::unwrap_failed",
                                             "core::option::expect_failed",
                                             "core::result::unwrap_failed"};

static bool is_part_of_panic(ResCore *core, uint64_t pc) {
    ResSymbol symbol;
    if (!res_core_symbol_at(core, pc, &symbol))
        return false;
    g_autofree char *name = res_symbol_text(symbol.name);
    for (size_t i = 0; i < G_N_ELEMENTS(panic_prefixes); i++)
        if (g_str_has_prefix(name, panic_prefixes[i]))
            return true;
    return false;
}

static bool in_runtime(ResScene *scene, uint64_t pc) {
    const ResModule *module = res_core_module_at(scene->core, pc);
    if ((module && module->is_runtime) || is_part_of_panic(scene->core, pc))
        return true;
    ResSymbol symbol;
    for (size_t i = 0; i < G_N_ELEMENTS(dying_prefixes) && !scene->loader_data.count; i++)
        if (res_core_symbol_at(scene->core, pc, &symbol) &&
            g_str_has_prefix(symbol.name, dying_prefixes[i]))
            return true;
    return false;
}

static bool sent_to_itself(const ResScene *scene) {
    const ResProcess *process = res_core_process(scene->core);
    return scene->thread == res_core_thread(scene->core, 0) && process->has_siginfo &&
           process->signal_code <= 0 && process->sender_pid == process->pid;
}

/* Whether the signal that interrupted @frame came from the instruction there. */
static bool faulted(ResScene *scene, const ResFrame *frame) {
    enum { INVALID_OPCODE = 6, STACK = 12, PROTECTION = 13, PAGE = 14, ALIGNMENT = 17, SIMD = 19 };
    uint64_t trap;
    uint64_t saved = frame->context + offsetof(ucontext_t, uc_mcontext.gregs);
    if (!res_core_read_word(scene->core, saved + sizeof(greg_t) * REG_TRAPNO, &trap))
        return false;
    return trap == INVALID_OPCODE || trap == STACK || trap == PROTECTION || trap == PAGE ||
           trap == ALIGNMENT || trap == SIMD;
}

/* The frame in which the trouble began, if a handler of its signal went on to end the process. */
static int32_t find_interrupted(ResScene *scene) {
    bool aborted = res_core_process(scene->core)->signal == SIGABRT;
    const ResFrame *frame;
    for (int32_t number = 1;
         number < HANDLER_FRAMES && (frame = res_frames_live(scene->frames, number)); number++)
        if (frame->interrupted)
            return !aborted || faulted(scene, frame) || in_runtime(scene, frame->pc) ? number : 0;
    return 0;
}

static bool follows_system_call(ResPlace place) {
    const ResBlock *block = place.block;
    return block && place.index == 0 && block->predecessor_count == 1 &&
           res_block_last(block->predecessors[0].from)->control == RES_CONTROL_SYSCALL;
}

/* The call with which the program asked the runtime to end it. */
static bool find_death(ResScene *scene, ResPlace place, ResMove *move) {
    bool any = false;
    while (in_runtime(scene, place.pc)) {
        if (res_frames_caller(scene->frames, place.activation, &place) != RES_CALLER_CALL)
            return false;
        any = true;
    }
    *move = res_move_summary(place, RES_SUMMARY_DEATH);
    return any;
}

static void add_partial(ResPlace place, bool interrupted, ResMoves *moves) {
    const ResInstruction *instruction = place.block ? place.block->instructions[place.index] : NULL;
    /* The kernel moves the pc back to a system call that it means to restart. */
    if (instruction &&
        (instruction->repeats || (interrupted && instruction->control == RES_CONTROL_SYSCALL)))
        RES_PUSH(*moves) = (ResMove){.to = place, .kind = RES_MOVE_PARTIAL};
}

/* A return to a wild address leaves that address just below the stack pointer. */
static bool find_wild_return(ResScene *scene, ResPlace place, ResMove *move) {
    uint64_t slot = res_frames_live(scene->frames, place.activation->live)->general[RES_RSP].value -
                    RES_ABI_WORD,
             word;
    if (place.block || !res_core_read_word(scene->core, slot, &word) || word != place.pc)
        return false;
    const ResRoutine *routine = res_stale_routine(scene, NULL, slot);
    if (!routine || routine->exit_count != 1)
        return false;
    *move = res_move_run(res_frames_orphan(scene->frames, routine, slot), routine->exits[0],
                         routine->exits[0]->count);
    return true;
}

/* A call to a wild address, if the ring has that address. */
static bool find_wild_call(ResScene *scene, ResPlace place, ResMove *move) {
    ResPlace call;
    uint64_t target;
    if (!scene->ring || place.block || place.activation->live != 0 ||
        res_frames_caller(scene->frames, place.activation, &call) != RES_CALLER_CALL)
        return false;
    *move = res_move_run(call.activation, call.block, call.block->count);
    return res_ring_target(scene, &(ResRingCursor){0}, call.block,
                           res_frames_live(scene->frames, 1)->general[RES_RSP], &target) &&
           target == place.pc;
}

bool res_start_moves(ResScene *scene, ResMoves *moves) {
    ResPlace place = res_frames_live_place(scene->frames, 0);
    ResMove move;
    bool sent = sent_to_itself(scene);
    int32_t interrupted = sent ? find_interrupted(scene) : 0;
    /* A handler that sends the signal again and returns leaves the registers of the first fault. */
    if (interrupted || (sent && !(follows_system_call(place) && scene->thread->syscall >= 0))) {
        place = res_frames_live_place(scene->frames, interrupted);
        RES_PUSH(*moves) = (ResMove){.to = place, .kind = RES_MOVE_SIGNAL};
    }
    if (sent && follows_system_call(place) && find_death(scene, place, &move)) {
        RES_PUSH(*moves) = move;
        return true;
    }
    add_partial(place, interrupted, moves);
    if (find_wild_call(scene, place, &move)) {
        RES_PUSH(*moves) = move;
        return true;
    }
    if (!find_wild_return(scene, place, &move))
        return true;
    RES_PUSH(*moves) = move;
    return false;
}
