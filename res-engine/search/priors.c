#include "search/priors.h"

#include "search/choices.h"
#include "search/locking.h"
#include "search/stale.h"
#include "x86/abi.h"

/* Weights of moves against a plain edge, for where habits say nothing. */
static const double BACK_EDGE_WEIGHT = 2, COLD_WEIGHT = 0.05, TAIL_CALLER_WEIGHT = 0.1;
static const double FAMILIAR_EXIT_WEIGHT = 8;
/* That of a summary for whatever else may have happened. */
static const double UNLISTED_WEIGHT = 0.01;
/* That of a callee which only a stale return address names. */
static const double STALE_WEIGHT = 0.5;
/* That of an earlier round in a wait.  It would only explain the same stale stack again. */
static const double RETRY_WEIGHT = 1e-5;

void res_priors_deinit(ResPriors *priors) {
    g_free(priors->moves.items);
    g_free(priors->probabilities.items);
    g_free(priors->arrivals.items);
}

static void add(ResPriors *priors, const ResMove *move, double weight) {
    RES_PUSH(priors->moves) = *move;
    RES_PUSH(priors->probabilities) = weight;
}

/* Without a @routine, they are those of the one that the ring names. */
static bool add_exits(ResPriors *priors, ResWalker *walker, const ResMove *call,
                      const ResRoutine *routine, double weight) {
    uint32_t first = priors->moves.count;
    bool complete = routine ? res_choices_of_exit(walker->scene, call, routine, &priors->moves)
                            : res_walker_exits(walker, call, &priors->moves);
    double total = 0;
    for (uint32_t i = first; i < priors->moves.count; i++) {
        bool familiar = res_habits_ran(walker->habits, res_move_last(&priors->moves.items[i]));
        total += RES_PUSH(priors->probabilities) = familiar ? FAMILIAR_EXIT_WEIGHT : 1;
    }
    for (uint32_t i = first; i < priors->moves.count; i++)
        priors->probabilities.items[i] *= weight / total;
    return complete;
}

/* Goes back over an indirect call and what leads to it, to see whether its target survives. */
static const ResRoutine *look_ahead(ResWalker *walker, const ResMove *call) {
    ResWalkerMark mark = res_walker_mark(walker);
    res_walker_move(walker, call);
    ResTerm target = walker->call_target;
    const ResBlock *block = call->to.block;
    ResMove run = res_move_run(call->to.activation, block, call->to.index);
    res_walker_move(walker, &run);
    if (block->predecessor_count == 1 && block->predecessors[0].kind <= RES_EDGE_JUMP) {
        block = block->predecessors[0].from;
        run = res_move_run(call->to.activation, block, block->count);
        res_walker_move(walker, &run);
    }
    ResSuspect suspect;
    bool fits = res_snapshot_settle(&walker->snapshot, &suspect) == RES_FEASIBLE;
    ResBits bits = res_solver_bits(&walker->snapshot.solver, target);
    res_walker_undo(walker, &mark);
    return fits && res_bits_is_exact(bits) ? res_flow_routine(walker->scene->flow, bits.value)
                                           : NULL;
}

static void add_call(ResPriors *priors, ResWalker *walker, const ResMove *call, double weight) {
    if (res_locking_summarises(walker->scene, res_move_last(call))) {
        add(priors, call, weight);
        return;
    }
    uint32_t first = priors->moves.count;
    const ResRoutine *routine = res_frames_callee(walker->scene->frames, call->to)->called;
    ResBits sp = res_walker_register(walker, RES_RSP);
    const ResRoutine *named = res_ring_callee(walker->scene, &walker->at.ring, call->to.block, sp);
    if (!routine && res_move_last(call)->indirect)
        routine = named ? named : look_ahead(walker, call);
    if (routine && add_exits(priors, walker, call, named ? NULL : routine, weight))
        return;
    const ResRoutine *stale =
        res_bits_is_exact(sp)
            ? res_stale_routine(walker->scene, &walker->snapshot, sp.value - RES_ABI_WORD)
            : NULL;
    uint32_t index;
    if (stale && !(routine && res_routine_find(routine, res_block_start(stale->entry), &index)))
        add_exits(priors, walker, call, stale, STALE_WEIGHT * weight);
    bool listed = priors->moves.count > first;
    add(priors, call, weight * (routine && listed ? UNLISTED_WEIGHT : listed ? STALE_WEIGHT : 1));
}

