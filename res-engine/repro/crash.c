#include "repro/crash.h"

#include "corefile/symbols.h"
#include "corefile/unwind.h"
#include "flow/flow.h"

#include <signal.h>
#include <sys/syscall.h>

/* A stack that fills this many frames, and faults near its end, has overflowed. */
enum { MOST_FRAMES = 256, NEAR_STACK = 1 << 17 };

static char *function_name(ResCore *core, uint64_t pc) {
    ResSymbol symbol;
    if (!res_core_symbol_at(core, pc, &symbol))
        return g_strdup("?");
    /* Compilers add suffixes such as .cold and .part.0. */
    return g_strndup(symbol.name, strcspn(symbol.name, "."));
}

/* A call through a bad pointer has left its return address on top of the stack. */
static bool find_wild_caller(const ResState *state, const ResFrame *frame, ResFrame *caller) {
    uint64_t sp = frame->general[RES_RSP].value;
    *caller = *frame;
    caller->pc = res_state_load(state, sp, sizeof sp).value;
    caller->general[RES_RSP] = res_bits_exact(sp + sizeof sp);
    const ResMapping *mapping = res_core_mapping_at(state->core, caller->pc);
    return mapping && mapping->executable;
}

void res_stack_init(ResStack *stack, const ResState *state) {
    *stack = (ResStack){0};
    g_autoptr(GString) names = g_string_new(NULL);
    ResFrame frame = res_frame_innermost(state->registers), caller;
    for (bool is_innermost = true;; is_innermost = false, frame = caller) {
        uint64_t site = res_frame_pc(&frame, is_innermost);
        RES_PUSH(stack->pcs) = frame.pc;
        if (res_is_own_code(state->core, site)) {
            g_autofree char *name = function_name(state->core, site);
            g_string_append_printf(names, "%s ", name);
            RES_PUSH(stack->sites) = site;
            if (site != frame.pc)
                stack->signature = res_mix(stack->signature, frame.pc);
        }
        if (stack->pcs.count == MOST_FRAMES ||
            !(res_core_module_at(state->core, site)
                  ? res_frame_caller(state, &frame, is_innermost, &caller)
                  : is_innermost && find_wild_caller(state, &frame, &caller)))
            break;
    }
    stack->names = g_strdup(names->str);
}

void res_stack_deinit(ResStack *stack) {
    g_free(stack->pcs.items);
    g_free(stack->sites.items);
    g_free(stack->names);
}

void res_crash_free(ResCrash *crash) {
    while (crash->stacks.count)
        res_stack_deinit(&crash->stacks.items[--crash->stacks.count]);
    g_free(crash->stacks.items);
    g_free(crash);
}

static bool sleeps_for_ever(const ResThread *thread) {
    return thread->syscall == SYS_futex || thread->syscall == SYS_pause ||
           thread->syscall == SYS_rt_sigsuspend;
}

static bool came_from_outside(const ResCore *core) {
    static const int own[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGSYS, SIGTRAP};
    const ResProcess *process = res_core_process(core);
    if (process->has_siginfo && process->signal_code <= 0)
        return process->sender_pid != process->pid;
    /* A debugger's own stop looks like a trap. */
    if (sleeps_for_ever(res_core_thread(core, 0)))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        if (process->signal == own[i])
            return false;
    return true;
}

/* The thread that holds the mutex which @thread waits for; or NULL. */
static const ResThread *find_holder(const ResCore *core, const ResThread *thread) {
    enum { CONTENDED = 2 };
    struct {
        int32_t lock, count, owner;
    } mutex;
    if (thread->syscall != SYS_futex ||
        res_core_read(core, thread->registers.slots[RES_RDI].value, sizeof mutex, &mutex) <
            sizeof mutex ||
        mutex.lock != CONTENDED)
        return NULL;
    for (size_t i = 0; i < res_core_thread_count(core); i++)
        if (res_core_thread(core, i)->lwp == mutex.owner)
            return res_core_thread(core, i);
    return NULL;
}

static bool is_in_handler(ResCore *core, const ResThread *thread) {
    g_autoptr(GArray) frames = res_core_unwind(core, &thread->registers, MOST_FRAMES, NULL);
    for (guint i = 0; i < frames->len; i++)
        if (g_array_index(frames, ResFrame, i).interrupted)
            return true;
    return false;
}

/* A watchdog's abort is the same failure only with the same deadlock behind it.  Where the watchdog
 * is a signal's handler, its own thread may close the cycle. */
static bool is_deadlocked(ResCore *core, const ResThread *thread) {
    enum { LONGEST_CYCLE = 64 };
    const ResThread *holder = thread;
    for (unsigned length = 0; length < LONGEST_CYCLE && (holder = find_holder(core, holder));
         length++)
        if (holder == thread || holder == res_core_thread(core, 0))
            return holder == thread || is_in_handler(core, holder);
    return false;
}

