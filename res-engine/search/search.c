/* Drives the beam, gets it past the points where it is lost, and hands over a checked suffix. */
#include "search/search.h"

#include "search/assemble.h"
#include "search/budget.h"
#include "search/choices.h"
#include "search/retrace.h"
#include "search/start.h"
#include <stdio.h>

/* Steps that the program is run on from the core, to learn its habits. */
enum { HABIT_STEPS = 2000000 };

/* Steps before a dead end that are not trusted. */
enum { DISTRUSTED_STEPS = 64 };

/* How far the search goes past a limit on steps, so that the last of them are not mere guesses. */
enum { LOOKAHEAD_STEPS = 300 };

/* Without a limit, the steps that are found first, and by what factor they grow. */
enum { FIRST_STEPS = 1000, GROWTH = 4 };

struct ResSearch {
    ResScene scene;
    ResHabits *habits;
    ResBeam beam;
    ResLoops loops;
    uint32_t given; /* moves that the core itself shows */
    uint32_t kept;  /* moves that must stay, since they were handed over or got past a dead end */
};

ResSearch *res_search_new(ResCode *code) {
    ResSearch *search = g_new0(ResSearch, 1);
    res_scene_init(&search->scene, code);
    search->habits = res_habits_new(&search->scene, HABIT_STEPS);
    res_beam_init(&search->beam, &search->scene, search->habits);
    res_loops_init(&search->loops);
    ResMoves moves = {0};
    bool sure = res_start_moves(&search->scene, &moves);
    while (search->kept < moves.count && res_beam_force(&search->beam, &moves.items[search->kept]))
        search->kept++;
    search->given = MIN(search->kept, moves.count - !sure);
    g_free(moves.items);
    return search;
}

void res_search_free(ResSearch *search) {
    res_beam_deinit(&search->beam);
    res_loops_deinit(&search->loops);
    res_habits_free(search->habits);
    res_scene_deinit(&search->scene);
    g_free(search);
}

static ResSpliceLimits splice_limits(const ResSearch *search, ResBudget *budget, uint64_t most) {
    return (ResSpliceLimits){.least = DISTRUSTED_STEPS,
                             .most = most - MIN(most, search->beam.best->steps),
                             .may_go_on = res_budget_remains,
                             .context = budget};
}

/* Backs away from a dead end, and goes past it by a splice or a summary. */
static bool recover(ResSearch *search, ResBudget *budget, uint64_t most, ResStop *stop) {
    ResBeam *beam = &search->beam;
    for (uint64_t distance = DISTRUSTED_STEPS;; distance *= 2) {
        uint32_t depth =
            res_tree_depth_at(&beam->tree, beam->best->steps - MIN(distance, beam->best->steps));
        res_beam_rewind(beam, MAX(depth, search->kept));
        ResMove move;
        *stop = RES_STOP_CONTRADICTION;
        if (res_loops_force(&search->loops, beam, splice_limits(search, budget, most)) ||
            (res_choice_of_foothold(&search->scene, beam->best->move.to, &move, stop) &&
             res_beam_force(beam, &move))) {
            search->kept = beam->best->depth;
            return true;
        }
        if (*stop != RES_STOP_CONTRADICTION || depth <= search->kept)
            return false;
    }
}

/* Goes on to at least @steps, splicing no further than to @most.  Leaves the beam committed. */
static ResStop advance(ResSearch *search, ResBudget *budget, uint64_t steps, uint64_t most) {
    ResBeam *beam = &search->beam;
    ResStop stop = RES_STOP_STEPS;
    while (beam->best->steps < steps && res_budget_remains(budget)) {
        ResBeamStatus status = res_beam_advance(beam);
        if (status == RES_BEAM_GOING) {
            res_loops_try(&search->loops, beam, splice_limits(search, budget, most));
            continue;
        }
        res_beam_commit(beam);
        ResMove move;
        if ((status == RES_BEAM_FINISHED &&
             !res_choice_of_foothold(&search->scene, beam->best->move.to, &move, &stop)) ||
            !recover(search, budget, most, &stop))
            return stop;
    }
    res_beam_commit(beam);
    return budget->spent ? budget->stop : RES_STOP_STEPS;
}