static double weigh(const ResWalker *walker, const ResMove *move) {
    ResPlace place = walker->at.place;
    if (!place.block || !move->steps || move->to.activation->depth != place.activation->depth)
        return 1;
    if (move->to.activation != place.activation)
        return TAIL_CALLER_WEIGHT;
    const ResFde *here = res_core_fde_at(walker->scene->core, place.pc);
    if (here && place.pc != here->range.start && !res_range_contains(here->range, move->to.pc))
        return COLD_WEIGHT;
    if (res_locking_is_under_way(walker->scene, place))
        return !place.index && res_block_dominates(place.block, move->to.block) ? RETRY_WEIGHT : 1;
    return move->to.pc >= place.pc ? BACK_EDGE_WEIGHT : 1;
}

/* Whether @move ends in the kind of arrival that @from, which may be NULL, made. */
static bool arrives_by(const ResMove *move, const ResInstruction *from) {
    if (!move->steps || (move->kind == RES_MOVE_SUMMARY && move->summary != RES_SUMMARY_BINDING))
        return false;
    const ResInstruction *last = res_move_last(move);
    if (!from)
        return last->control == RES_CONTROL_NEXT || last->control == RES_CONTROL_SYSCALL;
    return last == from || (last->control == RES_CONTROL_CALL &&
                            from->control == RES_CONTROL_CALL && last->indirect == from->indirect);
}

static void follow_habits(ResPriors *priors, ResWalker *walker, double left, bool open) {
    double total = 0;
    for (uint32_t i = 0; i < priors->moves.count; i++)
        total += priors->probabilities.items[i];
    for (uint32_t i = 0; i < priors->moves.count; i++)
        priors->probabilities.items[i] *= left / total;
    for (uint32_t at = 0; at < priors->arrivals.count; at++) {
        ResArrival arrival = priors->arrivals.items[at];
        const ResInstruction *from =
            arrival.from ? res_code_at(walker->scene->code, arrival.from) : NULL;
        uint32_t i = 0;
        while (i < priors->moves.count && !arrives_by(&priors->moves.items[i], from))
            i++;
        ResMove move;
        if (i < priors->moves.count)
            priors->probabilities.items[i] += arrival.probability;
        else if (open && from &&
                 res_choice_from(walker->scene, walker->at.place, arrival.from, &move))
            add(priors, &move, arrival.probability);
    }
}

static void normalise(ResPriors *priors) {
    double total = 0;
    for (uint32_t i = 0; i < priors->moves.count; i++)
        total += priors->probabilities.items[i];
    for (uint32_t i = 0; i < priors->moves.count; i++)
        priors->probabilities.items[i] /= total;
}

void res_priors_find(ResPriors *priors, ResWalker *walker, ResHabits *habits,
                     const ResContext *context) {
    ResPlace place = walker->at.place;
    priors->moves.count = priors->probabilities.count = 0;
    ResMove leap;
    if (res_locking_leaps(walker->scene, place, &leap)) {
        add(priors, &leap, 1);
        return;
    }
    ResBits r11 = res_walker_register(walker, RES_R11);
    ResMoves edges = {0};
    bool open = !res_choices_before(walker->scene, place, r11, false, &edges);
    res_ring_filter(walker->scene, &walker->at.ring, walker->layer, &edges);
    for (ResMove *move = edges.items; move < edges.items + edges.count; move++) {
        /* A slot that the program goes on using was probably bound long ago. */
        if (move->summary == RES_SUMMARY_BINDING && !res_bits_is_exact(r11) &&
            res_habits_ran(habits, res_move_last(move)))
            *move =
                (ResMove){.to = move->to, .steps = 1, .kind = RES_MOVE_RUN, .presumes_bound = true};
        if (move->summary == RES_SUMMARY_CALL)
            add_call(priors, walker, move, weigh(walker, move));
        else
            add(priors, move, weigh(walker, move));
    }
    g_free(edges.items);
    ResMove foothold;
    ResStop stop;
    bool from_outside =
        !place.block || (place.index == 0 &&
                         res_choices_open_to_outside(walker->scene, place.activation, place.block));
    if ((from_outside || (open && !priors->moves.count)) &&
        res_choice_of_foothold(walker->scene, place, &foothold, &stop) && foothold.steps)
        add(priors, &foothold, UNLISTED_WEIGHT);
    for (uint32_t i = 0; i < priors->moves.count; i++)
        open |= priors->moves.items[i].summary == RES_SUMMARY_CALL &&
                !res_locking_summarises(walker->scene, res_move_last(&priors->moves.items[i]));
    /* The habits come from a run in which no other thread ever ends a wait. */
    if ((priors->moves.count > 1 || (open && place.index == 0)) &&
        !res_locking_is_under_way(walker->scene, place)) {
        double left = res_habits_predict(habits, place.pc, context, &priors->arrivals);
        follow_habits(priors, walker, left, open);
    }
    normalise(priors);
}
