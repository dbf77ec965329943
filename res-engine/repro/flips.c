/* Concolic search: from a run to the inputs that change one of its decisions. */
#include "repro/hunt.h"
#include "repro/seeds.h"

/* What a task costs more: if a run has been that way, if its own run showed nothing new, if it
 * changes an address, if it takes Z3 to change a library function's mind, and if the code leads
 * from there only away from the failure. */
enum { SEEN_COST = 2, STALE_COST = 3, VALUE_COST = 1, RUNTIME_COST = 3, HOPELESS_COST = 64 };

/* With more decisions than this, a run is slower to change, and costs more. */
enum { SHORT_TRACE = 512 };

enum { MOST_VALUES = 48, MOST_FLIPS = 1 << 13, FIRST_SIZE = 64, GROWTH = 4 };

static void keep_trace(ResHunt *hunt, ResKeptTrace trace) {
    ResKeptTrace *oldest = &hunt->traces[RES_KEPT_TRACES - 1];
    g_clear_pointer(&oldest->shadow, res_shadow_free);
    g_clear_pointer(&oldest->scenario, res_scenario_unref);
    memmove(hunt->traces + 1, hunt->traces, (RES_KEPT_TRACES - 1) * sizeof trace);
    hunt->traces[0] = trace;
}

void res_hunt_drop_traces(ResHunt *hunt) {
    for (unsigned i = 0; i < RES_KEPT_TRACES; i++)
        keep_trace(hunt, (ResKeptTrace){0});
}

static void keep_trace_of(ResHunt *hunt, ResReplica *replica) {
    keep_trace(hunt, (ResKeptTrace){res_scenario_ref(replica->scenario),
                                    g_steal_pointer(&replica->shadow)});
}

static const ResShadow *find_trace(ResHunt *hunt, ResScenario *scenario) {
    for (unsigned i = 0; i < RES_KEPT_TRACES; i++) {
        ResKeptTrace trace = hunt->traces[i];
        if (trace.scenario != scenario)
            continue;
        memmove(hunt->traces + 1, hunt->traces, i * sizeof trace);
        hunt->traces[0] = trace;
        return trace.shadow;
    }
    g_autoptr(ResReplica) replica = res_hunt_start(hunt, scenario, true);
    res_replica_run(replica);
    g_array_unref(res_seeds_imitate(replica));
    keep_trace_of(hunt, replica);
    return hunt->traces[0].shadow;
}

void res_hunt_set_size(const ResHunt *hunt, ResScenario *scenario, uint32_t input, size_t size) {
    GBytes *old = res_scenario_content(scenario, hunt->stage->inputs, input).bytes;
    res_scenario_set(
        scenario, input,
        (ResContent){g_bytes_new_take(res_bytes_resize(old, size), size), RES_FROM_SEARCH});
}

ResScenario *res_hunt_apply(const ResHunt *hunt, const ResScenario *parent,
                            const ResFormula *formula, const GArray *changes) {
    ResScenario *scenario = res_scenario_new(parent);
    g_autoptr(GHashTable) copied = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < changes->len; i++) {
        ResAssignment change = g_array_index(changes, ResAssignment, i);
        ResInputPart part = res_formula_part(formula, change.symbol);
        size_t size =
            g_bytes_get_size(res_scenario_content(scenario, hunt->stage->inputs, part.input).bytes);

        if (part.offset == RES_OFFSET_LENGTH)
            size = change.value;
        if (g_hash_table_add(copied, GUINT_TO_POINTER(part.input)) ||
            part.offset == RES_OFFSET_LENGTH)
            res_hunt_set_size(hunt, scenario, part.input, size);
        /* Nothing else has these bytes yet. */
        if (part.offset < size)
            ((uint8_t *)g_bytes_get_data(scenario->contents.items[part.input].bytes,
                                         NULL))[part.offset] = (uint8_t)change.value;
    }
    return scenario;
}

static GArray *values_at(ResHunt *hunt, uint64_t site) {
    GArray *values = g_hash_table_lookup(hunt->values, GSIZE_TO_POINTER(site));
    if (!values)
        g_hash_table_insert(hunt->values, GSIZE_TO_POINTER(site),
                            values = g_array_new(false, false, sizeof(uint64_t)));
    return values;
}

