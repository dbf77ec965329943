/* Blames the hardware where no path leads to the core, and one would but for a few bits. */
#include "analysis/place.h"
#include "screen/flip.h"
#include "screen/repair.h"
#include "search/start.h"
#include "x86/abi.h"

#include <inttypes.h>

/* How far back a contradiction is looked for. */
enum { PROOF_STEPS = 600 };

/* A glitch below this bit of a pointer may be a small step that something else made it take. */
enum { FIRST_TELLING_BIT = 12 };

/* A guessed bit can mend almost any contradiction, so that must be a plain one: all paths end
 * within this many steps. */
enum { PLAIN_STEPS = 64 };

/* How many frames lie between a check of malloc's and the signal, at most. */
enum { ABORTING_FRAMES = 12 };

/* Where the paths end. */
typedef enum {
    AT_CORE,
    AT_FAULT, /* as if the crash handler had written nothing but its stack */
    AT_CHECK, /* the same for the way from one of malloc's checks to the signal */
} Ending;

/* Takes the moves that the core itself shows.  False if they do not fit. */
static bool begin(ResExplorer *explorer) {
    ResMoves moves = {0};
    bool fits = true, sure = res_start_moves(explorer->walker.scene, &moves);
    for (uint32_t i = 0; fits && i + !sure < moves.count; i++)
        fits = res_explorer_take(explorer, &moves.items[i]);
    g_free(moves.items);
    return fits;
}

static bool is_impossible(ResExplorer *explorer) {
    ResWalkerMark mark = res_walker_mark(&explorer->walker);
    bool refuted = !begin(explorer) || res_explorer_refutes(explorer, PROOF_STEPS);
    res_walker_undo(&explorer->walker, &mark);
    return refuted;
}

static bool is_impossible_anyhow(ResScreener *screener, ResScene *scene) {
    g_auto(ResExplorer) explorer;
    res_explorer_init(&explorer, scene, &screener->budget, false);
    return is_impossible(&explorer);
}

/* Whether a wild jump or return to @pc would have left its target where the core has it. */
static bool may_be_target(const ResScene *scene, ResPlace place) {
    const ResBits *registers = scene->thread->registers.slots;
    if (place.index == 0 &&
        (place.block == place.block->routine->entry || res_flow_call_before(scene->flow, place.pc)))
        return false;
    uint64_t popped;
    for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
        if (registers[slot].value == place.pc && !place.block->routine->open_jump_count &&
            place.index > 0)
            return true;
    return res_core_read_word(scene->core, registers[RES_RSP].value - RES_ABI_WORD, &popped) &&
           popped == place.pc;
}

/* Why the code may not have run as the dead ends take it to, or NULL. */
static const char *find_excuse(const ResExplorer *explorer) {
    ResScene *scene = explorer->walker.scene;
    ResPlace start = explorer->walker.at.place, caller;
    if (res_frames_caller(scene->frames, start.activation, &caller) == RES_CALLER_UNKNOWN)
        return "the stack is damaged, so a wild jump may have led here";
    for (uint32_t i = 0; i < explorer->dead_ends.count; i++) {
        const ResDeadEnd *path = &explorer->dead_ends.items[i];
        for (uint32_t depth = 0; depth < path->count; depth++) {
            ResPlace place = depth ? path->items[depth - 1].to : start;
            const ResMapping *mapping = res_core_mapping_at(scene->core, place.pc);
            if (!place.block || mapping->kind != RES_MEMORY_CONSTANT)
                return "the code may have changed since it ran";
            if (!mapping->module->build_id)
                return "no build ID shows that the file has the code that ran";
            if (may_be_target(scene, place))
                return "a wild jump may have led here";
        }
    }
    return NULL;
}