static void cut_at(ResBeam *beam, uint64_t steps) {
    uint32_t depth = res_tree_depth_at(&beam->tree, steps);
    ResMove next = res_tree_at(&beam->tree, depth + 1)->move;
    res_beam_rewind(beam, depth);
    if (next.kind == RES_MOVE_RUN && beam->best->steps < steps) {
        next = res_move_part(&next, 0, steps - beam->best->steps);
        res_beam_force(beam, &next);
    }
}

/* The walkers miss some contradictions that a replay finds, and the history then ends short. */
static ResSuffix *hand_over(ResSearch *search, ResStop stop) {
    ResBeam *beam = &search->beam;
    for (;;) {
        ResSuffix *suffix = res_assemble(beam, search->given);
        ResConflict conflict;
        res_suffix_set_stop(suffix, stop);
        if (res_suffix_check(suffix, &conflict) || !beam->best->depth)
            return suffix;
        if (g_getenv("RES_DEBUG"))
            fprintf(stderr, "conflict layer %d at %lu of %lu %s %lx\n", conflict.layer,
                    conflict.position, beam->best->steps, conflict.in_memory ? "memory" : "slot",
                    conflict.where);
        res_suffix_free(suffix);
        uint64_t steps = MAX(conflict.position, beam->best->steps / 2);
        res_beam_rewind(beam, MIN(res_tree_depth_at(&beam->tree, steps), beam->best->depth - 1));
        search->given = MIN(search->given, beam->best->depth);
        stop = RES_STOP_CONTRADICTION;
    }
}

static ResSuffix *search_to_limit(ResSearch *search, ResBudget *budget) {
    uint64_t room = UINT64_MAX - LOOKAHEAD_STEPS - search->beam.best->steps,
             more = budget->limits->steps;
    uint64_t most = search->beam.best->steps + (more ? MIN(more, room) : room);
    ResStop stop = advance(search, budget, most + LOOKAHEAD_STEPS, most);
    if (search->beam.best->steps > most) {
        cut_at(&search->beam, most);
        stop = RES_STOP_STEPS;
    }
    return hand_over(search, stop);
}

static ResSuffix *search_to_cause(ResSearch *search, ResBudget *budget) {
    for (uint64_t more = MAX(FIRST_STEPS, search->beam.best->steps);; more *= GROWTH) {
        ResStop stop = advance(search, budget, search->beam.best->steps + more, UINT64_MAX);
        ResSuffix *suffix = hand_over(search, stop);
        if (res_suffix_stop(suffix) != RES_STOP_STEPS)
            return suffix;
        if (more > FIRST_STEPS) {
            res_suffix_set_stop(suffix, RES_STOP_CAUSE);
            return suffix;
        }
        res_suffix_free(suffix);
    }
}

ResSuffix *res_search_extend(ResSearch *search, const ResSearchLimits *limits) {
    ResBudget budget = res_budget_new(limits, &search->beam, &search->loops);
    bool bare = limits->seconds <= 0 && !limits->steps;
    ResSuffix *suffix = bare ? search_to_cause(search, &budget) : search_to_limit(search, &budget);
    search->kept = search->beam.best->depth;
    return suffix;
}

void res_search_adopt(ResSearch *search, ResSuffix *suffix) {
    res_retrace(&search->beam, &search->loops, suffix);
    search->kept = search->beam.best->depth;
}

ResSuffix *res_search_switch(ResSearch *search, const ResAlternative *alternative,
                             const ResSearchLimits *limits, GError **error) {
    if (!res_retrace_switch(&search->beam, alternative)) {
        res_fail(error, RES_ERROR_HISTORY, "that alternative does not fit the core after all");
        return NULL;
    }
    search->kept = search->beam.best->depth;
    return res_search_extend(search, limits);
}
