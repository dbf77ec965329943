#include "schedule/interleave.h"

#include "schedule/creation.h"
#include "schedule/order.h"

void res_turns_follow(ResBoard *board, const ResTurns *turns) {
    for (const ResTurn *turn = turns->list.items; turn < turns->list.items + turns->list.count;
         turn++)
        for (const ResAction *action;
             (action = res_board_next(board, turn->thread)) && action->event.position <= turn->to &&
             turn->after + action->event.position - turn->from <= turns->horizon;)
            res_board_force(board, turn->thread);
}

static bool is_finished(const ResActions *actions, uint32_t thread) {
    return !actions->is_cut && !res_board_next(&actions->board, thread);
}

/* What an abort complains of, such as another thread's free, came before it. */
static bool ends_in_abort(const ResStrand *failing, const ResBoard *board) {
    const ResLane *lane = &board->lanes.items[0];
    return res_strand_steps(failing) &&
           res_suffix_segment_at(failing->suffix, 1)->summary == RES_SUMMARY_DEATH &&
           (!lane->count || board->actions.items[lane->first].event.position > 1);
}

void res_turns_take(const ResStrands *strands, const ResActions *actions, ResTurns *turns) {
    const ResBoard *board = &actions->board;
    /* Where no other thread matters, the one that failed is shown as if it were alone. */
    if (!board->lanes.items[0].count && is_finished(actions, 0))
        res_turns_add(turns, 0, res_strand_steps(strands->strands[0]));
    else if (ends_in_abort(strands->strands[0], board))
        res_turns_add(turns, 0, 1);
    for (uint32_t i = 0; i < board->order.count; i++) {
        const ResAction *action = &board->actions.items[board->order.items[i]];
        for (uint32_t thread = 0; action->event.kind == RES_EVENT_CREATE && thread < strands->count;
             thread++)
            if (is_finished(actions, thread) && thread != action->thread &&
                strands->strands[thread]->scene->thread->registers.slots[RES_FS_BASE].value ==
                    action->event.range.start)
                res_turns_add(turns, thread, res_strand_steps(strands->strands[thread]));
        res_turns_add(turns, action->thread, action->event.position);
    }
    turns->horizon = turns->steps;
}

static ResActions *begin_order(const ResStrands *strands, ResGrade layer, const ResTurns *turns) {
    ResActions *actions = res_actions_new(strands, layer);
    res_turns_follow(&actions->board, turns);
    return actions;
}

static void follow(ResBoard *board, const ResBoard *leader) {
    uint32_t finder;
    for (uint32_t i = 0; i < leader->order.count; i++)
        while (res_board_catch_up(board, &leader->actions.items[leader->order.items[i]], &finder))
            continue;
}

/* A wrong guess at a path can hold a thread up, so that the others seem to need an unseen write.
 * If the likely actions do better by themselves, the guesses are made to follow their order. */
static void outvote_guesses(ResActions **actions, const ResStrands *strands, const ResTurns *turns,
                            ResOrder *order) {
    if (!res_board_count_misfits(&(*actions)->board))
        return;
    g_autoptr(ResActions) led = begin_order(strands, RES_LIKELY, turns);
    follow(&led->board, &(*actions)->board);
    if (!res_board_count_misfits(&led->board))
        return;
    g_autoptr(ResActions) alone = begin_order(strands, RES_LIKELY, turns);
    res_order_search(&(ResOrder){.bound = order->bound}, &alone->board);
    if (res_board_count_misfits(&alone->board) >= res_board_count_misfits(&led->board) ||
        alone->board.order.count < led->board.order.count)
        return;
    res_actions_free(*actions);
    *actions = begin_order(strands, RES_GUESSED, turns);
    follow(&(*actions)->board, &alone->board);
    res_order_search(order, &(*actions)->board);
}

ResSchedule *res_interleave(const ResStrands *strands, unsigned preemption_bound, ResTurns *turns,
                            ResBlurs *blurs) {
    g_autoptr(ResActions) actions = begin_order(strands, RES_GUESSED, turns);
    ResOrder order = {.bound = preemption_bound};
    bool is_open = turns->horizon == turns->steps;
    if (is_open) {
        res_order_search(&order, &actions->board);
        outvote_guesses(&actions, strands, turns, &order);
        res_turns_take(strands, actions, turns);
    } else {
        res_order_count(&order, &actions->board);
        order.switches_found = order.switches;
    }
    const ResBoard *board = &actions->board;
    uint32_t last = turns->list.count ? RES_LAST(turns->list).thread : 0;
    if (res_creation_newest(strands->strands[last]) == UINT64_MAX || !turns->list.count)
        res_turns_add(turns, last, res_strand_steps(strands->strands[last]));
    uint32_t threads[RES_MAX_STRANDS];
    res_creation_sort(strands->strands, strands->count, threads);
    for (uint32_t i = 0; i < strands->count; i++)
        res_turns_add(turns, threads[i], res_strand_steps(strands->strands[threads[i]]));
    if (is_open && !actions->is_cut && board->order.count == board->actions.count)
        turns->horizon = turns->steps;

    ResSchedule *schedule = res_schedule_new();
    res_ranges_add_all(&schedule->contested, strands->contested);
    schedule->horizon = turns->horizon;
    schedule->tallies[RES_TALLY_PREEMPTION_BOUND] = preemption_bound;
    schedule->tallies[RES_TALLY_PREEMPTIONS] = order.preemptions;
    schedule->tallies[RES_TALLY_SWITCHES_FOUND] = order.switches_found;
    schedule->tallies[RES_TALLY_SWITCHES] = order.switches;
    res_orderings_find(schedule, strands, board, turns);
    res_blurs_find(blurs, schedule, strands, board, turns);
    return schedule;
}
