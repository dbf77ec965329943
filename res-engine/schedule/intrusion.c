#include "schedule/intrusion.h"

#include "schedule/interleave.h"
#include "schedule/order.h"
#include "suffix/track.h"

/* Placements that are tried for one order, and the orders that are sought in all. */
enum { ORDER_WORK = 10000, MAX_ORDERS = 48 };

/* The actions of one layer, with the order that the history gives them. */
typedef struct {
    ResActions *actions;
    ResBoard *board;                  /* on which nothing is placed */
    uint32_t *ranks;                  /* by action, its place in that order; or UINT32_MAX */
    uint32_t placed[RES_MAX_STRANDS]; /* by thread, how many have a place */
} Table;

/* The indexes of a span's outermost actions that are not hidden.  It has none if @newest > @oldest.
 */
typedef struct {
    uint32_t newest, oldest;
} Gap;

typedef struct {
    const ResStrands *strands;
    const ResTurns *turns;
    uint32_t thread;
    Table all, likely;
    unsigned orders;
    ResTurns *other;
} Inquiry;

static void table_init(Table *table, const Inquiry *inquiry, ResGrade layer) {
    table->actions = res_actions_new(inquiry->strands, layer);
    ResBoard *board = table->board = &table->actions->board;
    ResBoardMark empty = res_board_mark(board);
    res_turns_follow(board, inquiry->turns);
    table->ranks = g_new0(uint32_t, board->actions.count);
    for (uint32_t i = 0; i < board->actions.count; i++)
        table->ranks[i] = UINT32_MAX;
    for (uint32_t i = 0; i < board->order.count; i++)
        table->ranks[board->order.items[i]] = i;
    for (uint32_t thread = 0; thread < board->lanes.count; thread++)
        table->placed[thread] = board->lanes.items[thread].placed;
    res_board_undo(board, &empty);
}

static void table_deinit(Table *table) {
    g_free(table->ranks);
    res_actions_free(table->actions);
}

static const ResAction *action_at(const Table *table, uint32_t index) {
    return &table->board->actions.items[index];
}

static Gap gap_of(const Table *table, uint32_t thread, ResSpan span) {
    const ResLane *lane = &table->board->lanes.items[thread];
    Gap gap = {UINT32_MAX, 0};
    for (uint32_t i = lane->first; i < lane->first + lane->count; i++) {
        ResPosition step = action_at(table, i)->event.position;
        if (span.newest <= step && step <= span.oldest && !action_at(table, i)->hidden)
            gap = (Gap){MIN(gap.newest, i), i};
    }
    return gap;
}

static bool is_ordered(const Table *table, uint32_t thread, ResSpan span) {
    const ResLane *lane = &table->board->lanes.items[thread];
    for (uint32_t i = 0; i < lane->count; i++) {
        if (action_at(table, lane->first + i)->event.position > span.oldest)
            return true;
        if (i >= table->placed[thread])
            return false;
    }
    return !table->actions->is_cut;
}

/* Hidden actions meet each other mostly in the words of a lock. */
static bool conflicts(const ResAction *a, const ResAction *b) {
    return res_event_is_access(a->event.kind) && res_event_is_access(b->event.kind) &&
           (res_event_writes(a->event.kind) || res_event_writes(b->event.kind)) &&
           !(a->hidden && b->hidden) && res_range_overlaps(a->event.range, b->event.range);
}

static bool may_intrude(const Table *table, Gap gap, uint32_t index) {
    const ResAction *action = action_at(table, index);
    for (uint32_t i = gap.newest; i <= gap.oldest; i++)
        if (action_at(table, i)->thread != action->thread && conflicts(action_at(table, i), action))
            return true;
    return false;
}

/* Seeks an order that has @goals, the gap and action @index, in which two precedences hold. */
static ResOrderOutcome seek(Inquiry *inquiry, const Table *table, Gap gap, uint32_t index,
                            const ResPrecedence wanted[2], const uint32_t *goals) {
    ResBoard *board = table->board;
    /* An excused action may go anywhere. */
    if (inquiry->orders++ >= MAX_ORDERS || action_at(table, wanted[0].earlier)->excused ||
        action_at(table, wanted[1].earlier)->excused)
        return RES_ORDER_UNDECIDED;
    uint32_t all[RES_MAX_STRANDS] = {0};
    if (goals)
        memcpy(all, goals, sizeof all);
    res_order_require(board, gap.oldest, all);
    res_order_require(board, index, all);
    RES_PUSH(board->precedences) = wanted[0];
    RES_PUSH(board->precedences) = wanted[1];
    ResOrderOutcome outcome = res_order_reach(board, all, ORDER_WORK);
    board->precedences.count -= 2;
    return outcome;
}

