#include "schedule/board.h"

void res_board_deinit(ResBoard *board) {
    g_free(board->actions.items);
    g_free(board->uses.items);
    g_free(board->lanes.items);
    g_free(board->precedences.items);
    g_free(board->hints.items);
    g_free(board->terms.items);
    g_free(board->finders.items);
    g_free(board->counters.items);
    g_free(board->holds.items);
    g_free(board->exclusive_holds.items);
    g_free(board->order.items);
    g_free(board->changes.items);
}

static bool acquires(const ResAction *action) {
    return action->event.kind == RES_EVENT_ACQUIRE ||
           action->event.kind == RES_EVENT_ACQUIRE_SHARED;
}

static uint32_t hold_index(const ResBoard *board, const ResAction *action) {
    return action->object * board->lanes.count + action->thread;
}

void res_board_set_up(ResBoard *board) {
    while (board->finders.count < board->terms.count)
        RES_PUSH(board->finders) = 0;
    while (board->holds.count < board->counters.count * board->lanes.count)
        RES_PUSH(board->holds) = RES_PUSH(board->exclusive_holds) = 0;
    /* A release whose acquisition is not in the history is taken to exclude nobody. */
    for (uint32_t i = board->actions.count; i-- > 0;) {
        ResAction *action = &board->actions.items[i];
        if (!acquires(action) && action->event.kind != RES_EVENT_RELEASE)
            continue;
        int32_t *holds = &board->holds.items[hold_index(board, action)];
        int32_t *exclusive = &board->exclusive_holds.items[hold_index(board, action)];
        action->exclusive =
            acquires(action) ? action->event.kind == RES_EVENT_ACQUIRE : *exclusive > 0;
        int32_t change = acquires(action) ? 1 : *holds ? -1 : 0;
        *holds += change;
        *exclusive += action->exclusive ? change : 0;
    }
}

ResBoardMark res_board_mark(ResBoard *board) {
    return (ResBoardMark){res_solver_mark(board->solver), board->order.count, board->changes.count,
                          board->agreements};
}

void res_board_undo(ResBoard *board, const ResBoardMark *mark) {
    res_solver_undo(board->solver, &mark->solver);
    while (board->order.count > mark->order)
        board->lanes.items[board->actions.items[board->order.items[--board->order.count]].thread]
            .placed--;
    while (board->changes.count > mark->changes) {
        ResBoardChange change = board->changes.items[--board->changes.count];
        *change.where = change.before;
    }
    board->agreements = mark->agreements;
}

static void set(ResBoard *board, int32_t *where, int32_t value) {
    RES_PUSH(board->changes) = (ResBoardChange){where, *where};
    *where = value;
}

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static bool place_access(ResBoard *board, const ResAction *action) {
    const ResCellUse *uses = board->uses.items + action->first_use;
    for (uint32_t i = 0; action->excused && i < action->use_count; i++)
        set(board, &board->terms.items[uses[i].cell], 0);
    for (const ResCellUse *use = uses; use < uses + action->use_count; use++) {
        int32_t *term = &board->terms.items[use->cell];
        if (*term && use->value) {
            res_solver_equate(board->solver, (ResTerm)*term, use->value, 0);
            board->agreements += mix(mix(1, (uint64_t)*term), use->value);
        }
        if (use->writes || !*term)
            set(board, term, use->writes ? 0 : (int32_t)use->value);
        set(board, &board->finders.items[use->cell], (int32_t)(action - board->actions.items) + 1);
    }
    return res_solver_propagate(board->solver);
}

/* Going backward, a release begins a section and an acquisition ends it. */
static bool place_on_lock(ResBoard *board, const ResAction *action) {
    int32_t *holds = &board->holds.items[hold_index(board, action) - action->thread];
    int32_t *exclusive = &board->exclusive_holds.items[hold_index(board, action) - action->thread];
    int32_t change = acquires(action) ? -1 : 1;
    for (uint32_t other = 0; change > 0 && !action->excused && other < board->lanes.count; other++)
        if (other != action->thread && (action->exclusive ? holds[other] : exclusive[other]) > 0)
            return false;
    set(board, &holds[action->thread], holds[action->thread] + change);
    if (action->exclusive)
        set(board, &exclusive[action->thread], exclusive[action->thread] + change);
    return true;
}

static bool place_on_semaphore(ResBoard *board, const ResAction *action) {
    int32_t *counter = &board->counters.items[action->object];
    set(board, counter, *counter + (action->event.kind == RES_EVENT_WAKE ? 1 : -1));
    return *counter >= 0 || action->excused;
}

bool res_board_place(ResBoard *board, uint32_t thread) {
    const ResAction *action = res_board_next(board, thread);
    uint32_t index = (uint32_t)(action - board->actions.items);
    for (uint32_t i = 0; i < board->precedences.count && !action->excused; i++)
        if (board->precedences.items[i].earlier == index &&
            !res_board_is_placed(board, board->precedences.items[i].later))
            return false;
    RES_PUSH(board->order) = index;
    board->lanes.items[thread].placed++;
    if (res_event_is_access(action->event.kind))
        return place_access(board, action);
    if (acquires(action) || action->event.kind == RES_EVENT_RELEASE)
        return place_on_lock(board, action);
    return !action->counts || place_on_semaphore(board, action);
}

bool res_board_fits(ResBoard *board, uint32_t thread) {
    ResBoardMark mark = res_board_mark(board);
    bool fits = res_board_place(board, thread);
    res_board_undo(board, &mark);
    return fits;
}

uint32_t res_board_finder(const ResBoard *board, const ResAction *action) {
    return action->use_count
               ? (uint32_t)board->finders.items[board->uses.items[action->first_use].cell]
               : 0;
}

uint32_t res_board_force(ResBoard *board, uint32_t thread) {
    ResAction *action = res_board_next(board, thread);
    uint32_t finder = res_board_finder(board, action);
    action->excused |= !res_board_fits(board, thread);
    /* An action may be at odds with itself, by what others have made of its terms. */
    if (!res_board_fits(board, thread))
        action->use_count = 0;
    res_board_place(board, thread);
    return finder;
}

const ResAction *res_board_catch_up(ResBoard *board, const ResAction *leader, uint32_t *finder) {
    const ResAction *next = res_board_next(board, leader->thread);
    if (!next || next->event.position > leader->event.position)
        return NULL;
    *finder = res_board_force(board, leader->thread);
    return next;
}

unsigned res_board_count_misfits(const ResBoard *board) {
    unsigned count = 0;
    for (uint32_t i = 0; i < board->order.count; i++) {
        const ResAction *action = &board->actions.items[board->order.items[i]];
        count += action->excused && !action->guessed;
    }
    return count;
}

uint64_t res_board_hash(const ResBoard *board) {
    uint64_t hash = mix(1, board->agreements);
    for (uint32_t i = 0; i < board->lanes.count; i++)
        hash = mix(hash, board->lanes.items[i].placed);
    for (uint32_t i = 0; i < board->terms.count; i++)
        hash = mix(hash, (uint64_t)board->terms.items[i]);
    return hash;
}

uint32_t res_board_find(const ResBoard *board, const ResAction *action) {
    const ResLane *lane = &board->lanes.items[action->thread];
    for (uint32_t i = lane->first; i < lane->first + lane->count; i++) {
        const ResAction *own = &board->actions.items[i];
        if (own->event.position == action->event.position &&
            own->event.kind == action->event.kind && own->hidden == action->hidden)
            return i;
    }
    return UINT32_MAX;
}
