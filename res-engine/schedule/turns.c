#include "schedule/turns.h"

void res_turns_add(ResTurns *turns, uint32_t thread, ResPosition to) {
    ResPosition from = turns->taken[thread];
    if (to <= from)
        return;
    if (turns->list.count && RES_LAST(turns->list).thread == thread)
        RES_LAST(turns->list).to = to;
    else
        RES_PUSH(turns->list) = (ResTurn){thread, turns->steps, from, to};
    turns->taken[thread] = to;
    turns->steps += to - from;
}

void res_turns_cut(ResTurns *turns, uint64_t steps) {
    while (turns->steps > steps) {
        ResTurn *last = &RES_LAST(turns->list);
        turns->steps = MAX(steps, last->after);
        turns->taken[last->thread] = last->to = last->from + turns->steps - last->after;
        turns->list.count -= last->to == last->from;
    }
    turns->horizon = MIN(turns->horizon, steps);
}

ResPosition res_turns_position(const ResTurns *turns, uint32_t thread, ResPosition step) {
    for (const ResTurn *turn = turns->list.items; turn < turns->list.items + turns->list.count;
         turn++)
        if (turn->thread == thread && step <= turn->to)
            return turn->after + step - turn->from;
    return UINT64_MAX;
}

const ResTurn *res_turns_at(const ResTurns *turns, ResPosition position) {
    const ResTurn *turn = turns->list.items;
    while (res_turn_oldest(turn) < position)
        turn++;
    return turn;
}
