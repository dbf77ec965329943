/* One stage of a search: runs the beam, grades what it found, and gets past what is in doubt. */
#include "search/choices.h"
#include "search/search_private.h"

/* The steps that a stage grades at most, and how far the beam goes past them for evidence. */
enum { LEAST_STAGE_STEPS = 60, STAGE_STEPS = 400, LOOKAHEAD_STEPS = 300 };

/* Steps before a dead end that are not trusted. */
enum { DISTRUSTED_STEPS = 64 };

/* Steps that are guessed in a row before the rest of the way to a foothold is summarised. */
enum { GUESSED_STEPS = 3000 };

static ResSpliceLimits splice_limits(const ResSearch *search, ResBudget *budget, uint64_t most) {
    return (ResSpliceLimits){.least = DISTRUSTED_STEPS,
                             .most = most - MIN(most, search->beam.best->steps),
                             .may_go_on = res_budget_remains,
                             .context = budget};
}

/* Leaves the beam committed. */
static ResBeamStatus run_beam(ResSearch *search, ResBudget *budget, uint64_t steps, uint64_t most) {
    ResBeam *beam = &search->beam;
    ResBeamStatus status = RES_BEAM_GOING;
    for (uint64_t until = beam->best->walked + steps;
         status == RES_BEAM_GOING && beam->best->walked < until && res_budget_remains(budget);) {
        status = res_beam_advance(beam);
        if (status == RES_BEAM_GOING)
            res_loops_try(&search->loops, beam, splice_limits(search, budget, most));
    }
    res_beam_commit(beam);
    return status;
}

/* The depth of the best history without its oldest @steps walked ones, but at least @least. */
static uint32_t depth_short_of(const ResSearch *search, uint64_t steps, uint32_t least) {
    const ResNode *node = search->beam.best;
    while (node->depth > least && node->walked + steps > search->beam.best->walked)
        node = node->parent;
    return node->depth;
}

static uint32_t kept_depth(const ResSearch *search) {
    const ResTree *tree = &search->beam.tree;
    uint32_t depth = res_tree_depth_at(tree, search->handed);
    return MAX(search->grader.depth, depth + (res_tree_at(tree, depth)->steps < search->handed));
}

static void end(ResSearch *search, ResStop why) {
    search->ended = true;
    search->end = why;
}

static bool take_foothold(ResSearch *search, ResStop *stop) {
    ResMove move;
    *stop = RES_STOP_CONTRADICTION;
    return res_choice_of_foothold(&search->scene, search->beam.best->move.to, &move, stop) &&
           res_beam_force(&search->beam, &move);
}

/* Summarises the way from the oldest step to a foothold, giving up steps that prevent that. */
static bool climb(ResSearch *search) {
    ResStop stop;
    for (uint64_t steps = DISTRUSTED_STEPS; !take_foothold(search, &stop); steps *= 2) {
        if (stop != RES_STOP_CONTRADICTION || search->beam.best->depth <= kept_depth(search)) {
            end(search, stop);
            return false;
        }
        res_beam_rewind(&search->beam, depth_short_of(search, steps, kept_depth(search)));
    }
    return true;
}

static void guess_on(ResSearch *search, ResBudget *budget, uint64_t most) {
    ResBeam *beam = &search->beam;
    if (res_grader_close(&search->grader, beam)) {
        search->guessing = false;
        return;
    }
    uint64_t guessed = beam->best->walked - res_tree_at(&beam->tree, search->grader.depth)->walked;
    bool stuck =
        guessed >= GUESSED_STEPS || run_beam(search, budget, STAGE_STEPS, most) != RES_BEAM_GOING;
    while ((search->guessing = !res_grader_close(&search->grader, beam)) && stuck &&
           climb(search) && res_budget_remains(budget))
        continue;
}

/* Running forward from an earlier point may settle what going back could not. */
static bool splice_over_doubt(ResSearch *search, ResBudget *budget, uint64_t most) {
    ResBeam *beam = &search->beam;
    if (!res_grader_trusts(&search->grader))
        return false;
    ResNode *tip = res_node_ref(beam->best);
    res_beam_restart(beam, res_tree_at(&beam->tree, search->grader.depth));
    ResSpliceLimits limits = splice_limits(search, budget, most);
    limits.least = 1;
    limits.wary = true;
    bool spliced = res_loops_force(&search->loops, beam, limits);
    if (spliced)
        search->grader.depth = beam->best->depth;
    else
        res_beam_restart(beam, tip);
    res_node_unref(tip);
    return spliced;
}

void res_search_advance(ResSearch *search, ResBudget *budget, uint64_t most) {
    ResBeam *beam = &search->beam;
    if (search->guessing) {
        guess_on(search, budget, most);
        return;
    }
    ResBeamStatus status = run_beam(search, budget, search->stage + LOOKAHEAD_STEPS, most);
    uint64_t unsure = status == RES_BEAM_GOING  ? LOOKAHEAD_STEPS
                      : status == RES_BEAM_LOST ? DISTRUSTED_STEPS
                                                : 0;
    uint32_t depth = depth_short_of(search, unsure, kept_depth(search));
    if (res_grader_accept(&search->grader, beam, depth, status == RES_BEAM_LOST)) {
        search->guessing =
            !splice_over_doubt(search, budget, most) && !res_grader_close(&search->grader, beam);
        search->stage = LEAST_STAGE_STEPS;
        return;
    }
    search->stage = MIN(2 * search->stage + LEAST_STAGE_STEPS, STAGE_STEPS);
    res_beam_rewind(beam, depth);
    if (status != RES_BEAM_GOING &&
        (res_loops_force(&search->loops, beam, splice_limits(search, budget, most)) ||
         climb(search)))
        search->grader.depth = beam->best->depth;
}