static bool is_whole(const Inquiry *inquiry) {
    for (uint32_t i = 0; i < inquiry->strands->count; i++)
        if (res_suffix_stop(inquiry->strands->strands[i]->suffix) != RES_STOP_OUTERMOST)
            return false;
    return !inquiry->likely.actions->is_cut;
}

/* Where some thread's history is cut short, an order may fail further back only for lack of it. */
static bool is_excluded(Inquiry *inquiry, Gap gap, uint32_t index, ResPrecedence one,
                        ResPrecedence other) {
    const Table *table = &inquiry->likely;
    ResBoardMark empty = res_board_mark(table->board);
    ResOrderOutcome outcome = seek(inquiry, table, gap, index, (ResPrecedence[]){one, other},
                                   is_whole(inquiry) ? table->placed : NULL);
    res_board_undo(table->board, &empty);
    return outcome == RES_ORDER_NONE;
}

static bool is_forced(Inquiry *inquiry, ResSpan span, const ResAction *action) {
    Gap gap = gap_of(&inquiry->likely, inquiry->thread, span);
    uint32_t index = res_board_find(inquiry->likely.board, action);
    const ResPrecedence before = {index, gap.oldest}, after = {gap.newest, index};
    return !action->guessed && index != UINT32_MAX && gap.newest < gap.oldest &&
           is_excluded(inquiry, gap, index, before, before) &&
           is_excluded(inquiry, gap, index, after, after);
}

static ResIntrusion intrusion_by(const Inquiry *inquiry, ResIntrusionKind kind,
                                 const ResAction *action, const ResTurns *turns) {
    const ResStrand *strand = inquiry->strands->strands[action->thread];
    return (ResIntrusion){kind,
                          strand->scene->thread->lwp,
                          res_turns_position(turns, action->thread, action->event.position),
                          res_track_at(strand->suffix, action->event.position).pc,
                          action->event.range,
                          res_event_writes(action->event.kind)};
}

static void keep_stronger(ResIntrusion *best, ResIntrusion other) {
    if (other.kind < best->kind)
        *best = other;
}

static void find_in_history(Inquiry *inquiry, ResSpan span, ResIntrusion *best) {
    const Table *table = &inquiry->all;
    Gap gap = gap_of(table, inquiry->thread, span);
    for (uint32_t i = 0; gap.newest < gap.oldest && i < table->board->actions.count &&
                         best->kind != RES_INTRUSION_FORCED;
         i++) {
        const ResAction *action = action_at(table, i);
        if (!action->hidden && table->ranks[gap.newest] < table->ranks[i] &&
            table->ranks[i] < table->ranks[gap.oldest] && may_intrude(table, gap, i))
            keep_stronger(best,
                          intrusion_by(inquiry,
                                       is_forced(inquiry, span, action) ? RES_INTRUSION_FORCED
                                                                        : RES_INTRUSION_CHOSEN,
                                       action, inquiry->turns));
    }
}

/* The likely steps lack a write that the history has as a guess. */
static bool is_accounted_for(const ResIntrusion *best, ResRange range) {
    return best->kind == RES_INTRUSION_CHOSEN && best->writes &&
           res_range_overlaps(best->range, range);
}

/* An excused access left a value that the next to use that memory did not find. */
static void find_unseen(const Inquiry *inquiry, ResSpan span, ResIntrusion *best) {
    const Table *table = &inquiry->likely;
    Gap gap = gap_of(table, inquiry->thread, span);
    for (uint32_t older = gap.newest; older <= gap.oldest; older++) {
        const ResAction *action = action_at(table, older);
        for (uint32_t newer = gap.newest; action->excused && newer < older; newer++) {
            const ResEvent *event = &action_at(table, newer)->event;
            if (!action->hidden && res_event_is_access(action->event.kind) &&
                res_event_reads(event->kind) &&
                res_range_overlaps(event->range, action->event.range) &&
                !is_accounted_for(best, event->range))
                keep_stronger(best, (ResIntrusion){.kind = RES_INTRUSION_UNSEEN,
                                                   .range = event->range,
                                                   .writes = true});
        }
    }
}

