#include "schedule/actions.h"

#include "models/futex.h"
#include "schedule/creation.h"

/* For each thread: the actions that are ordered, and the pieces that are walked to find them. */
enum { MAX_ACTIONS = 96, MAX_PIECES = 2000 };

/* A larger write is all that a summary could reach, and it is taken to have missed. */
enum { LARGEST_WRITE = 64 };

/* Where glibc keeps the number of threads that a barrier waits for. */
enum { BARRIER_COUNT_OFFSET = 8 };

static void add_event(ResEvents *events, const ResSyncCall *call, ResPosition position,
                      ResEventKind kind) {
    if (position)
        RES_PUSH(*events) =
            (ResEvent){position, call->call, res_range(call->object, 1), kind, false};
}

void res_strand_list_sync_events(const ResStrand *strand, ResEvents *events) {
    for (const ResSyncCall *call = strand->calls.items;
         call < strand->calls.items + strand->calls.count; call++) {
        /* A summary of the whole call leaves no room for other threads inside it. */
        bool is_one_step = call->end == call->call;
        if ((!call->object && call->role != RES_SYNC_CREATE) ||
            (is_one_step && call->role == RES_SYNC_WAIT))
            continue;
        switch (call->role) {
        case RES_SYNC_LOCK: add_event(events, call, call->end, RES_EVENT_ACQUIRE); break;
        case RES_SYNC_READ_LOCK:
            add_event(events, call, call->end, RES_EVENT_ACQUIRE_SHARED);
            break;
        case RES_SYNC_WAIT:
            add_event(events, call, call->end, RES_EVENT_ACQUIRE);
            G_GNUC_FALLTHROUGH;
        case RES_SYNC_UNLOCK: add_event(events, call, call->call, RES_EVENT_RELEASE); break;
        case RES_SYNC_BARRIER:
            add_event(events, call, call->end, RES_EVENT_DEPART);
            add_event(events, call, is_one_step ? 0 : call->call, RES_EVENT_ARRIVE);
            break;
        case RES_SYNC_SIGNAL:
        case RES_SYNC_POST: add_event(events, call, call->call, RES_EVENT_NOTIFY); break;
        case RES_SYNC_TAKE: add_event(events, call, call->end, RES_EVENT_WAKE); break;
        case RES_SYNC_CREATE: add_event(events, call, call->call, RES_EVENT_CREATE); break;
        case RES_SYNC_JOIN: add_event(events, call, call->end, RES_EVENT_JOIN); break;
        }
    }
}

/* An access to contested memory, which is not yet divided into cells. */
typedef struct {
    ResRange range;
    ResTerm value;
    bool writes;
} Access;

typedef struct {
    const ResStrands *strands;
    ResActions *actions;
    ResBoard *board;
    RES_VECTOR(Access) accesses; /* which the actions' uses refer to at first */
    RES_VECTOR(uint64_t) objects;
    ResRanges insides; /* of the objects, which have their own rules */
    /* Of the strand that is being added: */
    const ResStrand *strand;
    ResEvents syncs;
    uint32_t next_sync, next_call;
} Builder;

/* The call that step @step is part of, or NULL.  Steps must come newest first. */
static const ResSyncCall *call_around(Builder *builder, ResPosition step) {
    const ResSyncCalls *calls = &builder->strand->calls;
    while (builder->next_call < calls->count && calls->items[builder->next_call].call < step)
        builder->next_call++;
    return builder->next_call < calls->count && calls->items[builder->next_call].end <= step
               ? &calls->items[builder->next_call]
               : NULL;
}

static ResAction *add_action(Builder *builder, ResEvent event) {
    ResBoard *board = builder->board;
    if (RES_LAST(board->lanes).count == MAX_ACTIONS) {
        builder->actions->is_cut = true;
        return NULL;
    }
    RES_LAST(board->lanes).count++;
    RES_PUSH(board->actions) = (ResAction){
        .thread = board->lanes.count - 1,
        .event = event,
        .first_use = builder->accesses.count,
        .guessed =
            res_suffix_segment_at(builder->strand->suffix, event.position)->grade == RES_GUESSED};
    return &RES_LAST(board->actions);
}

