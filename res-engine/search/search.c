/* Takes a search as far as its limits allow, and hands over a checked suffix. */
#include "search/assemble.h"
#include "search/retrace.h"
#include "search/search_private.h"
#include "search/start.h"
#include "trail/origin.h"

/* Steps that the program is run on from the core, to learn its habits.  With threads there are
 * several such runs, and none gets far alone. */
enum { HABIT_STEPS = 2000000 };

/* Without a limit, the steps that are found first, and by what factor they grow. */
enum { FIRST_STEPS = 300, GROWTH = 3 };

ResSearch *res_search_new(const ResCast *cast, const ResThread *thread) {
    ResSearch *search = g_new0(ResSearch, 1);
    res_scene_init(&search->scene, cast, thread);
    search->habits = res_habits_new(&search->scene, !cast->threaded ? HABIT_STEPS
                                                    : thread == res_core_thread(cast->core, 0)
                                                        ? HABIT_STEPS / 4
                                                        : HABIT_STEPS / 40);
    res_beam_init(&search->beam, &search->scene, search->habits);
    res_loops_init(&search->loops);
    search->conditions = g_ptr_array_new_with_free_func((GDestroyNotify)res_condition_free);
    res_grader_init(&search->grader);
    search->follower = search->scene.ring ? res_follower_new() : NULL;
    search->stage = FIRST_STEPS;
    ResMoves moves = {0};
    bool sure = res_start_moves(&search->scene, &moves);
    for (uint32_t i = 0; i < moves.count && res_beam_force(&search->beam, &moves.items[i]); i++)
        search->grader.depth++;
    search->given = MIN(search->grader.depth, moves.count - !sure);
    g_free(moves.items);
    return search;
}

void res_search_free(ResSearch *search) {
    g_clear_pointer(&search->follower, res_follower_free);
    res_beam_deinit(&search->beam);
    res_grader_deinit(&search->grader);
    res_loops_deinit(&search->loops);
    g_ptr_array_unref(search->conditions);
    res_habits_free(search->habits);
    res_scene_deinit(&search->scene);
    g_free(search);
}

/* The walkers miss some contradictions that a replay finds, and the history then ends short. */
static ResSuffix *hand_over(ResSearch *search, uint64_t steps, ResStop stop) {
    const ResTree *tree = &search->beam.tree;
    ResHistory history = {tree, steps, search->given, search->grader.depth};
    for (;;) {
        ResSuffix *suffix = res_assemble(&history, &search->grader);
        ResConflict conflict;
        res_suffix_set_stop(suffix,
                            res_suffix_steps(suffix) < steps ? RES_STOP_CONTRADICTION : stop);
        if (res_assemble_check(suffix, &conflict) || !res_suffix_steps(suffix))
            return suffix;
        uint64_t all = res_suffix_steps(suffix);
        history.steps =
            res_tree_at(tree,
                        res_tree_depth_at(tree, MIN(MAX(conflict.position, all / 2), all - 1)))
                ->steps;
        res_suffix_free(suffix);
    }
}

/* Goes back @steps steps in all, or further where that is not to be @exact. */
static ResSuffix *search_to(ResSearch *search, ResBudget *budget, uint64_t steps, bool exact) {
    while (!search->ended && res_search_ready(search) < steps && res_budget_remains(budget))
        res_search_advance(search, budget, exact ? steps : UINT64_MAX);
    uint64_t ready = res_search_ready(search);
    if (exact && ready > steps) {
        const ResTree *tree = &search->beam.tree;
        const ResNode *cut = res_tree_at(tree, res_tree_depth_at(tree, steps) + 1);
        return hand_over(search, cut->move.kind == RES_MOVE_RUN ? steps : cut->parent->steps,
                         RES_STOP_STEPS);
    }
    return hand_over(search, ready,
                     search->ended   ? search->end
                     : budget->spent ? budget->stop
                                     : RES_STOP_STEPS);
}

static ResSuffix *search_to_cause(ResSearch *search, ResBudget *budget) {
    while (budget->limits->exhausts_crumbs && res_search_is_guided(search) &&
           res_budget_remains(budget))
        res_search_advance(search, budget, UINT64_MAX);
    for (uint64_t more = MAX(FIRST_STEPS, search->handed);; more *= GROWTH) {
        uint64_t steps = MAX(search->handed, res_search_ready(search)) + more;
        ResSuffix *suffix = search_to(search, budget, steps, false);
        if (res_suffix_stop(suffix) != RES_STOP_STEPS)
            return suffix;
        if (res_trail_reaches_origin(suffix, budget->limits->follow) &&
            !(res_search_is_guided(search) && res_trail_guesses_origin(suffix))) {
            res_suffix_set_stop(suffix, RES_STOP_CAUSE);
            return suffix;
        }
        res_suffix_free(suffix);
    }
}

ResSuffix *res_search_extend(ResSearch *search, const ResSearchLimits *limits) {
    ResBudget budget = res_budget_new(limits, &search->beam, &search->loops);
    uint64_t steps = search->handed + MIN(limits->steps - 1, UINT64_MAX - 1 - search->handed) + 1;
    ResSuffix *suffix = (limits->seconds > 0 && !limits->stops_at_cause) || limits->steps
                            ? search_to(search, &budget, steps, true)
                            : search_to_cause(search, &budget);
    search->handed = res_suffix_steps(suffix);
    return suffix;
}

ResSuffix *res_search_current(ResSearch *search) {
    ResSuffix *suffix = hand_over(
        search, search->handed,
        search->ended && search->handed == res_search_ready(search) ? search->end : RES_STOP_STEPS);
    search->handed = res_suffix_steps(suffix);
    return suffix;
}

void res_search_adopt(ResSearch *search, ResSuffix *suffix) {
    res_retrace(search, suffix);
    search->handed = res_search_ready(search);
}

ResSuffix *res_search_switch(ResSearch *search, const ResAlternative *alternative,
                             const ResSearchLimits *limits, GError **error) {
    if (!res_retrace_switch(search, alternative)) {
        res_fail(error, RES_ERROR_HISTORY, "that alternative does not fit the core after all");
        return NULL;
    }
    search->handed = res_search_ready(search);
    return res_search_extend(search, limits);
}
