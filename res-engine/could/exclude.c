/* Proves how far back no goal was met: goes from foothold to foothold, and refutes every way
 * between them that leads to one. */
#include "could/private.h"
#include "search/choices.h"
#include "search/refuter.h"

/* The steps that may be undone between two footholds, and in all. */
enum { STRETCH_WORK = 30000, TOTAL_WORK = 300000 };

/* How many moves one way between two footholds may have, and how many steps are worth proving. */
enum { MAX_MOVES = 400, MAX_STEPS = 20000 };

typedef struct {
    ResWalker *walker;
    ResRefuter refuter;
    ResReach *reach;
    ResPlace foothold;
    int32_t depth; /* of the call that the stretch is in */
    uint64_t work_limit;
    uint32_t nearest; /* to a goal, of the ways that have been refuted */
    ResExclusion result;
} Excluder;

static void note_conflict(Excluder *excluder, uint32_t distance, bool by_condition) {
    if (distance >= excluder->nearest)
        return;
    excluder->nearest = distance;
    excluder->result.conflict = excluder->refuter.conflict;
    excluder->result.by_condition = by_condition;
}

/* Whether no goal is met at the walker's place. */
static bool passes(Excluder *excluder) {
    const ResGoal *goal = res_reach_goal_at(excluder->reach, excluder->walker->at.place.pc);
    if (!goal)
        return true;
    if (!res_refuter_refutes_state(&excluder->refuter, goal->condition))
        return false;
    note_conflict(excluder, 0, goal->condition && excluder->refuter.conflict == goal->pc);
    return true;
}

/* Goes into calls where it can.  False if a move may be missing, or a summary may hide a goal. */
static bool list_moves(Excluder *excluder, ResMoves *moves) {
    ResMoves choices = {0};
    bool complete = res_refuter_choices(&excluder->refuter, &choices);
    for (const ResMove *move = choices.items; move < choices.items + choices.count; move++) {
        uint32_t count = moves->count;
        if (move->summary == RES_SUMMARY_CALL &&
            res_choices_of_exit(excluder->walker->scene, move, NULL, moves))
            continue;
        moves->count = count;
        RES_PUSH(*moves) = *move;
        complete &= move->kind == RES_MOVE_RUN ||
                    res_reach_in_move(excluder->reach, move) == RES_REACH_NEVER;
    }
    for (uint32_t i = 0; i < moves->count; i++)
        res_reach_cut(excluder->reach, &moves->items[i]);
    g_free(choices.items);
    return complete;
}

static bool is_clear(Excluder *excluder, unsigned moves_left);

static bool is_clear_by(Excluder *excluder, const ResMove *move, unsigned moves_left) {
    if (move->steps && res_activations_alike(move->to.activation, excluder->foothold.activation) &&
        res_move_last(move)->address == excluder->foothold.pc)
        return true;
    ResWalkerMark mark = res_walker_mark(excluder->walker);
    bool fits = res_refuter_take(&excluder->refuter, move);
    if (!fits)
        note_conflict(excluder, res_reach_of_move(excluder->reach, move), false);
    bool clear = !fits || (passes(excluder) && is_clear(excluder, moves_left));
    res_walker_undo(excluder->walker, &mark);
    return clear;
}

/* Whether no way from the foothold to the walker's state meets a goal. */
static bool is_clear(Excluder *excluder, unsigned moves_left) {
    const ResActivation *activation = excluder->walker->at.place.activation;
    if (!moves_left-- || excluder->refuter.work > excluder->work_limit)
        return false;
    if (res_reach_before(excluder->reach, excluder->walker->at.place) == RES_REACH_NEVER) {
        if (activation->depth <= excluder->depth)
            return true;
        ResMove out = res_move_summary(res_place_at_last(activation->caller, activation->call),
                                       RES_SUMMARY_STRETCH);
        return is_clear_by(excluder, &out, moves_left);
    }
    ResMoves moves = {0};
    bool clear = list_moves(excluder, &moves);
    for (uint32_t i = 0; clear && i < moves.count; i++)
        clear = is_clear_by(excluder, &moves.items[i], moves_left);
    g_free(moves.items);
    return clear;
}

/* Whether the code shows that the stretch from the foothold has no goal, however it loops. */
static bool has_no_goal(Excluder *excluder) {
    ResPlace place = excluder->walker->at.place;
    g_auto(ResEffects) effects;
    res_effects_init(&effects, excluder->walker->scene, place,
                     excluder->foothold.activation == place.activation ? excluder->foothold.block
                                                                       : NULL);
    bool none =
        effects.blocks.count && !res_reach_in_block(excluder->reach, place.block, place.index);
    /* The first is the foothold's own.  The place's is listed for its part, and again if it loops.
     */
    for (uint32_t i = place.index ? 2 : 1; none && i < effects.blocks.count; i++)
        none = !res_reach_in_block(excluder->reach, effects.blocks.items[i],
                                   effects.blocks.items[i]->count);
    return none;
}

static bool find_sole_move(Excluder *excluder, ResMove *sole) {
    ResMoves moves = {0};
    unsigned left = list_moves(excluder, &moves) ? 0 : 2;
    for (const ResMove *move = moves.items; left < 2 && move < moves.items + moves.count; move++) {
        if (moves.count > 1 && res_refuter_refutes(&excluder->refuter, move)) {
            note_conflict(excluder, res_reach_of_move(excluder->reach, move), false);
        } else {
            *sole = *move;
            left++;
        }
    }
    g_free(moves.items);
    return left == 1;
}

static bool go_back(Excluder *excluder) {
    ResPlace place = excluder->walker->at.place;
    ResMove move;
    if (find_sole_move(excluder, &move))
        return res_refuter_take(&excluder->refuter, &move);
    ResStop stop;
    if (!res_choice_of_foothold(excluder->walker->scene, place, &move, &stop)) {
        excluder->result.whole = stop == RES_STOP_OUTERMOST && place.index == 0 &&
                                 place.block == place.block->routine->entry &&
                                 !place.block->predecessor_count;
        return false;
    }
    excluder->foothold = move.to;
    excluder->depth = place.activation->depth;
    excluder->work_limit = excluder->refuter.work + STRETCH_WORK;
    return move.steps && (has_no_goal(excluder) || is_clear(excluder, MAX_MOVES)) &&
           res_refuter_take(&excluder->refuter, &move);
}

ResExclusion res_could_exclude(ResSearch *search, ResReach *reach, ResBudget *budget) {
    const ResTree *tree = &search->beam.tree;
    g_auto(ResWalker) walker;
    res_walker_init(&walker, &search->scene, NULL, RES_PROVEN);
    walker.at.smashed = tree->walker.at.smashed;
    Excluder excluder = {.walker = &walker, .reach = reach, .nearest = RES_REACH_FAR};
    res_refuter_init(&excluder.refuter, &walker);
    excluder.refuter.locates = true;
    bool clear = true;
    for (uint32_t depth = 1; clear && depth <= search->given; depth++)
        clear = res_refuter_take(&excluder.refuter, &res_tree_at(tree, depth)->move);
    excluder.result.since = walker.at.place.pc;
    while (clear && passes(&excluder)) {
        excluder.result.steps = walker.at.steps;
        excluder.result.since = walker.at.place.pc;
        clear = walker.at.steps < MAX_STEPS && excluder.refuter.work < TOTAL_WORK &&
                res_budget_remains(budget) && go_back(&excluder);
    }
    res_refuter_deinit(&excluder.refuter);
    return excluder.result;
}
