/* One stage of a search: runs the beam, grades what it found, and gets past what is in doubt. */
#include "search/appeal.h"
#include "search/choices.h"
#include "search/locking.h"
#include "search/retrace.h"

/* The steps that a stage grades at most, and how far the beam goes past them for evidence. */
enum { LEAST_STAGE_STEPS = 60, STAGE_STEPS = 400, LOOKAHEAD_STEPS = 300 };

/* Steps before a dead end that are not trusted. */
enum { DISTRUSTED_STEPS = 64 };

/* The most bits that a dead end takes off every margin. */
static const double DEAD_END_BITS = 6;

/* Steps before a loop that may be a trap, whose choices are doubted. */
enum { TRAP_STEPS = 128 };

/* Steps that are guessed in a row before the rest of the way to a foothold is summarised. */
enum { GUESSED_STEPS = 3000 };

/* The moves in a row that the beam makes singly, in the hope that breadcrumbs will do again. */
enum { MAX_STALLS = 3 };

static ResSpliceLimits splice_limits(ResBudget *budget, uint64_t most) {
    res_budget_begin_attempt(budget);
    return (ResSpliceLimits){.least = DISTRUSTED_STEPS,
                             .most = most,
                             .may_go_on = res_budget_attempt_remains,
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
            res_loops_try(&search->loops, beam, splice_limits(budget, most));
        else if (status == RES_BEAM_LOST &&
                 res_loops_rescue(&search->loops, beam, splice_limits(budget, most)))
            status = RES_BEAM_GOING;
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

static bool stops_guessing(ResSearch *search) {
    search->guessing = search->assumed || !res_grader_close(&search->grader, &search->beam);
    return !search->guessing;
}

static void guess_on(ResSearch *search, ResBudget *budget, uint64_t most) {
    ResBeam *beam = &search->beam;
    if (stops_guessing(search))
        return;
    uint64_t guessed = beam->best->walked - res_tree_at(&beam->tree, search->grader.depth)->walked;
    bool stuck =
        guessed >= GUESSED_STEPS || run_beam(search, budget, STAGE_STEPS, most) != RES_BEAM_GOING;
    while (!stops_guessing(search) && stuck && climb(search) && res_budget_remains(budget))
        continue;
}

/* Grades the moves up to @depth.  False if a doubt stopped that short. */
static bool grade(ResSearch *search, uint32_t depth, ResSpliceLimits limits) {
    ResBeam *beam = &search->beam;
    ResGrader *grader = &search->grader;
    ResAppeal appeal = RES_APPEAL_REFUTED;
    while (appeal == RES_APPEAL_REFUTED) {
        if (!res_grader_accept(grader, beam, depth))
            return true;
        ResPlace fork = res_tree_at(&beam->tree, grader->depth)->move.to;
        appeal = res_grader_trusts(grader) && !res_locking_is_under_way(&search->scene, fork)
                     ? res_appeal(beam, grader->depth, &search->loops, limits)
                     : RES_APPEAL_FAILED;
    }
    if (appeal == RES_APPEAL_SPLICED)
        grader->depth = beam->best->depth;
    else
        stops_guessing(search);
    return false;
}

/* A dead end shows that one of the rivals was right, if the models were. */
static void suspect_all(ResDoubts *doubts) {
    double least = DEAD_END_BITS;
    for (uint32_t i = 0; i < doubts->count; i++)
        least = MIN(least, doubts->items[i].alternative.margin);
    for (uint32_t i = 0; i < doubts->count && least > 0; i++)
        doubts->items[i].alternative.margin -= least;
}

/* A wrong history can put off its dead end by going round a loop, and so outlast the true one.  The
 * choices that led into such a loop have not been tested. */
static void suspect_trap(ResBeam *beam) {
    const ResNode *start = res_loops_find_trap(beam);
    for (uint32_t i = 0; start && i < beam->doubts.count; i++) {
        ResAlternative *rival = &beam->doubts.items[i].alternative;
        if (rival->newest + TRAP_STEPS > start->steps && rival->newest <= start->steps)
            rival->margin = MIN(rival->margin, 0);
    }
}

static bool follow_crumbs(ResSearch *search, ResBudget *budget) {
    ResBeam *beam = &search->beam;
    if (beam->best->depth != search->grader.depth ||
        !res_follower_advance(search->follower, beam, search->given,
                              beam->best->steps + STAGE_STEPS, budget))
        return false;
    search->grader.depth = beam->best->depth;
    search->stage = LEAST_STAGE_STEPS;
    search->stalls = 0;
    return true;
}

bool res_search_is_guided(const ResSearch *search) {
    return search->follower && !search->ended && search->stalls <= MAX_STALLS &&
           res_follower_has_guide(&search->beam.tree.walker);
}

/* Where one choice stops the follower, the beam is to make only that one. */
static bool hands_back(ResSearch *search) {
    const ResWalker *walker = &search->beam.tree.walker;
    return search->follower && search->stalls++ < MAX_STALLS &&
           res_ring_is_guided(walker->scene, &walker->at.ring, RES_LIKELY);
}

void res_search_advance(ResSearch *search, ResBudget *budget, uint64_t most) {
    ResBeam *beam = &search->beam;
    if (search->guessing) {
        guess_on(search, budget, most);
        return;
    }
    if (search->follower && follow_crumbs(search, budget))
        return;
    bool is_brief = hands_back(search);
    ResBeamStatus status = run_beam(search, budget, search->stage + LOOKAHEAD_STEPS, most);
    uint64_t unsure = status == RES_BEAM_GOING  ? LOOKAHEAD_STEPS
                      : status == RES_BEAM_LOST ? DISTRUSTED_STEPS
                                                : 0;
    suspect_trap(beam);
    uint32_t depth = depth_short_of(search, unsure, kept_depth(search));
    if (is_brief && depth > kept_depth(search) + 1) {
        depth = kept_depth(search) + 1;
        status = RES_BEAM_GOING;
    }
    /* Rather than nothing, hand over what there is as a guess; much of it may yet be proven. */
    if (budget->spent && depth <= search->given && beam->best->depth > search->grader.depth) {
        res_retrace_doubt(search, 0);
        return;
    }
    if (status == RES_BEAM_LOST)
        suspect_all(&beam->doubts);
    if (!grade(search, depth, splice_limits(budget, most))) {
        search->stage = LEAST_STAGE_STEPS;
        return;
    }
    search->stage = MIN(2 * search->stage + LEAST_STAGE_STEPS, STAGE_STEPS);
    res_beam_rewind(beam, depth);
    if (status != RES_BEAM_GOING &&
        (res_loops_force(&search->loops, beam, splice_limits(budget, most)) || climb(search)))
        search->grader.depth = beam->best->depth;
}
