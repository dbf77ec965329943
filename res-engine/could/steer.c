/* Branches off the history toward a goal, by the shortest way that fits the core. */
#include "could/pointers.h"
#include "could/private.h"
#include "search/choices.h"
#include "search/retrace.h"

/* The moves that are tried from one point of the history, and in all. */
enum { TRIES_PER_FORK = 300, TOTAL_TRIES = 40000 };

/* The steps that must fit before a goal, unless the code has none, and how often that is tested. */
enum { CONFIRMING_STEPS = 200, MAX_CONFIRMATIONS = 40 };

typedef struct {
    ResBeam *beam;
    ResReach *reach;
    ResBudget *budget;
    GPtrArray *conditions; /* owns those that moves refer to */
    GPtrArray *callees;    /* the routines with a goal that an indirect call could lead to */
    uint32_t horizon;      /* ways that are this far from a goal are not tried */
    int32_t depth;         /* of the call that it branches off in */
    unsigned tries, limit, confirmations;
} Steering;

typedef struct {
    ResMove move;
    uint32_t distance;
} Way;

typedef RES_VECTOR(Way) Ways;

static bool has_a_past(Steering *steering) {
    ResBeam *beam = steering->beam;
    ResNode *goal = res_node_ref(beam->best);
    uint32_t doubts = beam->doubts.count;
    ResBeamStatus status =
        steering->confirmations++ < MAX_CONFIRMATIONS ? RES_BEAM_GOING : RES_BEAM_LOST;
    while (status == RES_BEAM_GOING && beam->best->steps < goal->steps + CONFIRMING_STEPS)
        status = res_budget_remains(steering->budget) ? res_beam_advance(beam) : RES_BEAM_LOST;
    res_beam_commit(beam);
    beam->doubts.count = doubts;
    res_beam_restart(beam, goal);
    res_node_unref(goal);
    return status != RES_BEAM_LOST;
}

static bool meets_goal(Steering *steering) {
    ResBeam *beam = steering->beam;
    ResNode *node = beam->best;
    const ResGoal *goal = res_reach_goal_at(steering->reach, node->move.to.pc);
    if (!goal || !goal->condition)
        return goal && has_a_past(steering);
    ResMove move = {.to = node->move.to,
                    .kind = RES_MOVE_ASSUME,
                    .condition = res_condition_copy(goal->condition)};
    g_ptr_array_add(steering->conditions, (gpointer)move.condition);
    bool met = false;
    for (res_node_ref(node); !met && move.way < res_condition_ways(move.condition); move.way++) {
        met = res_beam_force(beam, &move) && has_a_past(steering);
        if (!met)
            res_beam_restart(beam, node);
    }
    res_node_unref(node);
    return met;
}

/* In a call that it has gone into, the way may also lie back out of that. */
static uint32_t distance_by(Steering *steering, const ResMove *move) {
    uint32_t distance = res_reach_of_move(steering->reach, move);
    for (const ResActivation *inner = move->to.activation;
         inner->depth > steering->depth && inner->caller; inner = inner->caller) {
        uint32_t outer =
            res_reach_before(steering->reach, res_place_at_last(inner->caller, inner->call));
        distance = MIN(distance, outer);
    }
    return distance;
}

static void add_exits(Steering *steering, const ResMove *call, ResMoves *moves) {
    ResScene *scene = steering->beam->tree.walker.scene;
    if (res_frames_callee(scene->frames, call->to)->called) {
        res_choices_of_exit(scene, call, NULL, moves);
        return;
    }
    for (unsigned i = 0; i < steering->callees->len; i++)
        res_choices_of_exit(scene, call, steering->callees->pdata[i], moves);
}

static GPtrArray *list_callees(ResScene *scene, const ResHypothesis *hypothesis) {
    GPtrArray *callees = g_ptr_array_new();
    for (size_t i = 0; i < hypothesis->count; i++) {
        const ResRoutine *routine = res_flow_routine_around(scene->flow, hypothesis->goals[i].pc);
        if (routine && res_is_pointed_to(scene->core, scene->flow, res_block_start(routine->entry)))
            g_ptr_array_add(callees, (gpointer)routine);
    }
    return callees;
}

