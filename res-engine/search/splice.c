/* Chooses the points to run forward from: each in turn that is sure to have come before. */
#include "search/choices.h"
#include "search/rerun.h"

/* How many moves back the start of a splice may be. */
enum { MAX_PROBES = 32 };

void res_splice_free(ResSplice *splice) {
    for (uint32_t i = 0; i < splice->legs.count; i++)
        if (splice->legs.items[i].path)
            res_path_free(splice->legs.items[i].path);
    res_ranges_deinit(&splice->writes);
    g_free(splice->legs.items);
    g_free(splice->inputs.items);
    g_free(splice->outputs.items);
    g_free(splice);
}

static bool probe(ResWalker *walker, ResMove *move) {
    ResMoves moves = {0};
    ResStop stop;
    res_choices_before(walker->scene, walker->at.place, res_walker_register(walker, RES_R11), false,
                       &moves);
    bool single = moves.count == 1;
    if (single)
        *move = moves.items[0];
    g_free(moves.items);
    if (!(single || res_choice_of_foothold(walker->scene, walker->at.place, move, &stop)) ||
        !move->steps)
        return false;
    res_walker_move(walker, move);
    ResSuspect suspect;
    return res_snapshot_settle(&walker->snapshot, &suspect) == RES_FEASIBLE;
}

ResSplice *res_splice_find(ResWalker *walker, ResSpliceLimits *limits, ResMove *move) {
    ResLanding landing = res_landing_here(walker);
    if (!res_bits_is_exact(landing.registers.slots[RES_RSP]))
        return NULL;
    ResWalkerMark mark = res_walker_mark(walker);
    ResSplice *splice = NULL;
    bool leapt = false;
    for (int probes = 0; probes < MAX_PROBES && !splice && probe(walker, move); probes++) {
        leapt |= move->kind != RES_MOVE_RUN;
        if (leapt && move->kind == RES_MOVE_RUN)
            splice = res_rerun(walker, &landing, limits);
    }
    if (splice)
        *move = (ResMove){.to = walker->at.place,
                          .steps = splice->steps,
                          .kind = RES_MOVE_SPLICE,
                          .splice = splice};
    res_walker_undo(walker, &mark);
    return splice;
}
