#include "schedule/order.h"

/* Placements that are tried: for a stretch of the order, and to reverse one pair. */
enum { SEARCH_WORK = 4000, REVERSAL_WORK = 3000 };

/* Actions that may be excused: likely ones, for which an unseen thread is needed, and guessed ones.
 */
enum { MAX_UNSEEN = 4, MAX_MISGUESSED = 16 };

/* A thread that is stuck further back than this has merely outlasted the others' histories. */
enum { RECENT_ACTIONS = 12 };

typedef RES_VECTOR(uint32_t) Threads;

typedef struct {
    ResBoard *board;
    GHashTable *seen; /* by state, one more than the most preemptions that were left there */
    uint64_t work;
    Threads best;
    uint32_t best_failing; /* how many of them are thread 0 */
} Search;

static uint32_t thread_at(const ResBoard *board, uint32_t index) {
    return board->actions.items[board->order.items[index]].thread;
}

static uint32_t last_thread(const ResBoard *board) {
    return board->order.count ? thread_at(board, board->order.count - 1) : 0;
}

/* Whether a thread is preempted, if another runs just after its action @index. */
static bool is_preemptive(const ResBoard *board, uint32_t index) {
    if (index == board->lanes.items[board->actions.items[index].thread].first)
        return false;
    ResEventKind next = board->actions.items[index - 1].event.kind;
    return next != RES_EVENT_ACQUIRE && next != RES_EVENT_ACQUIRE_SHARED &&
           next != RES_EVENT_DEPART && next != RES_EVENT_WAKE && next != RES_EVENT_JOIN;
}

static void count_switches(const ResBoard *board, unsigned *switches, unsigned *preemptions) {
    *switches = *preemptions = 0;
    for (uint32_t i = 1; i < board->order.count; i++) {
        if (thread_at(board, i) != thread_at(board, i - 1)) {
            ++*switches;
            *preemptions += is_preemptive(board, board->order.items[i]);
        }
    }
}

void res_order_count(ResOrder *order, const ResBoard *board) {
    count_switches(board, &order->switches, &order->preemptions);
}

static void list_threads(const ResBoard *board, uint32_t from, Threads *threads) {
    threads->count = 0;
    for (uint32_t i = from; i < board->order.count; i++)
        RES_PUSH(*threads) = thread_at(board, i);
}

static bool is_new(Search *search, uint64_t hash, unsigned left) {
    if (GPOINTER_TO_UINT(g_hash_table_lookup(search->seen, GSIZE_TO_POINTER(hash))) > left)
        return false;
    g_hash_table_insert(search->seen, GSIZE_TO_POINTER(hash), GUINT_TO_POINTER(left + 1));
    return true;
}

/* Thread 0 goes first, which finds the writes nearest to its reads; then the one that went last. */
static uint32_t thread_to_try(uint32_t last, uint32_t rank) {
    return !rank || !last ? rank : rank == 1 ? last : rank - (rank <= last);
}

/* True once every action has its place. */
static bool extend(Search *search, uint32_t from, unsigned preemptions_left) {
    ResBoard *board = search->board;
    uint32_t failing = board->lanes.items[0].placed, last = last_thread(board);
    if (failing > search->best_failing ||
        (failing == search->best_failing && board->order.count - from > search->best.count)) {
        list_threads(board, from, &search->best);
        search->best_failing = failing;
    }
    if (board->order.count == board->actions.count)
        return true;
    if (!is_new(search, res_board_hash(board) + last, preemptions_left))
        return false;
    for (uint32_t rank = 0; rank < board->lanes.count && search->work < SEARCH_WORK; rank++) {
        uint32_t thread = thread_to_try(last, rank);
        const ResAction *action = res_board_next(board, thread);
        if (!action)
            continue;
        unsigned cost =
            thread != last && is_preemptive(board, (uint32_t)(action - board->actions.items));
        if (cost > preemptions_left)
            continue;
        search->work++;
        ResBoardMark mark = res_board_mark(board);
        bool done = res_board_place(board, thread) && extend(search, from, preemptions_left - cost);
        res_board_undo(board, &mark);
        if (done)
            return true;
    }
    return false;
}

static bool place_all(ResBoard *board, const Threads *threads) {
    for (uint32_t i = 0; i < threads->count; i++)
        if (!res_board_place(board, threads->items[i]))
            return false;
    return true;
}

