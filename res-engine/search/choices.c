#include "search/choices.h"

static bool may_be_tail_call(const ResBlock *jump) {
    int32_t height = jump->heights[jump->count - 1];
    return height == 0 || height == RES_HEIGHT_UNKNOWN;
}

static bool may_leave(const ResRoutine *routine) {
    for (uint32_t i = 0; i < routine->open_jump_count; i++)
        if (may_be_tail_call(routine->open_jumps[i]))
            return true;
    return routine->partial;
}

/* Whether the call may have run code that is not in its routine. */
static bool has_strayed(const ResActivation *activation) {
    return activation->routine != activation->called || may_leave(activation->routine);
}

bool res_choices_open_to_outside(ResScene *scene, const ResActivation *activation,
                                 const ResBlock *block) {
    if (!has_strayed(activation))
        return false;
    if (block == block->routine->entry || block->side_entry)
        return true;
    const ResFde *fde = res_core_fde_at(scene->core, res_block_start(block));
    bool at_top = block->heights[0] == 0 || block->heights[0] == RES_HEIGHT_UNKNOWN;
    return at_top && (!fde || fde->range.start == res_block_start(block));
}

static ResMove whole(const ResActivation *activation, const ResBlock *block) {
    return res_move_run(activation, block, block->count);
}

static void add_edge(ResScene *scene, ResPlace place, const ResEdge *edge, ResBits r11,
                     ResMoves *moves) {
    ResPlace last = res_place_at_last(place.activation, edge->from);
    if (edge->kind == RES_EDGE_LANDING) {
        RES_PUSH(*moves) = res_move_summary(last, RES_SUMMARY_UNWIND);
    } else if (edge->kind == RES_EDGE_RETURN) {
        const ResRoutine *called = res_frames_callee(scene->frames, last)->called;
        RES_PUSH(*moves) = res_move_summary(
            last, called && called->returns_twice ? RES_SUMMARY_UNWIND : RES_SUMMARY_CALL);
    } else if (edge->kind == RES_EDGE_LAZY && !res_bits_conflict(r11, res_bits_exact(place.pc))) {
        /* The loader's resolver ends by jumping through r11. */
        RES_PUSH(*moves) = res_move_summary(last, RES_SUMMARY_BINDING);
    } else {
        RES_PUSH(*moves) = whole(place.activation, edge->from);
    }
}

static void add_jump(ResScene *scene, ResPlace place, uint64_t from, ResMoves *moves) {
    ResMove move;
    if (res_choice_from(scene, place, from, &move))
        RES_PUSH(*moves) = move;
}

/* Tail calls from routines that the call may have passed through first. */
static void add_tail_callers(ResScene *scene, ResPlace place, ResMoves *moves) {
    const ResRoutine *called = place.activation->called;
    const ResRoutine *entered = called ? called : res_frames_main(scene->frames, place.activation);
    if (entered && entered != place.activation->routine) {
        const ResActivation *first = res_frames_within(scene->frames, place.activation, entered);
        for (uint32_t i = 0; i < entered->open_jump_count; i++)
            if (may_be_tail_call(entered->open_jumps[i]))
                RES_PUSH(*moves) = whole(first, entered->open_jumps[i]);
    }
    if (!place.block || called == place.activation->routine)
        return;
    size_t count;
    uint32_t index;
    const ResInstruction *const *jumps = res_flow_jumps_to(scene->flow, place.pc, &count);
    for (size_t i = 0; i < count; i++)
        if (!res_routine_find(place.activation->routine, jumps[i]->address, &index))
            add_jump(scene, place, jumps[i]->address, moves);
}

static bool add_caller(ResScene *scene, ResPlace place, ResMoves *moves) {
    const ResActivation *activation = place.activation;
    ResPlace call;
    ResCallerKind kind = res_frames_caller(scene->frames, activation, &call);
    if (kind == RES_CALLER_SIGNAL)
        RES_PUSH(*moves) = (ResMove){.to = call, .kind = RES_MOVE_SIGNAL};
    else if (kind != RES_CALLER_CALL)
        return false;
    else if (!activation->called || activation->called == activation->routine)
        RES_PUSH(*moves) = whole(call.activation, call.block);
    return true;
}

static bool add_open_jumps(ResScene *scene, ResPlace place, ResMoves *moves) {
    const ResRoutine *routine = place.block->routine;
    bool any = false;
    for (uint32_t i = 0; i < routine->open_jump_count; i++) {
        const ResBlock *jump = routine->open_jumps[i];
        if (!res_flow_open_jump_reaches(scene->flow, jump, place.block, place.index))
            continue;
        any = true;
        if (moves)
            RES_PUSH(*moves) = whole(place.activation, jump);
    }
    return any;
}

/* Cuts each run from @first on where an open jump may land in it. */
static void stop_at_landings(ResScene *scene, ResMoves *moves, uint32_t first) {
    for (ResMove *move = moves->items + first; move < moves->items + moves->count; move++) {
        if (move->kind != RES_MOVE_RUN || !move->to.block->routine->open_jump_count)
            continue;
        uint64_t steps = 1;
        while (steps < move->steps &&
               !add_open_jumps(scene, res_move_part(move, 0, steps).to, NULL))
            steps++;
        *move = res_move_part(move, 0, steps);
    }
}