static uint32_t object_index(Builder *builder, uint64_t address) {
    for (uint32_t i = 0; i < builder->objects.count; i++)
        if (builder->objects.items[i] == address)
            return i;
    /* A semaphore begins with its value. */
    uint16_t value = 0;
    res_core_read(builder->strand->scene->core, address, sizeof value, &value);
    RES_PUSH(builder->board->counters) = value;
    RES_PUSH(builder->objects) = address;
    return builder->objects.count - 1;
}

static void add_syncs_up_to(Builder *builder, ResPosition step) {
    for (; builder->next_sync < builder->syncs.count &&
           builder->syncs.items[builder->next_sync].position <= step;
         builder->next_sync++) {
        ResEvent event = builder->syncs.items[builder->next_sync];
        const ResSyncCall *call = call_around(builder, event.position);
        bool guessed = call->guessed;
        ResAction *action = guessed && builder->actions->walker.layer == RES_LIKELY
                                ? NULL
                                : add_action(builder, event);
        if (!action)
            continue;
        action->guessed = guessed;
        action->object = object_index(builder, event.range.start);
        action->counts = call->role == RES_SYNC_POST || call->role == RES_SYNC_TAKE;
        /* A post that has not returned may not have counted yet. */
        builder->board->counters.items[action->object] += call->role == RES_SYNC_POST && !call->end;
    }
}

static void add_access(Builder *builder, ResPosition step, Access access, bool hidden,
                       bool atomic) {
    ResBoard *board = builder->board;
    add_syncs_up_to(builder, step);
    if (res_ranges_overlap(&builder->insides, access.range))
        return;
    /* A call's writes only explain why memory differs later, and one action stands for them all. */
    const ResSyncCall *call = call_around(builder, step);
    if (call && !access.writes)
        return;
    ResEventKind kind = access.writes ? RES_EVENT_WRITE : RES_EVENT_READ;
    ResAction *action = RES_LAST(board->lanes).count ? &RES_LAST(board->actions) : NULL;
    if (call) {
        access.value = 0;
        hidden = true;
        if (action && action->hidden && action->event.position > call->end)
            step = action->event.position;
        else if (step == call->end || step == call->call)
            return;
    }
    if (!action || action->event.position != step) {
        action = add_action(builder, (ResEvent){step, 0, access.range, kind, atomic});
        if (!action)
            return;
        action->hidden = hidden;
    }
    ResRange *range = &action->event.range;
    if (access.range.start <= range->end && range->start <= access.range.end) {
        *range =
            (ResRange){MIN(range->start, access.range.start), MAX(range->end, access.range.end)};
        if (action->event.kind != kind)
            action->event.kind = RES_EVENT_UPDATE;
    }
    RES_PUSH(builder->accesses) = access;
    action->use_count++;
}

/* The kernel lets a thread sleep on a futex only if that holds the value given. */
static void add_futex_wait(Builder *builder) {
    const ResScene *scene = builder->strand->scene;
    ResFutexWait wait;
    if (!res_futex_wait_read(scene->core, scene->thread, &wait) || wait.is_lock)
        return;
    ResRange word = res_range(wait.address, sizeof wait.expected);
    if (res_ranges_overlap(builder->strands->contested, word))
        add_access(builder, 1,
                   (Access){word,
                            res_solver_term(builder->board->solver, res_bits_exact(wait.expected)),
                            false},
                   false, true);
}

/* A summarised call has written below the stack pointer, whatever else it missed. */
static void add_frame_writes(Builder *builder, ResPosition step, const ResAccess *access) {
    g_auto(ResRanges) frames = {0};
    if (access->kind != RES_ACCESS_LOAD &&
        access->range.start == builder->strand->scene->stack.start)
        res_ranges_add_within(&frames, builder->strands->contested, access->range);
    for (size_t i = 0; i < frames.count; i++)
        add_access(builder, step, (Access){frames.items[i], 0, true}, true, false);
}