static void find_other_order(Inquiry *inquiry, ResSpan span, ResIntrusion *best) {
    const Table *table = &inquiry->all;
    Gap gap = gap_of(table, inquiry->thread, span);
    for (uint32_t i = 0; gap.newest < gap.oldest && i < table->board->actions.count &&
                         best->kind > RES_INTRUSION_POSSIBLE;
         i++) {
        const ResPrecedence between[] = {{gap.oldest, i}, {i, gap.newest}};
        if (action_at(table, i)->hidden || !may_intrude(table, gap, i) ||
            seek(inquiry, table, gap, i, between, table->placed) != RES_ORDER_FOUND)
            continue;
        res_turns_take(inquiry->strands, table->actions, inquiry->other);
        *best = intrusion_by(inquiry, RES_INTRUSION_POSSIBLE, action_at(table, i), inquiry->other);
    }
}

/* Whether the span has a guess or a summary, other than in a call whose effect is known. */
static bool may_hide_accesses(const ResStrand *strand, ResSpan span) {
    for (ResPosition step = span.newest; step <= span.oldest;) {
        const ResSegment *segment = res_suffix_segment_at(strand->suffix, step);
        bool is_plain = segment->grade != RES_GUESSED && segment->summary == RES_SUMMARY_NONE;
        ResPosition next = is_plain ? segment->position + 1 : 0;
        for (uint32_t i = 0; !next && i < strand->calls.count; i++) {
            const ResSyncCall *call = &strand->calls.items[i];
            if (call->object && call->end <= step && step <= call->call && !call->guessed)
                next = call->call + 1;
        }
        if (!next)
            return true;
        step = next;
    }
    return false;
}

static ResIntrusion rule_out(Inquiry *inquiry, ResSpan span) {
    const Table *table = &inquiry->likely;
    const ResIntrusion undecided = {.kind = RES_INTRUSION_UNDECIDED};
    Gap gap = gap_of(table, inquiry->thread, span);
    if (may_hide_accesses(inquiry->strands->strands[inquiry->thread], span))
        return undecided;
    if (gap.newest >= gap.oldest)
        return (ResIntrusion){.kind = RES_INTRUSION_ATOMIC};
    ResIntrusion no = {.kind = RES_INTRUSION_HARMLESS};
    for (uint32_t i = 0; i < table->board->actions.count; i++) {
        if (!may_intrude(table, gap, i))
            continue;
        if (!is_excluded(inquiry, gap, i, (ResPrecedence){gap.oldest, i},
                         (ResPrecedence){i, gap.newest}))
            return undecided;
        keep_stronger(&no, intrusion_by(inquiry, RES_INTRUSION_EXCLUDED, action_at(table, i),
                                        inquiry->turns));
    }
    /* The likely actions leave out the reads of guessed steps. */
    Gap whole = gap_of(&inquiry->all, inquiry->thread, span);
    for (uint32_t i = 0; i < inquiry->all.board->actions.count; i++)
        if (action_at(&inquiry->all, i)->guessed && may_intrude(&inquiry->all, whole, i) &&
            res_board_find(table->board, action_at(&inquiry->all, i)) == UINT32_MAX)
            return undecided;
    return no;
}

ResIntrusion res_intrusion_find(const ResStrands *strands, const ResTurns *turns, uint32_t thread,
                                const ResSpan *spans, size_t count, ResTurns *other) {
    Inquiry inquiry = {.strands = strands, .turns = turns, .thread = thread, .other = other};
    table_init(&inquiry.all, &inquiry, RES_GUESSED);
    table_init(&inquiry.likely, &inquiry, RES_LIKELY);
    size_t ordered = 0;
    while (ordered < count && is_ordered(&inquiry.all, thread, spans[ordered]))
        ordered++;
    ResIntrusion best = {.kind = ordered ? RES_INTRUSION_ATOMIC : RES_INTRUSION_UNORDERED};
    for (size_t i = 0; i < ordered; i++) {
        find_in_history(&inquiry, spans[i], &best);
        find_unseen(&inquiry, spans[i], &best);
    }
    for (size_t i = 0; i < ordered; i++)
        find_other_order(&inquiry, spans[i], &best);
    inquiry.orders = 0;
    for (size_t i = 0; i < ordered && best.kind > RES_INTRUSION_UNDECIDED; i++)
        keep_stronger(&best, rule_out(&inquiry, spans[i]));
    table_deinit(&inquiry.all);
    table_deinit(&inquiry.likely);
    return best;
}