static gint nearest_first(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer data) {
    const Way *left = a, *right = b;
    return (left->distance > right->distance) - (left->distance < right->distance);
}

static Ways list_ways(Steering *steering) {
    ResWalker *walker = &steering->beam->tree.walker;
    ResMoves moves = {0};
    Ways ways = {0};
    res_choices_before(walker->scene, walker->at.place, res_walker_register(walker, RES_R11), false,
                       &moves);
    for (uint32_t i = 0; i < moves.count; i++) {
        ResMove move = moves.items[i];
        /* A summary would hide what contradicts the way. */
        if (move.summary == RES_SUMMARY_CALL) {
            add_exits(steering, &move, &moves);
            if (res_frames_callee(walker->scene->frames, move.to)->called)
                continue;
        }
        res_reach_cut(steering->reach, &move);
        Way way = {move, distance_by(steering, &move)};
        if (move.steps && way.distance < steering->horizon &&
            move.to.activation->depth >= steering->depth)
            RES_PUSH(ways) = way;
    }
    g_free(moves.items);
    g_qsort_with_data(ways.items, (gint)ways.count, sizeof(Way), nearest_first, NULL);
    return ways;
}

/* Leaves the beam at the goal, or where it was. */
static bool reaches_goal(Steering *steering) {
    ResBeam *beam = steering->beam;
    ResNode *node = res_node_ref(beam->best);
    Ways ways = list_ways(steering);
    bool met = false;
    for (uint32_t i = 0; !met && i < ways.count && steering->tries++ < steering->limit; i++) {
        met = res_beam_force(beam, &ways.items[i].move) &&
              (meets_goal(steering) || reaches_goal(steering));
        if (!met)
            res_beam_restart(beam, node);
    }
    g_free(ways.items);
    res_node_unref(node);
    return met;
}

static bool branches_off(Steering *steering, const GPtrArray *history, uint32_t first) {
    steering->tries = 0;
    for (uint32_t depth = first; depth < history->len && steering->tries < TOTAL_TRIES &&
                                 res_budget_remains(steering->budget);
         depth++) {
        ResNode *fork = history->pdata[depth];
        if (fork->region && !fork->ends_region)
            continue;
        res_beam_restart(steering->beam, fork);
        steering->depth = fork->move.to.activation->depth;
        steering->limit = steering->tries + TRIES_PER_FORK;
        if (reaches_goal(steering))
            return true;
    }
    return false;
}

bool res_could_steer(ResSearch *search, ResReach *reach, bool assumes, ResBudget *budget,
                     ResCould *could) {
    ResBeam *beam = &search->beam;
    g_autoptr(GPtrArray) history = g_ptr_array_new_with_free_func((GDestroyNotify)res_node_unref);
    for (uint32_t depth = 0; depth <= beam->best->depth; depth++)
        g_ptr_array_add(history, res_node_ref(res_tree_at(&beam->tree, depth)));
    g_autoptr(GPtrArray) callees = list_callees(&search->scene, res_reach_hypothesis(reach));
    Steering steering = {
        beam, reach, budget, search->conditions, callees, .horizon = RES_REACH_FAR};
    bool found = branches_off(&steering, history, search->given);
    steering.horizon = RES_REACH_NEVER;
    found = found || branches_off(&steering, history, search->given);
    ResNode *tip = history->pdata[history->len - 1];
    if (found) {
        uint32_t fork = res_node_common(beam->best, tip)->depth;
        while (fork > search->given && (fork == beam->best->depth ||
                                        (((ResNode *)history->pdata[fork])->region &&
                                         res_tree_at(&beam->tree, fork) != history->pdata[fork])))
            fork--;
        *could = (ResCould){.answer = RES_COULD_YES,
                            .exclusion = could->exclusion,
                            .position = beam->best->steps,
                            .pc = beam->best->move.to.pc,
                            .grade = RES_GUESSED,
                            .fork = res_tree_at(&beam->tree, fork)->steps + 1};
        if (assumes) {
            res_retrace_assume(search, fork);
            return true;
        }
    }
    res_beam_restart(beam, tip);
    return found;
}
