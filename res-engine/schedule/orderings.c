/* Lists the events, finds the pairs whose order matters, and tests which of those the core forces.
 */
#include "schedule/interleave.h"
#include "schedule/order.h"

/* The newest pairs that are tested, and how many more of each thread's actions take part in a test.
 */
enum { MAX_TESTS = 48, SLACK = 8 };

/* Events before the horizon that are listed for each thread. */
enum { MAX_UNORDERED = 256 };

static ResEvent in_turns(ResEvent event, uint32_t thread, const ResTurns *turns) {
    event.position = res_turns_position(turns, thread, event.position);
    event.call = event.call ? res_turns_position(turns, thread, event.call) : 0;
    return event;
}

static gint newest_first(gconstpointer a, gconstpointer b) {
    ResPosition left = ((const ResEvent *)a)->position, right = ((const ResEvent *)b)->position;
    return (left > right) - (left < right);
}

/* The calls matter even without an order: they show where a lock that is still held was taken. */
static void list_unordered(ResSchedule *schedule, const ResStrands *strands, const ResBoard *board,
                           const ResTurns *turns) {
    for (uint32_t thread = 0; thread < strands->count; thread++) {
        const ResLane *lane = &board->lanes.items[thread];
        ResPosition ordered =
            lane->placed ? board->actions.items[lane->first + lane->placed - 1].event.position : 0;
        ResEvents events = {0};
        res_strand_list_sync_events(strands->strands[thread], &events);
        for (uint32_t i = 0, listed = 0; i < events.count && listed < MAX_UNORDERED; i++) {
            ResEvent event = in_turns(events.items[i], thread, turns);
            listed += events.items[i].position > ordered;
            if (events.items[i].position > ordered)
                g_array_append_val(schedule->events, event);
        }
        g_free(events.items);
    }
    g_array_sort(schedule->events, newest_first);
}

static bool conflicts(const ResEvent *earlier, const ResEvent *later) {
    if (!res_range_overlaps(earlier->range, later->range))
        return false;
    switch (later->kind) {
    case RES_EVENT_ACQUIRE:
    case RES_EVENT_ACQUIRE_SHARED: return earlier->kind == RES_EVENT_RELEASE;
    case RES_EVENT_DEPART: return earlier->kind == RES_EVENT_ARRIVE;
    case RES_EVENT_WAKE: return earlier->kind == RES_EVENT_NOTIFY;
    default:
        return res_event_is_access(later->kind) && res_event_is_access(earlier->kind) &&
               (res_event_writes(earlier->kind) || res_event_writes(later->kind));
    }
}

typedef struct {
    ResSchedule *schedule;
    const ResStrands *strands;
    const ResBoard *board;
    RES_VECTOR(uint32_t) shown; /* by event, its index in the board's order */
    ResActions *likely;         /* made on first use */
} Finder;

static const ResAction *action_of(const Finder *finder, uint32_t event) {
    return &finder->board->actions.items[finder->board->order.items[finder->shown.items[event]]];
}

static void add_unseen(ResSchedule *schedule, ResUnseenWrite write) {
    guint at = 0;
    while (at < schedule->unseen->len &&
           g_array_index(schedule->unseen, ResUnseenWrite, at).position < write.position)
        at++;
    g_array_insert_val(schedule->unseen, at, write);
}

/* Puts the likely actions in the order that was found.  A write is needed only where they too call
 * for an excuse: elsewhere the fault is with a guess. */
static void make_likely_board(Finder *finder, const ResTurns *turns) {
    finder->likely = res_actions_new(finder->strands, RES_LIKELY);
    ResBoard *likely = &finder->likely->board;
    ResBoardMark empty = res_board_mark(likely);
    for (uint32_t i = 0; i < finder->board->order.count; i++) {
        const ResAction *action = &finder->board->actions.items[finder->board->order.items[i]];
        uint32_t reader;
        for (const ResAction *next; (next = res_board_catch_up(likely, action, &reader));) {
            if (!next->excused || !action->excused ||
                next->event.position != action->event.position ||
                !res_event_is_access(next->event.kind))
                continue;
            const ResAction *later = reader ? &likely->actions.items[reader - 1] : NULL;
            add_unseen(
                finder->schedule,
                (ResUnseenWrite){
                    later ? res_turns_position(turns, later->thread, later->event.position) : 0,
                    next->event.range});
        }
    }
    res_board_undo(likely, &empty);
}