static bool note_value(ResHunt *hunt, uint64_t site, uint64_t value) {
    GArray *values = values_at(hunt, site);
    for (guint i = 0; i < values->len; i++)
        if (g_array_index(values, uint64_t, i) == value)
            return false;
    if (values->len < MOST_VALUES)
        g_array_append_val(values, value);
    return values->len < MOST_VALUES;
}

/* To go one way twice as often as before counts as new. */
static uint64_t key_of(uint64_t site, uint32_t times) {
    return res_mix(site, res_magnitude(times));
}

static bool note_decisions(ResHunt *hunt, const ResShadow *shadow) {
    g_autoptr(GHashTable) times = g_hash_table_new(NULL, NULL);
    bool is_new = false;
    for (uint32_t i = 0; i < shadow->decisions.count; i++) {
        const ResDecision *decision = &shadow->decisions.items[i];
        uint64_t site = decision->taken_site;
        if (decision->kind == RES_DECISION_BRANCH)
            is_new |= g_hash_table_add(hunt->seen,
                                       GSIZE_TO_POINTER(key_of(site, res_count_up(times, site))));
        else if (decision->kind == RES_DECISION_VALUE)
            is_new |= note_value(hunt, site, res_node(&shadow->formula, decision->node)->value);
    }
    return is_new;
}

uint32_t res_hunt_flip_surcharge(const ResHunt *hunt, const ResTask *task) {
    return res_magnitude(res_count_of(hunt->tried, task->key)) +
           g_hash_table_contains(hunt->seen, GSIZE_TO_POINTER(task->key)) * SEEN_COST;
}

static void suggest(ResHunt *hunt, ResTask task, const ResNews *news, bool was_suggested) {
    task.surcharge = res_hunt_flip_surcharge(hunt, &task);
    if (news->is_best && task.distance < RES_UNREACHABLE)
        res_agenda_add(&hunt->agenda, RES_QUEUE_CLIMB, task);
    task.cost += !news->is_new * STALE_COST + (task.distance >= RES_UNREACHABLE) * HOPELESS_COST;
    if (!was_suggested)
        res_agenda_add(&hunt->agenda, RES_QUEUE_EXPLORE, task);
}

void res_hunt_suggest_flips(ResHunt *hunt, ResReplica *replica, ResNews *news) {
    const ResShadow *shadow = replica->shadow;
    if (news->is_best) {
        g_autoptr(GArray) changes = res_seeds_imitate(replica);
        g_autoptr(ResScenario) imitation =
            res_hunt_apply(hunt, replica->scenario, &shadow->formula, changes);
        res_agenda_add(&hunt->agenda, RES_QUEUE_CLIMB, (ResTask){.scenario = imitation});
    }
    for (ResSteering manner = 0;
         news->is_best && shadow->decisions.count &&
         manner <= (hunt->has_suffix ? RES_STEER_ALONG_SUFFIX : RES_STEER_TO_NEW);
         manner++) {
        uint64_t key = key_of(res_mix(news->nearness, manner + 1), shadow->decisions.count);
        suggest(hunt,
                (ResTask){RES_TASK_STEER, replica->scenario, manner, manner, key,
                          .run = replica->number},
                news, true);
    }
    news->is_new |= note_decisions(hunt, shadow);
    g_autoptr(GHashTable) times = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) repeats = g_hash_table_new(NULL, NULL);
    uint32_t first = news->task->kind == RES_TASK_FLIP ? news->task->index + 1 : 0;
    for (uint32_t i = 0; i < MIN(shadow->decisions.count, first + MOST_FLIPS); i++) {
        const ResDecision *decision = &shadow->decisions.items[i];
        uint64_t key = decision->kind == RES_DECISION_BRANCH
                           ? key_of(decision->site, res_count_of(times, decision->site) + 1)
                           : res_mix(decision->site, decision->kind);
        res_count_up(times, decision->taken_site);
        uint32_t cost = res_magnitude(shadow->decisions.count / SHORT_TRACE) +
                        res_magnitude(res_count_up(repeats, key) - 1) +
                        (decision->kind == RES_DECISION_VALUE) * VALUE_COST +
                        (decision->is_in_runtime &&
                         res_node(&shadow->formula, decision->node)->symbol == RES_MANY_SYMBOLS) *
                            RUNTIME_COST;
        /* The run that this one came from has suggested the earlier ones. */
        suggest(hunt,
                (ResTask){RES_TASK_FLIP, replica->scenario, i, .key = key, .cost = cost,
                          .distance = decision->distance, .run = replica->number},
                news, i < first);
    }
    keep_trace_of(hunt, replica);
}