static void place_best(const ResOrder *order, ResBoard *board) {
    unsigned switches, preemptions;
    count_switches(board, &switches, &preemptions);
    Search search = {.board = board, .seen = g_hash_table_new(NULL, NULL)};
    extend(&search, board->order.count, order->bound - MIN(order->bound, preemptions));
    place_all(board, &search.best);
    g_hash_table_destroy(search.seen);
    g_free(search.best.items);
}

static bool rests_on_guess(const ResBoard *board, const ResAction *action) {
    uint32_t finder = res_board_finder(board, action);
    return action->guessed || (finder && board->actions.items[finder - 1].guessed);
}

static bool uses_cell(const ResBoard *board, const ResAction *action, uint32_t cell) {
    for (uint32_t i = 0; i < action->use_count; i++)
        if (board->uses.items[action->first_use + i].cell == cell)
            return true;
    return false;
}

/* Whether no other thread has an action left that could make an access fit. */
static bool is_past_help(const ResBoard *board, const ResAction *access) {
    for (uint32_t other = 0; other < board->actions.count; other++) {
        const ResAction *action = &board->actions.items[other];
        if (action->thread == access->thread || res_board_is_placed(board, other))
            continue;
        for (uint32_t i = 0; i < access->use_count; i++)
            if (uses_cell(board, action, board->uses.items[access->first_use + i].cell))
                return false;
    }
    return res_event_is_access(access->event.kind);
}

/* Gets one stuck thread going again, if that is worth an excuse.  One that is past help comes
 * first, since it may be what the others are stuck on. */
static bool excuse_one(ResBoard *board, unsigned *unseen, unsigned *misguessed) {
    for (uint32_t rank = 0; rank < 2 * board->lanes.count; rank++) {
        uint32_t thread = rank % board->lanes.count;
        const ResAction *action = res_board_next(board, thread);
        if (!action || board->lanes.items[thread].placed >= RECENT_ACTIONS ||
            is_past_help(board, action) != (rank == thread) || res_board_fits(board, thread))
            continue;
        bool guessed = rests_on_guess(board, action);
        if (guessed ? ++*misguessed <= MAX_MISGUESSED
                    : (res_event_is_access(action->event.kind) || action->counts) &&
                          ++*unseen <= MAX_UNSEEN) {
            res_board_force(board, thread);
            return true;
        }
    }
    return false;
}

/* Drops one of the precedences after the first @rules, if it holds a thread up. */
static bool drop_hint(ResBoard *board, uint32_t rules) {
    for (uint32_t i = rules; i < board->precedences.count; i++) {
        ResPrecedence *hint = &board->precedences.items[i];
        const ResAction *action = &board->actions.items[hint->earlier];
        if (action == res_board_next(board, action->thread) &&
            !res_board_is_placed(board, hint->later)) {
            *hint = board->precedences.items[--board->precedences.count];
            return true;
        }
    }
    return false;
}

static uint32_t end_of_turn(const Threads *threads, uint32_t start) {
    uint32_t end = start;
    while (end < threads->count && threads->items[end] == threads->items[start])
        end++;
    return end;
}

/* How many values the failing thread finds that no write accounts for; UINT_MAX if the order does
 * not fit. */
static unsigned count_unexplained(ResBoard *board, const Threads *threads) {
    ResBoardMark mark = res_board_mark(board);
    unsigned count = place_all(board, threads) ? 0 : UINT_MAX;
    g_autofree bool *is_settled = g_new0(bool, board->terms.count);
    for (uint32_t i = board->order.count; count != UINT_MAX && i-- > 0;) {
        const ResAction *action = &board->actions.items[board->order.items[i]];
        for (uint32_t j = action->use_count; j-- > 0;) {
            const ResCellUse *use = &board->uses.items[action->first_use + j];
            count += !action->thread && !use->writes && !is_settled[use->cell];
            is_settled[use->cell] |= !action->thread || use->writes;
        }
    }
    res_board_undo(board, &mark);
    return count;
}

/* Exchanges the entries from @start to @middle with those from there to @end, if that fits.  A
 * switch that lets the failing thread see a write is not needless. */