static void note_repair(ResScreener *screener, const ResRepair *repair) {
    ResFinding finding = repair->finding;
    g_autofree char *place = res_place_text(screener->core, finding.pc);
    g_autofree char *when =
        g_strdup_printf("%s, %s step%s back%s", place, res_count_text(repair->position).text,
                        res_plural(repair->position),
                        repair->is_one_of_many ? "; any of several bits would do"
                        : repair->is_exact     ? ""
                                               : "; bits that are not known show as 0");
    if (repair->is_one_of_many)
        finding.expected = finding.found = 0;
    if (finding.kind == RES_FINDING_MEMORY)
        res_screen_note(screener, finding, "Memory at 0x%" PRIx64 " changed after its use at %s",
                        finding.address, when);
    else if (finding.kind == RES_FINDING_RESULT)
        res_screen_note(screener, finding, "%s got a wrong result at %s", finding.register_name,
                        when);
    else
        res_screen_note(screener, finding, "%s changed after its use at %s", finding.register_name,
                        when);
    res_screen_note(screener, (ResFinding){.kind = RES_FINDING_NO_PATH},
                    "No path leads to this core, but one does with that change%s",
                    repair->rivals ? ", or with one as small at another step" : "");
}

/* Whether the repair is too odd for a stray write or a handler to have made by chance: it is of one
 * high bit, in a pointer or in what took the failing address out of bounds. */
static bool is_telling(const ResScreener *screener, const ResRepair *repair) {
    const ResCore *core = screener->core;
    uint64_t mask = repair->finding.expected ^ repair->finding.found;
    uint64_t failed = screener->failure.address;
    if (res_count_bits(mask) != 1 || !(mask >> FIRST_TELLING_BIT))
        return false;
    return mask >> RES_FIRST_RARE_BIT || res_screen_is_readable(core, repair->finding.expected) ||
           res_screen_is_excess(core, failed, mask);
}

/* Whether the program has code that could have made the one bit of @repair necessary. */
static bool has_maker(ResScreener *screener, const ResRepair *repair) {
    const ResFinding *finding = &repair->finding;
    ResFlip flip = {.found = finding->found,
                    .bit = (unsigned)__builtin_ctzll(finding->expected ^ finding->found),
                    .pc = finding->pc,
                    .origin = finding->address};
    g_autofree char *maker = res_flip_find_maker(screener, &flip);
    return maker || screener->budget.spent;
}

/* Whether the contradiction lies just before a fault, and nothing but the thread can have acted. */
static bool is_plain(ResScreener *screener, const ResExplorer *explorer) {
    for (uint32_t i = 0; i < explorer->dead_ends.count; i++) {
        const ResDeadEnd *path = &explorer->dead_ends.items[i];
        for (uint32_t depth = 0; depth < path->count; depth++)
            if (depth == PLAIN_STEPS || path->items[depth].kind != RES_MOVE_RUN)
                return false;
    }
    return screener->failure.kind == RES_FAILURE_ACCESS && !screener->cast->threaded &&
           is_impossible_anyhow(screener, explorer->walker.scene);
}

/* Sets whether its bits are @guessed. */
static bool find_repair(ResScreener *screener, ResExplorer *explorer, Ending ending,
                        ResRepair *repair, bool *guessed) {
    uint64_t failed = screener->failure.address;
    *guessed = ending == AT_CHECK;
    if (res_repair_find(explorer, failed, *guessed, repair))
        return true;
    *guessed = ending == AT_CORE && is_plain(screener, explorer);
    return *guessed && res_repair_find(explorer, failed, true, repair);
}

/* What else than hardware may have made @repair necessary, or NULL if nothing can have. */
static const char *find_rival(ResScreener *screener, ResScene *scene, Ending ending,
                              const ResRepair *repair) {
    if (ending != AT_CORE)
        return "memory may have changed between the failure and the core";
    if (scene->cast->threaded && repair->fits_in_memory)
        return "another thread may have written to the stack";
    const char *sharer = repair->fits_in_memory ? res_screen_find_sharer(scene->core) : NULL;
    if (sharer)
        return sharer;
    return is_impossible_anyhow(screener, scene)
               ? NULL
               : "a function may have overwritten a register that it had saved";
}

/* An everyday reason for the change of memory that @repair stands for, or NULL. */
static const char *find_writer(ResScreener *screener, const ResRepair *repair) {
    if (repair->fits_in_rseq)
        return "the kernel may have moved the thread to another CPU";
    if (repair->fits_off_stack && !is_telling(screener, repair) &&
        res_screen_may_hide_handler(screener->core, repair->stack_depth))
        return "a signal handler may have run, whose frame is gone";
    return NULL;
}