void res_hunt_suggest_sizes(ResHunt *hunt, const ResReplica *replica, const ResNews *news) {
    for (uint32_t i = 0; i < replica->uses.count; i++) {
        const ResInputUse *use = &replica->uses.items[i];
        if (!use->wants_more || !(news->is_new || news->task->kind == RES_TASK_RESIZE))
            continue;
        size_t size = g_bytes_get_size(
            res_scenario_content(replica->scenario, hunt->stage->inputs, use->input).bytes);
        const size_t sizes[] = {MAX(size * GROWTH, FIRST_SIZE), size / 2};
        for (unsigned way = 0; way < G_N_ELEMENTS(sizes); way++)
            if (sizes[way] && sizes[way] <= RES_LONGEST_INPUT)
                suggest(hunt,
                        (ResTask){RES_TASK_RESIZE, replica->scenario, use->input,
                                  (uint32_t)sizes[way],
                                  key_of(use->input + 1, (uint32_t)sizes[way]),
                                  .cost = way * SEEN_COST + res_magnitude(size / FIRST_SIZE),
                                  .distance = RES_UNREACHABLE / 2, .run = replica->number},
                        news, false);
    }
}

void res_hunt_resize(ResHunt *hunt, const ResTask *task) {
    res_count_up(hunt->tried, task->key);
    g_autoptr(ResScenario) scenario = res_scenario_new(task->scenario);
    res_hunt_set_size(hunt, scenario, task->index, task->value);
    res_hunt_try(hunt, scenario, true, task);
}

static GArray *solve_for_new_value(ResHunt *hunt, const ResTask *task, ResFlip flip,
                                   uint64_t site) {
    const GArray *values = values_at(hunt, site);
    if (values->len >= MOST_VALUES)
        return NULL;
    flip.avoided = (const uint64_t *)values->data;
    flip.avoided_count = values->len;
    GArray *changes = res_flip_solve(hunt->finder, &flip);
    /* There may be more, unless the run has already had its turn. */
    if (changes && task->value < MOST_VALUES) {
        ResTask again = *task;
        again.value++;
        res_agenda_add(&hunt->agenda, RES_QUEUE_EXPLORE, again);
    }
    return changes;
}

void res_hunt_flip(ResHunt *hunt, const ResTask *task) {
    uint64_t hash =
        res_mix(res_mix(res_scenario_hash(task->scenario), task->index + 2), task->value);
    if (!g_hash_table_add(hunt->done, GSIZE_TO_POINTER(hash)))
        return;
    res_count_up(hunt->tried, task->key);
    const ResShadow *shadow = find_trace(hunt, task->scenario);
    if (task->index >= shadow->decisions.count)
        return;
    const ResDecision *decision = &shadow->decisions.items[task->index];
    ResFlip flip = {&shadow->formula,
                    shadow->decisions.items,
                    task->index,
                    decision->node,
                    &res_node(&shadow->formula, decision->node)->value,
                    1,
                    false};
    g_autoptr(GArray) changes = decision->kind == RES_DECISION_VALUE
                                    ? solve_for_new_value(hunt, task, flip, decision->site)
                                    : NULL;
    if (!changes && !task->value)
        changes = res_flip_solve(hunt->finder, &flip);
    /* The path so far may be stricter than it need be, as where it fixed an address. */
    if (!changes && decision->kind != RES_DECISION_VALUE && !task->surcharge) {
        flip.count = 0;
        changes = res_flip_solve(hunt->finder, &flip);
    }
    if (!changes)
        return;
    g_autoptr(ResScenario) scenario =
        res_hunt_apply(hunt, task->scenario, &shadow->formula, changes);
    res_hunt_try(hunt, scenario, true, flip.count == task->index ? task : &(ResTask){0});
}