static bool try_exchange(ResBoard *board, Threads *threads, uint32_t start, uint32_t middle,
                         uint32_t end) {
    Threads other = {0};
    for (uint32_t i = 0; i < threads->count; i++)
        RES_PUSH(other) =
            threads->items[i < start || i >= end
                               ? i
                               : start + (i - start + middle - start) % (end - start)];
    unsigned unexplained = count_unexplained(board, &other);
    bool better = unexplained != UINT_MAX && unexplained <= count_unexplained(board, threads);
    if (better)
        memcpy(threads->items, other.items, RES_BYTES(other));
    g_free(other.items);
    return better;
}

/* Joins two turns of a thread, by moving either past what lies between. */
static bool join_turns(ResBoard *board, Threads *threads) {
    for (uint32_t start = 0, end; start < threads->count; start = end) {
        uint32_t next = end = end_of_turn(threads, start);
        while (next < threads->count && threads->items[next] != threads->items[start])
            next++;
        if (next < threads->count &&
            (try_exchange(board, threads, end, next, end_of_turn(threads, next)) ||
             try_exchange(board, threads, start, end, next)))
            return true;
    }
    return false;
}

void res_order_search(ResOrder *order, ResBoard *board) {
    unsigned unseen = 0, misguessed = 0;
    uint32_t rules = board->precedences.count;
    for (uint32_t i = 0; i < board->hints.count; i++)
        RES_PUSH(board->precedences) = board->hints.items[i];
    ResBoardMark start;
    /* An excuse would let an action go anywhere, so the order up to the last one stays. */
    do {
        start = res_board_mark(board);
        place_best(order, board);
    } while (drop_hint(board, rules) || excuse_one(board, &unseen, &misguessed));
    count_switches(board, &order->switches_found, &order->preemptions);

    Threads threads = {0};
    list_threads(board, start.order, &threads);
    res_board_undo(board, &start);
    for (unsigned joins = 0; joins < order->switches_found && join_turns(board, &threads);)
        joins++;
    place_all(board, &threads);
    g_free(threads.items);
    board->precedences.count = rules;
    res_order_count(order, board);
}

static bool has_reached(const ResBoard *board, const uint32_t *goals) {
    for (uint32_t thread = 0; thread < board->lanes.count; thread++)
        if (board->lanes.items[thread].placed < goals[thread])
            return false;
    return true;
}

static ResOrderOutcome reach(Search *search, const uint32_t *goals, uint64_t work) {
    ResBoard *board = search->board;
    if (has_reached(board, goals))
        return RES_ORDER_FOUND;
    if (search->work >= work)
        return RES_ORDER_UNDECIDED;
    if (!is_new(search, res_board_hash(board), 0))
        return RES_ORDER_NONE;
    ResOrderOutcome outcome = RES_ORDER_NONE;
    for (uint32_t thread = 0; thread < board->lanes.count && outcome == RES_ORDER_NONE; thread++) {
        if (!res_board_next(board, thread))
            continue;
        search->work++;
        ResBoardMark mark = res_board_mark(board);
        if (res_board_place(board, thread))
            outcome = reach(search, goals, work);
        if (outcome != RES_ORDER_FOUND)
            res_board_undo(board, &mark);
    }
    return outcome;
}

ResOrderOutcome res_order_reach(ResBoard *board, const uint32_t *goals, uint64_t work) {
    Search search = {.board = board, .seen = g_hash_table_new(NULL, NULL)};
    ResOrderOutcome outcome = reach(&search, goals, work);
    g_hash_table_destroy(search.seen);
    return outcome;
}

void res_order_require(const ResBoard *board, uint32_t action, uint32_t *goals) {
    uint32_t thread = board->actions.items[action].thread;
    goals[thread] = MAX(goals[thread], action - board->lanes.items[thread].first + 1);
}

bool res_order_is_forced(ResBoard *board, uint32_t earlier, uint32_t later, uint32_t goal) {
    g_autofree uint32_t *goals = g_new0(uint32_t, board->lanes.count);
    goals[0] = goal;
    res_order_require(board, later, goals);
    RES_PUSH(board->precedences) = (ResPrecedence){later, earlier};
    ResBoardMark empty = res_board_mark(board);
    bool forced = res_order_reach(board, goals, REVERSAL_WORK) == RES_ORDER_NONE;
    res_board_undo(board, &empty);
    board->precedences.count--;
    return forced;
}