/* How many actions of @lane are no older than its thread's step @step. */
static uint32_t count_up_to(const ResBoard *board, const ResLane *lane, ResPosition step) {
    uint32_t count = 0;
    while (count < lane->count && board->actions.items[lane->first + count].event.position <= step)
        count++;
    return count;
}

static bool is_forced(Finder *finder, uint32_t earlier, uint32_t later) {
    if (action_of(finder, earlier)->guessed || action_of(finder, later)->guessed)
        return false;
    ResBoard *likely = &finder->likely->board;
    uint32_t first = res_board_find(likely, action_of(finder, earlier)),
             second = res_board_find(likely, action_of(finder, later));
    if (first == UINT32_MAX || second == UINT32_MAX)
        return false;
    ResPosition near[RES_MAX_STRANDS] = {0}, ordered = 0;
    for (uint32_t i = 0; i < finder->board->order.count; i++) {
        const ResAction *action = &finder->board->actions.items[finder->board->order.items[i]];
        if (i <= finder->shown.items[earlier])
            near[action->thread] = action->event.position;
        if (action->thread == 0)
            ordered = action->event.position;
    }
    uint32_t counts[RES_MAX_STRANDS] = {0};
    for (uint32_t thread = 0; thread < likely->lanes.count; thread++) {
        ResLane *lane = &likely->lanes.items[thread];
        counts[thread] = lane->count;
        lane->count = MIN(lane->count, count_up_to(likely, lane, near[thread]) + SLACK);
    }
    /* The goal stays short of the cut, or the cut alone could put it out of reach. */
    const ResLane *failing = &likely->lanes.items[0];
    uint32_t goal = MIN(count_up_to(likely, failing, ordered),
                        count_up_to(likely, failing, near[0]) + SLACK / 2);
    bool forced = res_order_is_forced(likely, first, second, goal);
    for (uint32_t thread = 0; thread < likely->lanes.count; thread++)
        likely->lanes.items[thread].count = counts[thread];
    return forced;
}

/* Each other thread's nearest event counts, back to the write or release that hides the rest. */
static void order_event(Finder *finder, uint32_t later) {
    ResSchedule *schedule = finder->schedule;
    const ResEvent *event = res_schedule_event(schedule, later);
    bool paired[RES_MAX_STRANDS] = {0};
    paired[action_of(finder, later)->thread] = true;
    for (uint32_t earlier = later + 1; earlier < finder->shown.count; earlier++) {
        const ResEvent *other = res_schedule_event(schedule, earlier);
        const ResAction *action = action_of(finder, earlier);
        if (action->excused && res_range_overlaps(other->range, event->range))
            return;
        if (!conflicts(other, event))
            continue;
        if (!paired[action->thread]) {
            ResOrdering ordering = {earlier, later,
                                    schedule->orderings->len < MAX_TESTS &&
                                        is_forced(finder, earlier, later)};
            g_array_append_val(schedule->orderings, ordering);
        }
        paired[action->thread] = true;
        if (other->kind != RES_EVENT_READ && other->kind != RES_EVENT_ARRIVE)
            return;
    }
}

void res_orderings_find(ResSchedule *schedule, const ResStrands *strands, const ResBoard *board,
                        const ResTurns *turns) {
    Finder finder = {.schedule = schedule, .strands = strands, .board = board};
    for (uint32_t i = 0; i < board->order.count; i++) {
        const ResAction *action = &board->actions.items[board->order.items[i]];
        ResEvent event = in_turns(action->event, action->thread, turns);
        if (action->hidden)
            continue;
        RES_PUSH(finder.shown) = i;
        g_array_append_val(schedule->events, event);
    }
    if (finder.shown.count)
        make_likely_board(&finder, turns);
    for (uint32_t later = 0; later < finder.shown.count; later++)
        order_event(&finder, later);
    list_unordered(schedule, strands, board, turns);
    g_clear_pointer(&finder.likely, res_actions_free);
    g_free(finder.shown.items);
}