ResCrash *res_crash_new(ResCode *code, GError **error) {
    ResCore *core = res_code_core(code);
    const ResProcess *process = res_core_process(core);
    g_autoptr(ResCrash) crash = g_new0(ResCrash, 1);
    *crash =
        (ResCrash){.code = code, .signal = process->signal, .is_hang = came_from_outside(core)};
    for (size_t i = 0; i < res_core_thread_count(core); i++) {
        const ResThread *thread = res_core_thread(core, i);
        if (crash->is_hang ? !sleeps_for_ever(thread)
                           : i && !(crash->signal == SIGABRT && is_deadlocked(core, thread)))
            continue;
        ResStack *stack = &RES_PUSH(crash->stacks);
        res_stack_init(stack, &(ResState){.core = core, .registers = &thread->registers});
        if (thread->syscall == SYS_futex)
            stack->waited_for = thread->registers.slots[RES_RDI].value;
    }
    if (!crash->stacks.count) {
        res_fail(
            error, RES_ERROR_HISTORY,
            "the process was stopped from outside and was not deadlocked, so the core shows no "
            "failure to reproduce");
        return NULL;
    }
    const ResRegisters *registers = &res_core_thread(core, 0)->registers;
    uint64_t gap = process->fault_address - registers->slots[RES_RSP].value + NEAR_STACK;
    crash->is_overflow = process->signal == SIGSEGV && gap < 2 * (uint64_t)NEAR_STACK &&
                         crash->stacks.items[0].pcs.count == MOST_FRAMES;
    crash->failing = res_range(registers->pc, 1);
    if (!res_code_at(code, registers->pc))
        crash->failing = (ResRange){0};
    return g_steal_pointer(&crash);
}

/* Where the stack ends depends on its random start, so only the recursion can be the same. */
static bool has_same_recursion(const ResStack *wanted, const ResStack *stack) {
    for (uint32_t i = MOST_FRAMES / 4; i < stack->pcs.count; i++)
        if (stack->pcs.items[i] == wanted->pcs.items[MOST_FRAMES / 2])
            return stack->pcs.count == MOST_FRAMES;
    return false;
}

bool res_crash_has_stack(const ResCrash *crash, unsigned index, const ResStack *stack) {
    const ResStack *wanted = &crash->stacks.items[index];
    if (crash->is_overflow)
        return crash->is_by_name ? stack->pcs.count == MOST_FRAMES
                                 : has_same_recursion(wanted, stack);
    if (crash->is_by_name)
        return g_str_equal(wanted->names, stack->names);
    return stack->pcs.count >= wanted->pcs.count &&
           !memcmp(stack->pcs.items, wanted->pcs.items, RES_BYTES(wanted->pcs));
}

static char *callee_name(ResFlow *flow, ResCore *core, const ResInstruction *call) {
    const char *imported = res_flow_import_name(flow, call);
    return imported ? g_strdup(imported) : function_name(core, call->target);
}

/* The return addresses of the calls of @callee in the function around @pc. */
static GArray *find_calls(ResFlow *flow, ResCore *core, uint64_t pc, const char *callee) {
    GArray *calls = g_array_new(false, false, sizeof(uint64_t));
    const ResRoutine *routine = res_flow_routine_around(flow, pc);
    for (uint32_t i = 0; routine && i < routine->block_count; i++) {
        const ResInstruction *last = res_block_last(routine->blocks[i]);
        g_autofree char *name =
            last->control == RES_CONTROL_CALL ? callee_name(flow, core, last) : NULL;
        uint64_t end = res_instruction_end(last);
        if (name && g_str_equal(name, callee))
            g_array_append_val(calls, end);
    }
    return calls;
}

typedef struct {
    ResCore *core;
    ResFlow *flow;
} Build;

/* Of the calls of that callee in that function, the one with the same number; or the entry. */
static uint64_t translate_site(Build from, Build to, uint64_t site, ResRange *function) {
    g_autofree char *name = function_name(from.core, site);
    ResSymbol symbol;
    if (!res_core_module_at(from.core, site)->is_program)
        return site;
    if (!res_core_find_symbol(to.core, name, &symbol))
        return 0;
    *function = symbol.range;
    const ResInstruction *call = res_flow_call_before(from.flow, site + 1);
    g_autofree char *callee = call ? callee_name(from.flow, from.core, call) : g_strdup("");
    g_autoptr(GArray) old = find_calls(from.flow, from.core, site, callee);
    g_autoptr(GArray) new = find_calls(to.flow, to.core, symbol.range.start, callee);
    guint number = 0;
    while (number + 1 < MIN(old->len, new->len) && g_array_index(old, uint64_t, number) != site + 1)
        number++;
    return new->len ? g_array_index(new, uint64_t, number) - 1 : symbol.range.start;
}

ResCrash *res_crash_translate(const ResCrash *crash, ResCode *code) {
    g_autoptr(ResFlow) old_flow = res_flow_new(crash->code);
    g_autoptr(ResFlow) new_flow = res_flow_new(code);
    const Build from = {res_code_core(crash->code), old_flow}, to = {res_code_core(code), new_flow};
    ResCrash *result = g_new(ResCrash, 1);
    *result = (ResCrash){.code = code,
                         .signal = crash->signal,
                         .is_hang = crash->is_hang,
                         .is_overflow = crash->is_overflow,
                         .is_by_name = true,
                         .failing = crash->failing};
    for (uint32_t i = 0; i < crash->stacks.count; i++) {
        const ResStack *old = &crash->stacks.items[i];
        ResStack stack = {.names = g_strdup(old->names)};
        for (uint32_t depth = 0; depth < old->sites.count; depth++) {
            ResRange function = result->failing;
            uint64_t site = translate_site(from, to, old->sites.items[depth], &function);
            if (site)
                RES_PUSH(stack.sites) = site;
            if (site && res_flow_call_before(new_flow, site + 1))
                stack.signature = res_mix(stack.signature, site + 1);
            if (old->sites.items[depth] == crash->failing.start)
                result->failing = function;
        }
        RES_PUSH(result->stacks) = stack;
    }
    return result;
}