/* The strand's steps are those after @after, up to @oldest, of the walk. */
static void add_lane(Builder *builder, const ResStrand *strand, ResPosition after,
                     ResPosition oldest) {
    const ResSnapshot *snapshot = &builder->actions->walker.snapshot;
    RES_PUSH(builder->board->lanes) = (ResLane){.first = builder->board->actions.count};
    builder->strand = strand;
    builder->syncs.count = builder->next_sync = builder->next_call = 0;
    builder->actions->is_cut |= oldest - after < res_strand_steps(strand);
    if (oldest == after)
        return;
    res_strand_list_sync_events(strand, &builder->syncs);
    add_futex_wait(builder);
    for (const ResAccess *access = snapshot->accesses.items + 1;
         access < snapshot->accesses.items + snapshot->accesses.count; access++) {
        if (access->moment.newest <= after || access->moment.oldest > oldest || !access->resolved ||
            !res_ranges_overlap(builder->strands->contested, access->range))
            continue;
        /* A splice or a region has no room for other threads inside it. */
        ResPosition step = access->moment.oldest - after;
        if (access->range.end - access->range.start > LARGEST_WRITE) {
            add_frame_writes(builder, step, access);
            continue;
        }
        const ResInstruction *by =
            access->origin ? res_code_at(strand->scene->code, access->origin) : NULL;
        add_access(builder, step,
                   (Access){access->range, access->value, access->kind != RES_ACCESS_LOAD}, !by,
                   by && by->atomic);
        if (RES_LAST(builder->board->lanes).count && res_strand_guess_at(strand, step, access) &&
            RES_LAST(builder->board->actions).event.position == step)
            RES_LAST(builder->board->actions).guessed = true;
    }
    add_syncs_up_to(builder, oldest - after);
}

