/* What differs between the history and the schedule that avoids its failure. */
#include "analysis/schedule/explain.h"

typedef RES_VECTOR(uint32_t) Numbers;

typedef struct {
    const ResTrial *trial;
    const ResRecord *record;
    ResEventNamer *history, other;
    Numbers moves;  /* that are shown in both schedules, as far as they happen there */
    Numbers extras; /* steps of the trial that are not in the history, and are shown */
} Projection;

static bool has(const Numbers *numbers, uint32_t number) {
    for (uint32_t i = 0; i < numbers->count; i++)
        if (numbers->items[i] == number)
            return true;
    return false;
}

static void add(Numbers *numbers, uint32_t number) {
    if (number != RES_NO_MOVE && !has(numbers, number))
        RES_PUSH(*numbers) = number;
}

static int ascending(const void *a, const void *b) {
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

static json_t *position_json(const ResRecord *record, uint32_t move) {
    return move == RES_NO_MOVE ? json_null()
                               : json_integer((json_int_t)res_record_move(record, move)->position);
}

static uint32_t move_of(const ResTrial *trial, const ResTrialAccess *access) {
    return trial->steps.items[access->step].move;
}

/* Dataflows */

static json_t *dataflow_json(Projection *projection, const ResTrialAccess *read) {
    const ResTrial *trial = projection->trial;
    const ResTouch *recorded = res_record_contested(trial->record, move_of(trial, read), false);
    const ResTrialAccess *source = res_trial_source(trial, read);
    uint32_t was = recorded ? recorded->writer : RES_NO_MOVE,
             is = source ? move_of(trial, source) : read->writer;
    bool is_new = source && is == RES_NO_MOVE;
    if (was == is && !is_new)
        return NULL;
    add(&projection->moves, move_of(trial, read));
    add(&projection->moves, was);
    add(&projection->moves, is);
    if (is_new)
        add(&projection->extras, source->step);
    return json_pack("{s:o, s:o, s:o, s:b}", "read",
                     position_json(trial->record, move_of(trial, read)), "failing_writer",
                     position_json(trial->record, was), "passing_writer",
                     position_json(trial->record, is), "passing_writer_is_new", is_new);
}

/* Other reads change too, but only as a result of these, or without bearing on the failure. */
static json_t *dataflows_json(Projection *projection) {
    const ResTrial *trial = projection->trial;
    const Numbers blamed = {g_memdup2(projection->moves.items, RES_BYTES(projection->moves)),
                            projection->moves.count, projection->moves.count};
    json_t *flows = json_array();
    bool has_failing_read = false;
    for (uint32_t i = 0; i < trial->accesses.count; i++) {
        const ResTrialAccess *read = &trial->accesses.items[i];
        if (read->writes || !read->differs || move_of(trial, read) == RES_NO_MOVE)
            continue;
        bool is_failing = trial->steps.items[read->step].thread == trial->record->failing;
        json_t *flow = has(&blamed, move_of(trial, read)) || (is_failing && !has_failing_read)
                           ? dataflow_json(projection, read)
                           : NULL;
        has_failing_read |= is_failing;
        if (flow)
            json_array_append_new(flows, flow);
    }
    g_free(blamed.items);
    return flows;
}

/* Events */

/* The locks that the two threads which change places hold and wait for. */
static void add_lock_moves(Projection *projection) {
    const ResRecord *record = projection->record;
    ResPair pair = projection->trial->plan.pair;
    ResBlockages blockages = {0};
    res_blockages_find(record, &blockages);
    for (uint32_t i = 0; i < blockages.count; i++) {
        uint32_t thread = res_record_move(record, blockages.items[i].waiting)->thread;
        if (thread == res_record_move(record, pair.earlier)->thread ||
            thread == res_record_move(record, pair.later)->thread) {
            add(&projection->moves, blockages.items[i].waiting);
            add(&projection->moves, blockages.items[i].taking);
        }
    }
    g_free(blockages.items);
}

static ResEvent event_of_step(const ResTrial *trial, uint32_t step) {
    ResEvent event = {.position = res_trial_position(trial, step), .kind = RES_EVENT_READ};
    uint32_t move = trial->steps.items[step].move;
    const ResRecordedMove *made = move == RES_NO_MOVE ? NULL : res_record_move(trial->record, move);
    if (made && made->sync) {
        event.kind =
            made->sync->role == RES_SYNC_READ_LOCK ? RES_EVENT_ACQUIRE_SHARED : RES_EVENT_ACQUIRE;
        event.range = res_range(res_sync_lock(made->sync, made->registers), 1);
    }
    for (uint32_t i = 0; i < trial->accesses.count; i++) {
        const ResTrialAccess *access = &trial->accesses.items[i];
        if (access->step != step)
            continue;
        if (access->writes)
            event.kind = event.range.end ? RES_EVENT_UPDATE : RES_EVENT_WRITE;
        event.range = access->range;
    }
    return event;
}

/* An event goes by its position in the history, and has none if it is new. */
static json_t *passing_json(Projection *projection) {
    const ResTrial *trial = projection->trial;
    json_t *events = json_array();
    for (uint32_t i = 0; i < projection->moves.count; i++) {
        if (projection->moves.items[i] >= trial->start)
            continue;
        json_t *event =
            res_move_json(projection->history, trial->record, projection->moves.items[i]);
        json_object_set_new(event, "grade", json_string(res_grade_name(RES_GUESSED)));
        json_array_append_new(events, event);
    }
    for (uint32_t step = 0; step < trial->steps.count; step++) {
        uint32_t move = trial->steps.items[step].move;
        if (!has(&projection->moves, move) && !has(&projection->extras, step))
            continue;
        const ResEvent made = event_of_step(trial, step);
        json_t *event = res_event_json(&projection->other, &made);
        g_autoptr(json_t) twin = res_move_json(projection->history, trial->record, move);
        json_object_set(event, "position",
                        move == RES_NO_MOVE ? twin : json_object_get(twin, "position"));
        json_array_append_new(events, event);
    }
    return events;
}

static json_t *victim_json(Projection *projection) {
    const ResTrial *trial = projection->trial;
    uint32_t victim = res_trial_next_victim(trial);
    if (victim == RES_NO_MOVE)
        return json_null();
    ResSuffix *suffix = projection->other.trail.suffix;
    json_t *place = res_step_json(
        &projection->other,
        res_suffix_step_from(suffix, trial->record->threads[victim]->lwp, res_suffix_end(suffix)));
    json_object_del(place, "position");
    return place;
}

json_t *res_projection_json(ResEventNamer *namer, const ResTrial *trial, const ResBug *bug) {
    if (!trial)
        return json_null();
    const ResRecord *record = trial->record;
    g_autoptr(ResSuffix) suffix = res_trial_suffix(trial);
    Projection projection = {.trial = trial, .record = record, .history = namer};
    res_event_namer_init(&projection.other, suffix, namer);

    const ResPair pair = trial->plan.pair;
    const uint32_t blamed[] = {pair.earlier, pair.later, bug->check, bug->use};
    for (size_t i = 0; i < G_N_ELEMENTS(blamed); i++)
        add(&projection.moves, blamed[i]);
    if (bug->kind == RES_BUG_DEADLOCK)
        add_lock_moves(&projection);
    json_t *flows = bug->kind == RES_BUG_DEADLOCK ? json_array() : dataflows_json(&projection);
    qsort(projection.moves.items, projection.moves.count, sizeof(uint32_t), ascending);
    json_t *failing = json_array();
    for (uint32_t i = 0; i < projection.moves.count; i++)
        json_array_append_new(failing, res_move_json(namer, record, projection.moves.items[i]));

    int held = record->threads[res_record_move(record, pair.earlier)->thread]->lwp;
    json_t *object =
        json_pack("{s:o, s:o, s:o, s:i, s:b, s:i, s:i, s:o}", "failing", failing, "passing",
                  passing_json(&projection), "dataflows", flows, "delayed_thread",
                  res_thread_number(record->trail.core, held), "delayed_throughout",
                  trial->plan.delay == RES_DELAY_LONG, "steps", (int)trial->steps.count,
                  "assumed_steps", (int)trial->assumed, "next_failure", victim_json(&projection));
    res_event_namer_deinit(&projection.other);
    g_free(projection.moves.items);
    g_free(projection.extras.items);
    return object;
}
