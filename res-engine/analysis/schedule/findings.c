#include "analysis/schedule/explain.h"
#include "analysis/schedule/schedule.h"
#include "reorder/races.h"

static json_t *passes_json(const ResSchedule *schedule) {
    static const char *const names[RES_TALLY_COUNT] = {
        [RES_TALLY_FORWARD_BYTES] = "forward_bytes",
        [RES_TALLY_ROUNDS] = "rounds",
        [RES_TALLY_IDLE_THREADS] = "idle_threads",
        [RES_TALLY_PREEMPTION_BOUND] = "preemption_bound",
        [RES_TALLY_PREEMPTIONS] = "preemptions",
        [RES_TALLY_SWITCHES_FOUND] = "switches_found",
        [RES_TALLY_SWITCHES] = "switches"};
    json_t *passes =
        json_pack("{s:I}", "contested_bytes", (json_int_t)res_ranges_size(&schedule->contested));
    for (ResTally tally = 0; tally < RES_TALLY_COUNT; tally++)
        json_object_set_new(passes, names[tally],
                            json_integer((json_int_t)schedule->tallies[tally]));
    return passes;
}

/* Memory counts as contested on a suspicion, so much of it turns out to have no conflict. */
static void find_conflicted(const ResRecord *record, ResRanges *conflicted) {
    const ResSchedule *schedule = record->schedule;
    for (uint32_t i = 0; i < schedule->unseen->len; i++)
        res_ranges_add(conflicted, g_array_index(schedule->unseen, ResUnseenWrite, i).range);
    for (uint32_t i = 0; i < schedule->orderings->len; i++) {
        const ResOrdering *ordering = &g_array_index(schedule->orderings, ResOrdering, i);
        const ResEvent *later = res_schedule_event(schedule, ordering->later);
        if (res_event_is_access(later->kind))
            res_ranges_add(conflicted, later->range);
    }
}

/* Oldest first, so that each is named after those that it follows. */
static json_t *events_json(ResEventNamer *namer, const ResRecord *record) {
    const ResSchedule *schedule = record->schedule;
    uint32_t count = schedule->events->len;
    json_t *events = json_array();
    g_auto(ResRanges) conflicted = {0};
    find_conflicted(record, &conflicted);
    for (uint32_t i = count; i-- > 0;) {
        const ResEvent *event = res_schedule_event(schedule, i);
        json_t *object = res_event_json(namer, event);
        bool matters =
            !res_event_is_access(event->kind) || res_ranges_overlap(&conflicted, event->range);
        json_object_update_new(object, json_pack("{s:b, s:b, s:[]}", "matters", matters, "ordered",
                                                 event->position <= schedule->horizon, "after"));
        json_array_append_new(events, object);
    }
    for (uint32_t i = 0; i < schedule->orderings->len; i++) {
        const ResOrdering *ordering = &g_array_index(schedule->orderings, ResOrdering, i);
        json_array_append_new(
            json_object_get(json_array_get(events, count - 1 - ordering->later), "after"),
            json_pack("{s:i, s:b}", "event", (int)(count - 1 - ordering->earlier), "forced",
                      ordering->forced));
    }
    return events;
}

static json_t *unseen_json(ResEventNamer *namer, const GArray *unseen) {
    json_t *writes = json_array();
    for (uint32_t i = 0; i < unseen->len; i++) {
        const ResUnseenWrite *write = &g_array_index(unseen, ResUnseenWrite, i);
        json_array_append_new(writes,
                              json_pack("{s:I, s:o, s:o}", "position", (json_int_t)write->position,
                                        "address", res_json_hex(write->range.start), "name",
                                        res_memory_json(namer, write->position, write->range)));
    }
    return writes;
}

/* The same two instructions are the same race, in either order. */
static char *race_key(const ResRecord *record, ResPair pair) {
    uint64_t a = res_record_move(record, pair.earlier)->pc,
             b = res_record_move(record, pair.later)->pc;
    return g_strdup_printf("%" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT, MIN(a, b), MAX(a, b));
}

static void add_blamed(GHashTable *seen, const ResRecord *record, ResPair pair) {
    if (pair.earlier != RES_NO_MOVE && pair.later != RES_NO_MOVE)
        g_hash_table_add(seen, race_key(record, pair));
}