static bool add_choices(ResScene *scene, ResPlace place, ResBits r11, bool thorough,
                        ResMoves *moves) {
    const ResBlock *block = place.block;
    if (!block) {
        add_caller(scene, place, moves);
        add_tail_callers(scene, place, moves);
        return false;
    }
    bool complete = !block->routine->partial;
    if (thorough ||
        (place.index == 0 && !block->predecessor_count && block != block->routine->entry))
        add_open_jumps(scene, place, moves);
    else
        complete &= !block->routine->open_jump_count;
    if (place.index > 0) {
        RES_PUSH(*moves) = res_move_run(place.activation, block, place.index);
        return complete;
    }
    for (uint32_t i = 0; i < block->predecessor_count; i++)
        add_edge(scene, place, &block->predecessors[i], r11, moves);
    if (block == block->routine->entry)
        complete &= add_caller(scene, place, moves);
    if (!res_choices_open_to_outside(scene, place.activation, block))
        return complete;
    if (!thorough)
        add_tail_callers(scene, place, moves);
    return false;
}

bool res_choices_before(ResScene *scene, ResPlace place, ResBits r11, bool thorough,
                        ResMoves *moves) {
    uint32_t first = moves->count;
    bool complete = add_choices(scene, place, r11, thorough, moves);
    if (thorough)
        stop_at_landings(scene, moves, first);
    return complete;
}

bool res_choices_of_exit(ResScene *scene, const ResMove *summary, const ResRoutine *routine,
                         ResMoves *moves) {
    const ResActivation *callee = res_frames_callee(scene->frames, summary->to);
    if (routine)
        callee = res_frames_within(scene->frames, callee, routine);
    return res_choices_of_callee(callee, moves);
}

bool res_choices_of_callee(const ResActivation *callee, ResMoves *moves) {
    if (!callee->routine)
        return false;
    for (uint32_t i = 0; i < callee->routine->exit_count; i++)
        RES_PUSH(*moves) = whole(callee, callee->routine->exits[i]);
    return !has_strayed(callee);
}

/* The activation that a return to @place ends, or NULL. */
static const ResActivation *returner(ResScene *scene, ResPlace place) {
    for (uint32_t i = 0; place.block && i < place.block->predecessor_count; i++) {
        const ResEdge *edge = &place.block->predecessors[i];
        if (edge->kind == RES_EDGE_RETURN)
            return res_frames_callee(scene->frames,
                                     res_place_at_last(place.activation, edge->from));
    }
    return NULL;
}

bool res_choice_from(ResScene *scene, ResPlace place, uint64_t from, ResMove *move) {
    const ResInstruction *instruction = res_code_at(scene->code, from);
    if (!instruction || instruction->control == RES_CONTROL_CALL)
        return false;
    bool returns = instruction->control == RES_CONTROL_RETURN;
    const ResActivation *activation = returns ? returner(scene, place) : place.activation;
    if (!activation || (returns && place.index > 0))
        return false;
    ResPlace last = res_frames_locate(scene->frames, activation, from);
    if (!last.block)
        return false;
    const ResRoutine *called = activation->called;
    if (called && last.activation->routine != called && !may_leave(called))
        return false;
    *move = res_move_run(last.activation, last.block, last.index + 1);
    return true;
}

const ResBlock *res_choices_dominator(ResScene *scene, ResPlace place) {
    const ResBlock *block = place.block;
    if (!block || block->routine->partial)
        return NULL;
    if (!has_strayed(place.activation) || !block->dominator)
        return block->dominator;
    /* A function that the routine calls last may have been reached from outside instead. */
    const ResRoutine *own = res_flow_routine_around(scene->flow, place.pc);
    return own && own == res_flow_routine_around(scene->flow, res_block_start(block->dominator))
               ? block->dominator
               : NULL;
}

bool res_choice_of_foothold(ResScene *scene, ResPlace place, ResMove *move, ResStop *stop) {
    const ResBlock *dominator = res_choices_dominator(scene, place);
    ResPlace to;
    if (dominator) {
        *move =
            res_move_summary(res_place_at_last(place.activation, dominator), RES_SUMMARY_STRETCH);
        return true;
    }
    switch (res_frames_caller(scene->frames, place.activation, &to)) {
    case RES_CALLER_CALL: *move = res_move_summary(to, RES_SUMMARY_STRETCH); return true;
    case RES_CALLER_SIGNAL: *move = (ResMove){.to = to, .kind = RES_MOVE_SIGNAL}; return true;
    case RES_CALLER_STARTUP: *stop = RES_STOP_OUTERMOST; return false;
    default: *stop = place.block ? RES_STOP_UNKNOWN_CALLER : RES_STOP_MISSING_CODE; return false;
    }
}

bool res_choice_of_sure_move(ResScene *scene, ResPlace place, ResBits r11, ResMove *move) {
    ResMoves moves = {0};
    ResStop stop;
    res_choices_before(scene, place, r11, false, &moves);
    bool single = moves.count == 1;
    if (single)
        *move = moves.items[0];
    g_free(moves.items);
    return (single || res_choice_of_foothold(scene, place, move, &stop)) && move->steps;
}
