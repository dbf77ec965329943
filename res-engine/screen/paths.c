/* Blames the hardware where no path leads to the core, and one would but for a few bits. */
#include "analysis/place.h"
#include "screen/private.h"
#include "screen/repair.h"
#include "search/start.h"
#include "x86/abi.h"

#include <inttypes.h>

/* How far back a contradiction is looked for. */
enum { PROOF_STEPS = 600 };

/* An overflow into a saved register spoils its lowest bytes first. */
enum { OVERFLOW_BITS = 16 };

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
                        repair->is_exact ? "" : "; bits that are not known show as 0");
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

/* Whether the repair is too odd for a stray write or a handler to have made by chance. */
static bool is_telling(const ResRepair *repair) {
    uint64_t difference = repair->finding.expected ^ repair->finding.found;
    return repair->is_exact && res_count_bits(difference) == 1 && difference >> OVERFLOW_BITS;
}

static void check_scene(ResScreener *screener, ResScene *scene, bool is_rewound) {
    g_auto(ResExplorer) explorer;
    res_explorer_init(&explorer, scene, &screener->budget, true);
    if (!is_impossible(&explorer)) {
        screener->fitting_steps = MAX(screener->fitting_steps, explorer.fitting_steps);
        return;
    }
    const char *excuse = screener->is_patched ? "the code has changed" : find_excuse(&explorer);
    ResRepair repair = {0};
    if (!excuse && !res_repair_find(&explorer, &repair))
        excuse = "no change of a few bits was found that would let one";
    bool is_proven = !excuse && !is_rewound && is_impossible_anyhow(screener, scene);
    if (!excuse && !is_proven && !is_telling(&repair))
        excuse = is_rewound ? "the handler may have changed memory since the fault"
                            : "a function may have overwritten a register that it had saved";
    if (excuse) {
        res_screen_doubt(screener, "No path seems to lead to this core, but %s", excuse);
        return;
    }
    note_repair(screener, &repair);
    if (!res_screen_doubts_handlers(screener))
        res_screen_blame(screener, is_proven ? RES_PROVEN : RES_LIKELY);
}

static void check_thread(ResScreener *screener, const ResThread *thread, bool is_rewound) {
    ResScene scene;
    res_scene_init(&scene, screener->cast, thread);
    check_scene(screener, &scene, is_rewound);
    res_scene_deinit(&scene);
}

void res_screen_check_paths(ResScreener *screener) {
    const ResThread *thread = res_core_thread(screener->core, 0);
    check_thread(screener, thread, false);
    if (screener->result.evidence->len || !screener->failure.handled ||
        screener->failure.kind == RES_FAILURE_ABORT)
        return;
    /* A crash handler may have written anything, which hides much.  Try as if it had not. */
    ResThread rewound = {
        .lwp = thread->lwp, .registers = screener->failure.registers, .syscall = -1};
    check_thread(screener, &rewound, true);
}