static void forget_dead_stack(ResWalker *walker, Ending ending) {
    uint64_t sp = res_walker_register(walker, RES_RSP).value;
    ResSuspect suspect;
    res_snapshot_clobber(
        &walker->snapshot,
        (ResRange){walker->scene->stack.start, sp - (ending == AT_FAULT ? RES_ABI_RED_ZONE : 0)});
    res_snapshot_settle(&walker->snapshot, &suspect);
}

static void check_scene(ResScreener *screener, ResScene *scene, Ending ending) {
    g_auto(ResExplorer) explorer;
    res_explorer_init(&explorer, scene, &screener->budget, true);
    if (ending != AT_CORE)
        forget_dead_stack(&explorer.walker, ending);
    if (!is_impossible(&explorer)) {
        if (ending == AT_CORE)
            screener->fitting_steps = explorer.fitting_steps;
        return;
    }
    const char *excuse = screener->is_patched ? "the code has changed" : find_excuse(&explorer);
    ResRepair repair = {0};
    bool guessed = false;
    if (!excuse && !find_repair(screener, &explorer, ending, &repair, &guessed))
        excuse = "no change of a few bits was found that would let one";
    if (!excuse && ending == AT_CORE)
        excuse = find_writer(screener, &repair);
    const char *rival = excuse ? NULL : find_rival(screener, scene, ending, &repair);
    if (rival && ending != AT_CHECK &&
        (!is_telling(screener, &repair) || has_maker(screener, &repair)))
        excuse = rival;
    /* That a handler has changed what the last steps used is nothing to remark on. */
    if (excuse && ending != AT_FAULT)
        res_screen_doubt(screener, "No path seems to lead to this core, but %s", excuse);
    if (excuse)
        return;
    note_repair(screener, &repair);
    if (!res_screen_doubts_handlers(screener))
        res_screen_blame(screener, rival || guessed ? RES_LIKELY : RES_PROVEN);
}

static void check_thread(ResScreener *screener, const ResThread *thread, Ending ending) {
    ResScene scene;
    res_scene_init(&scene, screener->cast, thread);
    check_scene(screener, &scene, ending);
    res_scene_deinit(&scene);
}

/* Sets @registers to those at the outermost call, within the runtime, of what never returns. */
static bool find_check(const ResScreener *screener, ResRegisters *registers) {
    ResFlow *flow = screener->cast->flow;
    g_autoptr(GArray) frames =
        res_core_unwind(screener->core, &screener->failure.registers, ABORTING_FRAMES, NULL);
    for (guint i = 1; i < frames->len; i++) {
        const ResFrame *frame = &g_array_index(frames, ResFrame, i);
        const ResModule *module = res_core_module_at(screener->core, frame->pc);
        const ResInstruction *call = res_flow_call_before(flow, frame->pc);
        if (!module || !module->is_runtime || !call)
            break;
        const ResRoutine *called = res_flow_routine(flow, call->target);
        if (!called || called->exit_count || called->open_jump_count)
            continue;
        registers->pc = call->address;
        memcpy(registers->slots, frame->general, sizeof frame->general);
    }
    registers->slots[RES_FS_BASE] = screener->failure.registers.slots[RES_FS_BASE];
    return registers->pc;
}

void res_screen_check_paths(ResScreener *screener) {
    const ResFailure *failure = &screener->failure;
    const ResThread *thread = res_core_thread(screener->core, 0);
    check_thread(screener, thread, AT_CORE);
    if (screener->result.evidence->len)
        return;
    /* The way from a failure to the signal may have written anything, which hides much. */
    ResThread rewound = {.lwp = thread->lwp, .syscall = -1};
    if (failure->handled && failure->kind != RES_FAILURE_ABORT) {
        rewound.registers = failure->registers;
        check_thread(screener, &rewound, AT_FAULT);
    } else if (!failure->handled && res_screen_is_heap_abort(failure) &&
               find_check(screener, &rewound.registers)) {
        check_thread(screener, &rewound, AT_CHECK);
    }
}
