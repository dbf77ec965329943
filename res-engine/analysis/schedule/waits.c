/* What each thread waits for, and who could have ended the wait. */
#include "analysis/schedule/explain.h"
#include "analysis/schedule/words.h"
#include "models/futex.h"

static json_t *graded_step_json(ResEventNamer *namer, ResPosition position, ResGrade best) {
    if (!position)
        return json_null();
    json_t *step = res_step_json(namer, position);
    ResGrade grade = MAX(best, res_trail_arrival_grade(&namer->trail, position));
    json_object_set_new(step, "grade", json_string(res_grade_name(grade)));
    return step;
}

static json_t *taking_json(ResEventNamer *namer, const ResWait *wait, ResGrade best) {
    if (!wait->guessed_taking)
        return graded_step_json(namer, wait->taken_at, best);
    json_t *place = res_code_place_json(namer, wait->guessed_taking,
                                        res_core_thread(namer->trail.core, (size_t)wait->holder));
    json_object_set_new(place, "grade", json_string(res_grade_name(RES_GUESSED)));
    return place;
}

/* The call for threads that @thread is still inside, if its history goes back to that. */
static const ResRecordedMove *unfinished_call(const ResRecord *record, const ResThread *thread) {
    for (uint32_t i = record->moves.count; i-- > 0;) {
        const ResRecordedMove *move = res_record_move(record, i);
        if (move->is_unfinished && record->threads[move->thread] == thread)
            return move;
    }
    return NULL;
}

/* The newest post or signal for @object, or 0. */
static ResPosition last_notification(const ResSchedule *schedule, uint64_t object) {
    for (uint32_t i = 0; i < schedule->events->len; i++) {
        const ResEvent *event = res_schedule_event(schedule, i);
        if (event->kind == RES_EVENT_NOTIFY && event->range.start == object)
            return event->call;
    }
    return 0;
}

static const char *kind_of(const ResWait *wait, const ResSyncModel *sync) {
    static const char *const kinds[] = {[RES_WAIT_NONE] = "futex",
                                        [RES_WAIT_MUTEX] = "mutex",
                                        [RES_WAIT_RWLOCK] = "rwlock",
                                        [RES_WAIT_JOIN] = "join",
                                        [RES_WAIT_CONDITION] = "condition"};
    if (wait->kind != RES_WAIT_NONE || !sync)
        return kinds[wait->kind];
    switch (sync->role) {
    case RES_SYNC_TAKE: return "semaphore";
    case RES_SYNC_BARRIER: return "barrier";
    case RES_SYNC_WAIT: return "condition";
    default: return kinds[wait->kind];
    }
}

/* 0 if it is not known. */
static uint64_t object_of(const ResRecord *record, const ResThread *thread, const ResWait *wait) {
    const ResRecordedMove *call = unfinished_call(record, thread);
    if (res_wait_is_for_lock(wait))
        return wait->object;
    return wait->kind != RES_WAIT_JOIN && call && res_bits_is_exact(call->registers[RES_RDI])
               ? call->registers[RES_RDI].value
               : 0;
}

static json_t *number_json(int number) {
    return number ? json_integer(number) : json_null();
}

json_t *res_wait_json(ResEventNamer *namer, const ResRecord *record, int index) {
    const ResWait *wait = res_wait_of(record->waits, index);
    const ResThread *thread = res_core_thread(record->trail.core, (size_t)index);
    const ResRecordedMove *call = unfinished_call(record, thread);
    json_t *place = res_thread_place_json(namer, thread);
    const ResSyncModel *sync = call ? call->sync : res_sync_model(res_json_text(place, "inside"));
    uint64_t object = object_of(record, thread, wait);
    /* Only the owner of a condition variable is guessed, and only where it closes a cycle. */
    bool shows_holder =
        wait->kind != RES_WAIT_CONDITION || res_waits_cycle_length(record->waits, index);
    ResGrade grade = shows_holder ? MAX(wait->grade, RES_LIKELY) : RES_LIKELY;
    return json_pack(
        "{s:i, s:s, s:o, s:o, s:o, s:o, s:s, s:o, s:o}", "thread", index + 1, "kind",
        kind_of(wait, sync), "lock", object ? res_object_json(namer, thread, object) : json_null(),
        "waits_at", place, "holder", number_json(shows_holder ? wait->holder + 1 : 0),
        "exited_holder", number_json(wait->gone_owner), "grade", res_grade_name(grade), "taken_at",
        taking_json(namer, wait, grade), "notified_at",
        graded_step_json(namer, object ? last_notification(record->schedule, object) : 0, grade));
}

/* In a crash, most of the threads that wait for no lock or thread are merely idle. */
json_t *res_waits_json(ResEventNamer *namer, const ResRecord *record) {
    json_t *waits = json_array();
    for (int i = 0; i < (int)record->waits->len; i++)
        if (res_wait_is_for_lock(res_wait_of(record->waits, i)))
            json_array_append_new(waits, res_wait_json(namer, record, i));
    for (int i = 0; i < (int)record->waits->len; i++) {
        const ResWait *wait = res_wait_of(record->waits, i);
        const ResCore *core = record->trail.core;
        ResFutexWait futex;
        if (wait->kind == RES_WAIT_JOIN ||
            (!res_wait_is_for_lock(wait) && record->failing == RES_NO_MOVE &&
             res_futex_wait_read(core, res_core_thread(core, (size_t)i), &futex)))
            json_array_append_new(waits, res_wait_json(namer, record, i));
    }
    return waits;
}
