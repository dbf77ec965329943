/* The kind of bug, with the accesses or the waits that make it. */
#include "analysis/schedule/explain.h"
#include "reorder/stale.h"

static json_t *deadlock_json(ResEventNamer *namer, const ResRecord *record) {
    int thread = record->deadlocked;
    json_t *cycle = json_array();
    ResGrade grade = RES_LIKELY;
    for (unsigned left = res_waits_cycle_length(record->waits, thread); left > 0; left--) {
        json_array_append_new(cycle, res_wait_json(namer, record, thread));
        grade = MAX(grade, res_wait_of(record->waits, thread)->grade);
        thread = res_wait_of(record->waits, thread)->holder;
    }
    return json_pack("{s:s, s:s, s:o}", "kind", "deadlock", "grade", res_grade_name(grade), "cycle",
                     cycle);
}

static json_t *stale_json(ResEventNamer *namer, const ResStaleUse *stale) {
    const ResEvent use = {.position = stale->used_at,
                          .range = stale->used,
                          .kind = stale->writes ? RES_EVENT_WRITE : RES_EVENT_READ};
    return json_pack("{s:s, s:s, s:b, s:b, s:[o, o]}", "kind", "order violation", "grade",
                     res_grade_name(RES_GUESSED), "data_race", false, "unseen_writer", false,
                     "accesses", res_free_json(namer, stale->freed_at, stale->block),
                     stale->used.end ? res_event_json(namer, &use)
                                     : res_free_json(namer, stale->used_at, stale->block));
}

json_t *res_diagnosis_json(ResEventNamer *namer, const ResRecord *record, const ResBug *bug) {
    static const char *const names[] = {[RES_BUG_DATA_RACE] = "data race",
                                        [RES_BUG_ATOMICITY] = "atomicity violation",
                                        [RES_BUG_ORDER] = "order violation"};
    /* That the pointer is cleared or replaced goes with a free, but does no harm by itself. */
    ResStaleUse stale;
    if (bug->kind != RES_BUG_ATOMICITY && res_stale_use_find(record, &stale))
        return stale_json(namer, &stale);
    if (bug->kind == RES_BUG_NONE)
        return json_null();
    if (bug->kind == RES_BUG_HANG)
        return json_pack("{s:s, s:s}", "kind", "hang", "grade", res_grade_name(bug->grade));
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
