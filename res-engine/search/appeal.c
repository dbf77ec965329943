#include "search/appeal.h"

#include "search/choices.h"

/* How many moves a rival is followed for. */
enum { MAX_PROBES = 16 };

/* The beam drops most rivals long before their dead end.  Footholds get there sooner. */
static bool is_hopeless(ResWalker *walker, ResMove move) {
    ResWalkerMark mark = res_walker_mark(walker);
    ResFeasibility feasibility;
    unsigned probes = 0;
    do {
        ResSuspect suspect;
        res_walker_move(walker, &move);
        feasibility = res_snapshot_settle(&walker->snapshot, &suspect);
    } while (feasibility == RES_FEASIBLE && ++probes < MAX_PROBES &&
             res_choice_of_sure_move(walker->scene, walker->at.place,
                                     res_walker_register(walker, RES_R11), &move));
    res_walker_undo(walker, &mark);
    return feasibility == RES_INFEASIBLE;
}

static bool refute_rivals(ResBeam *beam) {
    g_autoptr(GHashTable) verdicts = g_hash_table_new(NULL, NULL);
    ResDoubts *doubts = &beam->doubts;
    uint32_t kept = 0, count = doubts->count;
    for (const ResDoubt *doubt = doubts->items; doubt < doubts->items + count; doubt++) {
        gpointer hopeless = NULL, pc = GSIZE_TO_POINTER(doubt->alternative.pc);
        if (doubt->fork == beam->best->depth && doubt->move.kind == RES_MOVE_RUN &&
            doubt->move.steps && !g_hash_table_lookup_extended(verdicts, pc, NULL, &hopeless)) {
            hopeless = GINT_TO_POINTER(is_hopeless(&beam->tree.walker, doubt->move));
            g_hash_table_insert(verdicts, pc, hopeless);
        }
        if (!hopeless)
            doubts->items[kept++] = *doubt;
    }
    doubts->count = kept;
    return kept < count;
}

ResAppeal res_appeal(ResBeam *beam, uint32_t depth, ResLoops *loops, ResSpliceLimits limits) {
    ResNode *tip = res_node_ref(beam->best);
    res_beam_restart(beam, res_tree_at(&beam->tree, depth));
    limits.least = 1;
    limits.wary = true;
    ResAppeal appeal = refute_rivals(beam)                    ? RES_APPEAL_REFUTED
                       : res_loops_force(loops, beam, limits) ? RES_APPEAL_SPLICED
                                                              : RES_APPEAL_FAILED;
    if (appeal != RES_APPEAL_SPLICED)
        res_beam_restart(beam, tip);
    res_node_unref(tip);
    return appeal;
}
