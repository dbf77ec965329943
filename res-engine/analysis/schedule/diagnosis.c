/* The kind of bug, with the accesses or the waits that make it. */
#include "analysis/schedule/explain.h"

static json_t *taking_json(ResEventNamer *namer, const ResWait *wait) {
    if (!wait->taken_at)
        return json_null();
    json_t *taken = res_step_json(namer, wait->taken_at);
    ResGrade grade = MAX(wait->grade, res_position_grade(namer->trail.suffix, wait->taken_at));
    json_object_set_new(taken, "grade", json_string(res_grade_name(grade)));
    return taken;
}

static json_t *wait_json(ResEventNamer *namer, const ResRecord *record, int index) {
    static const char *const kinds[] = {[RES_WAIT_MUTEX] = "mutex",
                                        [RES_WAIT_RWLOCK] = "rwlock",
                                        [RES_WAIT_JOIN] = "join",
                                        [RES_WAIT_CONDITION] = "condition"};
    const ResWait *wait = res_wait_of(record->waits, index);
    const ResThread *thread = res_core_thread(record->trail.core, (size_t)index);
    return json_pack("{s:i, s:s, s:o, s:o, s:o, s:s, s:o}", "thread", index + 1, "kind",
                     kinds[wait->kind], "lock",
                     res_wait_is_for_lock(wait) ? res_object_json(namer, thread, wait->object)
                                                : json_null(),
                     "waits_at", res_thread_place_json(namer, thread), "holder",
                     wait->holder == RES_NO_THREAD ? json_null() : json_integer(wait->holder + 1),
                     "grade", res_grade_name(wait->grade), "taken_at", taking_json(namer, wait));
}

json_t *res_waits_json(ResEventNamer *namer, const ResRecord *record) {
    json_t *waits = json_array();
    for (int i = 0; i < (int)record->waits->len; i++) {
        const ResWait *wait = res_wait_of(record->waits, i);
        if (res_wait_is_for_lock(wait) || wait->kind == RES_WAIT_JOIN)
            json_array_append_new(waits, wait_json(namer, record, i));
    }
    return waits;
}

static json_t *deadlock_json(ResEventNamer *namer, const ResRecord *record) {
    int thread = record->deadlocked;
    json_t *cycle = json_array();
    ResGrade grade = RES_LIKELY;
    for (unsigned left = res_waits_cycle_length(record->waits, thread); left > 0; left--) {
        json_array_append_new(cycle, wait_json(namer, record, thread));
        grade = MAX(grade, res_wait_of(record->waits, thread)->grade);
        thread = res_wait_of(record->waits, thread)->holder;
    }
    return json_pack("{s:s, s:s, s:o}", "kind", "deadlock", "grade", res_grade_name(grade), "cycle",
                     cycle);
}

json_t *res_diagnosis_json(ResEventNamer *namer, const ResRecord *record, const ResBug *bug) {
    static const char *const names[] = {[RES_BUG_DATA_RACE] = "data race",
                                        [RES_BUG_ATOMICITY] = "atomicity violation",
                                        [RES_BUG_ORDER] = "order violation"};
    if (bug->kind == RES_BUG_NONE)
        return json_null();
    if (bug->kind == RES_BUG_DEADLOCK)
        return deadlock_json(namer, record);
    const uint32_t moves[] = {bug->check, MIN(bug->remote, bug->use), MAX(bug->remote, bug->use)};
    json_t *accesses = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(moves); i++)
        if (moves[i] != RES_NO_MOVE)
            json_array_append_new(accesses, res_move_json(namer, record, moves[i]));
    return json_pack("{s:s, s:s, s:b, s:b, s:o}", "kind", names[bug->kind], "grade",
                     res_grade_name(bug->grade), "data_race", bug->is_race, "unseen_writer",
                     bug->check != RES_NO_MOVE && bug->remote == RES_NO_MOVE, "accesses", accesses);
}