static int by_value(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static ResTerm slice(ResSolver *solver, const Access *access, ResRange cell) {
    if (!access->value || (cell.start == access->range.start && cell.end == access->range.end))
        return access->value;
    ResTerm shift = res_solver_term(solver, res_bits_exact(8 * (cell.start - access->range.start)));
    return res_solver_compute(solver, RES_OP_EXTRACT, 8 * (unsigned)(cell.end - cell.start),
                              access->value, shift);
}

static void divide_into_cells(Builder *builder, const ResCore *core) {
    ResBoard *board = builder->board;
    size_t count = 2 * (size_t)builder->accesses.count;
    if (!count)
        return;
    g_autofree uint64_t *edges = g_new(uint64_t, count);
    for (size_t i = 0; i < count; i++)
        edges[i] = i % 2 ? builder->accesses.items[i / 2].range.end
                         : builder->accesses.items[i / 2].range.start;
    qsort(edges, count, sizeof *edges, by_value);
    size_t distinct = 1;
    for (size_t i = 1; i < count; i++)
        if (edges[i] != edges[distinct - 1])
            edges[distinct++] = edges[i];
    for (size_t cell = 0; cell + 1 < distinct; cell++) {
        uint64_t value = 0, size = edges[cell + 1] - edges[cell];
        bool known = size <= sizeof value && res_core_read(core, edges[cell], size, &value) == size;
        RES_PUSH(board->terms) =
            known ? (int32_t)res_solver_term(board->solver, res_bits_exact(value)) : 0;
    }
    for (ResAction *action = board->actions.items;
         action < board->actions.items + board->actions.count; action++) {
        const Access *access = builder->accesses.items + action->first_use,
                     *end = access + action->use_count;
        action->first_use = board->uses.count;
        for (; access < end; access++)
            for (const uint64_t *edge =
                     bsearch(&access->range.start, edges, distinct, sizeof *edges, by_value);
                 *edge < access->range.end; edge++)
                RES_PUSH(board->uses) = (ResCellUse){
                    (uint32_t)(edge - edges),
                    slice(board->solver, access, (ResRange){edge[0], edge[1]}), access->writes};
        action->use_count = board->uses.count - action->first_use;
    }
}

/* The @number-th newest action of @kind on @object in @lane, counted from 0; or UINT32_MAX. */
static uint32_t find_action(const ResBoard *board, const ResLane *lane, ResEventKind kind,
                            uint32_t object, int number) {
    for (uint32_t i = lane->first; i < lane->first + lane->count && number >= 0; i++)
        if (board->actions.items[i].event.kind == kind &&
            board->actions.items[i].object == object && number-- == 0)
            return i;
    return UINT32_MAX;
}

/* No thread departs before all have arrived.  One that is still waiting may be a round behind. */
static void order_arrival(Builder *builder, const ResCore *core, uint32_t arrival) {
    ResBoard *board = builder->board;
    const ResAction *action = &board->actions.items[arrival];
    int departures = 0;
    while (find_action(board, &board->lanes.items[action->thread], RES_EVENT_DEPART, action->object,
                       departures) < arrival)
        departures++;
    uint32_t count = 0, first = board->precedences.count, parties = 0;
    res_core_read(core, action->event.range.start + BARRIER_COUNT_OFFSET, sizeof count, &count);
    for (const ResLane *lane = board->lanes.items; lane < board->lanes.items + board->lanes.count;
         lane++) {
        uint32_t newest_arrival = find_action(board, lane, RES_EVENT_ARRIVE, action->object, 0);
        uint32_t newest_departure = find_action(board, lane, RES_EVENT_DEPART, action->object, 0);
        parties += MIN(newest_arrival, newest_departure) != UINT32_MAX;
        uint32_t departure = find_action(board, lane, RES_EVENT_DEPART, action->object,
                                         departures - 1 - (newest_arrival < newest_departure));
        if (departure != UINT32_MAX && board->actions.items[departure].thread != action->thread)
            RES_PUSH(board->precedences) = (ResPrecedence){arrival, departure};
    }
    /* With more threads than it counts, nothing says who met whom. */
    if (parties > count)
        board->precedences.count = first;
}

/* glibc's pthread_t is the address of the thread's own variables. */
static void order_creation(Builder *builder, uint32_t creation) {
    ResBoard *board = builder->board;
    const ResAction *action = &board->actions.items[creation];
    const ResStrand *creator = builder->strands->strands[action->thread];
    for (uint32_t thread = 0; thread < board->lanes.count; thread++) {
        const ResLane *lane = &board->lanes.items[thread];
        const ResThread *created = builder->strands->strands[thread]->scene->thread;
        const ResPrecedence first = {creation, lane->first + lane->count - 1};
        if (!lane->count || thread == action->thread)
            continue;
        if (created->registers.slots[RES_FS_BASE].value == action->event.range.start)
            RES_PUSH(board->precedences) = first;
        else if (res_creation_of(creator, created) == action->event.call)
            RES_PUSH(board->hints) = first;
    }
}

/* The newest notification for @condition, if only one lane but @waiter's has any; or UINT32_MAX. */
static uint32_t only_notifier(const ResBoard *board, uint32_t waiter, uint64_t condition) {
    uint32_t newest = UINT32_MAX;
    for (uint32_t i = 0; i < board->actions.count; i++) {
        const ResAction *action = &board->actions.items[i];
        if (action->thread == waiter || action->event.kind != RES_EVENT_NOTIFY ||
            action->event.range.start != condition)
            continue;
        if (newest != UINT32_MAX && board->actions.items[newest].thread != action->thread)
            return UINT32_MAX;
        newest = MIN(newest, i);
    }
    return newest;
}

/* A wait on a condition variable that has ended was most likely signalled after it began. */
static void hint_at_signal(Builder *builder, uint32_t release) {
    ResBoard *board = builder->board;
    const ResAction *action = &board->actions.items[release];
    const ResSyncCalls *calls = &builder->strands->strands[action->thread]->calls;
    for (uint32_t i = 0; i < calls->count && calls->items[i].call <= action->event.call; i++) {
        const ResSyncCall *call = &calls->items[i];
        uint32_t signal =
            call->call == action->event.call && call->role == RES_SYNC_WAIT && call->end
                ? only_notifier(board, action->thread, call->first.start)
                : UINT32_MAX;
        if (signal != UINT32_MAX)
            RES_PUSH(board->hints) = (ResPrecedence){release, signal};
    }
}

static void find_insides(Builder *builder) {
    for (uint32_t i = 0; i < builder->strands->count; i++) {
        const ResSyncCalls *calls = &builder->strands->strands[i]->calls;
        for (uint32_t j = 0; j < calls->count; j++)
            if (calls->items[j].role != RES_SYNC_CREATE)
                res_ranges_add(&builder->insides, calls->items[j].first);
    }
}

ResActions *res_actions_new(const ResStrands *strands, ResGrade layer) {
    ResActions *actions = g_new0(ResActions, 1);
    ResWalker *walker = &actions->walker;
    uint32_t threads[RES_MAX_STRANDS];
    res_creation_sort(strands->strands, strands->count, threads);
    const ResStrand *first = strands->strands[threads[0]];
    res_ranges_add_all(&actions->unordered, strands->contested);
    res_ranges_add_all(&actions->unordered, &first->scene->contested);
    res_walker_init(walker, first->scene, strands->strands[0]->habits, layer);
    walker->snapshot.setup.shared = &actions->unordered;
    actions->board.solver = &walker->snapshot.solver;

    ResPieces pieces = {0};
    ResAddressHints hints = {0};
    ResPosition end = 0;
    for (const uint32_t *thread = threads; thread < threads + strands->count; thread++) {
        const ResStrand *strand = strands->strands[*thread];
        uint64_t steps = strand->pieces.count > MAX_PIECES ? strand->pieces.items[MAX_PIECES].after
                                                           : res_strand_steps(strand);
        res_strand_add_pieces(strand, 0, steps, &pieces);
        for (uint32_t i = 0; i < strand->guesses.count; i++)
            if (strand->guesses.items[i].touch.step <= steps)
                RES_PUSH(hints) = res_address_hint(&strand->guesses.items[i],
                                                   end + strand->guesses.items[i].touch.step);
        actions->walked[*thread].after = end;
        actions->walked[*thread].oldest = end += steps;
    }
    for (uint32_t i = 0; i < pieces.count; i++)
        pieces.items[i].hints = &hints;
    res_pieces_walk(&pieces, walker);
    g_free(pieces.items);
    g_free(hints.items);

    Builder builder = {.strands = strands, .actions = actions, .board = &actions->board};
    find_insides(&builder);
    for (uint32_t i = 0; i < strands->count; i++)
        add_lane(&builder, strands->strands[i], MIN(actions->walked[i].after, walker->at.steps),
                 MIN(actions->walked[i].oldest, walker->at.steps));
    divide_into_cells(&builder, first->scene->core);
    for (uint32_t i = 0; i < actions->board.actions.count; i++) {
        if (actions->board.actions.items[i].event.kind == RES_EVENT_ARRIVE)
            order_arrival(&builder, first->scene->core, i);
        else if (actions->board.actions.items[i].event.kind == RES_EVENT_CREATE)
            order_creation(&builder, i);
        else if (actions->board.actions.items[i].event.kind == RES_EVENT_RELEASE)
            hint_at_signal(&builder, i);
    }
    res_solver_propagate(actions->board.solver);
    res_board_set_up(&actions->board);
    g_free(builder.accesses.items);
    g_free(builder.objects.items);
    g_free(builder.syncs.items);
    res_ranges_deinit(&builder.insides);
    return actions;
}

void res_actions_free(ResActions *actions) {
    res_board_deinit(&actions->board);
    res_walker_deinit(&actions->walker);
    res_ranges_deinit(&actions->unordered);
    g_free(actions);
}