static const char *const race_classes[] = {[RES_RACE_BREAKS] = "breaks",
                                           [RES_RACE_CHANGES] = "changes",
                                           [RES_RACE_SINGLE_ORDER] = "single-order",
                                           [RES_RACE_HARMLESS] = "harmless",
                                           [RES_RACE_NOT_RUN] = "not-run"};

/* The worst first. */
static json_t *races_json(const ResReport *report, ResEventNamer *namer, ResRecord *record,
                          const ResBug *bug) {
    const GArray *orderings = record->schedule->orderings;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    add_blamed(seen, record, (ResPair){bug->check, bug->remote});
    add_blamed(seen, record, (ResPair){bug->remote, bug->use});
    json_t *races = json_array();
    size_t ends[G_N_ELEMENTS(race_classes)] = {0};
    for (uint32_t i = 0; i < orderings->len && !res_report_interrupted(report); i++) {
        ResPair pair;
        if (!res_ordering_pair(record, &g_array_index(orderings, ResOrdering, i), &pair) ||
            !res_pair_races(record, pair) || !g_hash_table_add(seen, race_key(record, pair)))
            continue;
        ResRaceVerdict verdict = res_race_classify(record, pair);
        json_array_insert_new(
            races, ends[verdict.class],
            json_pack("{s:o, s:o, s:s, s:i}", "earlier", res_move_json(namer, record, pair.earlier),
                      "later", res_move_json(namer, record, pair.later), "verdict",
                      race_classes[verdict.class], "orders", (int)verdict.orders));
        for (size_t class = verdict.class; class < G_N_ELEMENTS(ends); class ++)
            ends[class]++;
    }
    return races;
}

static void *fail(GError **error, const char *message) {
    g_set_error_literal(error, RES_ERROR, RES_ERROR_HISTORY, message);
    return NULL;
}

static const char NO_SCHEDULE[] = "There is no schedule: the process never had a second thread";

json_t *res_schedule_findings(const ResReport *report, ResSuffix *suffix, GError **error) {
    const ResSchedule *schedule = res_suffix_schedule(suffix);
    if (!schedule)
        return fail(error, NO_SCHEDULE);
    g_auto(ResRecord) record;
    res_record_init(&record, suffix);
    g_auto(ResAvoidance) avoidance;
    res_avoidance_init(&avoidance, &record, report->interrupted);
    const ResBug bug = res_bug_diagnose(&record, &avoidance);
    g_auto(ResEventNamer) namer;
    res_event_namer_init(&namer, suffix, NULL);
    g_autoptr(json_t) findings =
        json_pack("{s:o}", "diagnosis", res_diagnosis_json(&namer, &record, &bug));
    json_object_set_new(findings, "projection", res_projection_json(&namer, avoidance.trial, &bug));
    json_object_set_new(findings, "pairs_tried", json_integer(avoidance.tried));
    json_object_set_new(findings, "races", races_json(report, &namer, &record, &bug));
    json_object_set_new(findings, "waits", res_waits_json(&namer, &record));
    json_object_set_new(findings, "events", events_json(&namer, &record));
    json_object_set_new(findings, "horizon", json_integer((json_int_t)schedule->horizon));
    json_object_set_new(findings, "unseen_writes", unseen_json(&namer, schedule->unseen));
    json_object_set_new(findings, "passes", passes_json(schedule));
    return res_report_interrupted(report) ? fail(error, "Interrupted") : g_steal_pointer(&findings);
}

ResSuffix *res_schedule_other(const ResReport *report, ResSuffix *history, GError **error) {
    if (!res_suffix_schedule(history))
        return fail(error, NO_SCHEDULE);
    g_auto(ResRecord) record;
    res_record_init(&record, history);
    g_auto(ResAvoidance) avoidance;
    res_avoidance_init(&avoidance, &record, report->interrupted);
    if (res_report_interrupted(report))
        return fail(error, "Interrupted");
    if (!avoidance.trial)
        return fail(error, "No schedule was found that avoids the failure; res-synth -steps N "
                           "gives more history to look in");
    return res_trial_suffix(avoidance.trial);
}
