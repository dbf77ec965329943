/* Concolic search: from a run to the inputs that change one of its decisions. */
#include "repro/hunt.h"
#include "repro/seeds.h"

/* What a task costs more: if a run has been that way, if its own run showed nothing new, if it
 * changes an address, if it takes Z3 to change a library function's mind, and if the code leads
 * from there only away from the failure. */
enum { SEEN_COST = 2, STALE_COST = 3, VALUE_COST = 1, RUNTIME_COST = 3, HOPELESS_COST = 64 };

/* With more decisions than this, a run is slower to change, and costs more. */
enum { SHORT_TRACE = 512 };

/* So many of the first tries at a new way may ignore the path that led there. */
enum { TRIES_ALONE = 4 };

enum { MOST_VALUES = 48, MOST_FLIPS = 1 << 13, FIRST_SIZE = 64, GROWTH = 4 };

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
    for (uint32_t i = 0; i < shadow->numbers.count; i++) {
        const ResNumberComparison *comparison = &shadow->numbers.items[i];
        if (res_node(&shadow->formula, comparison->node)->value ==
            res_node(&shadow->formula, comparison->other)->value)
            is_new |= g_hash_table_add(hunt->seen, GSIZE_TO_POINTER(comparison->key));
    }
    return is_new;
}

uint32_t res_hunt_flip_surcharge(const ResHunt *hunt, const ResTask *task) {
    return res_magnitude(res_count_of(hunt->tried, task->key)) +
           g_hash_table_contains(hunt->seen, GSIZE_TO_POINTER(task->key)) * SEEN_COST;
}

static void suggest(ResHunt *hunt, ResTask task, const ResNews *news, bool was_suggested) {
    task.duration = news->trace_duration;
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
    uint32_t bulk = 2 * res_magnitude(shadow->decisions.count / SHORT_TRACE);
    uint32_t first = news->task->kind == RES_TASK_FLIP ? news->task->index + 1 : 0;
    for (uint32_t i = 0; i < MIN(shadow->decisions.count, first + MOST_FLIPS); i++) {
        const ResDecision *decision = &shadow->decisions.items[i];
        uint64_t key = decision->kind == RES_DECISION_BRANCH
                           ? key_of(decision->site, res_count_of(times, decision->site) + 1)
                           : res_mix(decision->site, decision->kind);
        res_count_up(times, decision->taken_site);
        uint32_t cost = bulk + res_magnitude(res_count_up(repeats, key) - 1) +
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
    bool matters = news->is_best || news->is_notable || news->task->kind == RES_TASK_TRACE;
    if (shadow->words.count + shadow->numbers.count && news->is_new)
        res_agenda_add(&hunt->agenda, RES_QUEUE_SUBSTITUTE,
                       (ResTask){RES_TASK_SUBSTITUTE, replica->scenario,
                                 .value = news->is_best || news->is_notable,
                                 .cost = bulk + !matters, .duration = news->trace_duration,
                                 .distance = news->nearness, .run = replica->number});
    res_hunt_keep_trace(hunt, replica->scenario, g_steal_pointer(&replica->shadow));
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
        res_agenda_add(&hunt->agenda, task->is_thorough ? RES_QUEUE_SOLVE : RES_QUEUE_EXPLORE,
                       again);
    }
    return changes;
}

/* A flip that ignored the path may have broken an earlier check, such as a checksum.  This finds
 * the first branch at which @child has left the @ways that its parent took, and flips that back. */
static void repair(ResHunt *hunt, ResScenario *child, GHashTable *ways) {
    const ResShadow *shadow = res_hunt_keep_trace(hunt, child, res_hunt_take_trace(hunt, child));
    for (uint32_t i = 0; i < shadow->decisions.count; i++) {
        const ResDecision *decision = &shadow->decisions.items[i];
        if (decision->kind == RES_DECISION_BRANCH && !decision->is_in_runtime &&
            g_hash_table_contains(ways, GSIZE_TO_POINTER(decision->site)) &&
            !g_hash_table_contains(ways, GSIZE_TO_POINTER(decision->taken_site))) {
            res_hunt_flip(hunt, &(ResTask){RES_TASK_FLIP, child, i, .is_repair = true});
            return;
        }
    }
}

/* The path so far may be stricter than it need be, as where it fixed an address. */
static void flip_alone(ResHunt *hunt, const ResTask *task, ResFlip flip) {
    flip.count = 0;
    g_autoptr(GArray) changes = res_flip_solve(hunt->finder, &flip);
    if (!changes)
        return;
    g_autoptr(GHashTable) ways = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < task->index; i++)
        g_hash_table_add(ways, GSIZE_TO_POINTER(flip.before[i].taken_site));
    bool repairs = !flip.before[task->index].is_in_runtime && !task->is_repair;
    g_autoptr(ResScenario) scenario = res_hunt_apply(hunt, task->scenario, flip.formula, changes);
    res_hunt_try(hunt, scenario, true, &(ResTask){0});
    if (repairs && !res_hunt_is_over(hunt))
        repair(hunt, scenario, ways);
}

void res_hunt_flip(ResHunt *hunt, const ResTask *task) {
    uint64_t hash = res_mix(res_mix(res_scenario_hash(task->scenario), task->index + 2),
                            2 * task->value + task->is_thorough);
    if (!g_hash_table_add(hunt->done, GSIZE_TO_POINTER(hash)))
        return;
    uint32_t tries = res_count_up(hunt->tried, task->key);
    const ResShadow *shadow =
        res_hunt_keep_trace(hunt, task->scenario, res_hunt_take_trace(hunt, task->scenario));
    if (task->index >= shadow->decisions.count)
        return;
    const ResDecision *decision = &shadow->decisions.items[task->index];
    const ResFormulaNode *node = res_node(&shadow->formula, decision->node);
    ResFlip flip = {&shadow->formula,
                    shadow->decisions.items,
                    task->index,
                    decision->node,
                    &node->value,
                    1,
                    .is_quick = !task->is_thorough &&
                                (decision->is_in_runtime || node->symbol != RES_MANY_SYMBOLS)};
    g_autoptr(GArray) changes = decision->kind == RES_DECISION_VALUE
                                    ? solve_for_new_value(hunt, task, flip, decision->site)
                                    : NULL;
    if (!changes && !task->value)
        changes = res_flip_solve(hunt->finder, &flip);
    if (changes) {
        g_autoptr(ResScenario) scenario =
            res_hunt_apply(hunt, task->scenario, &shadow->formula, changes);
        res_hunt_try(hunt, scenario, true, task->is_repair ? &(ResTask){0} : task);
        return;
    }
    if (flip.is_quick) {
        ResTask thorough = *task;
        thorough.is_thorough = true;
        res_agenda_add(&hunt->agenda, RES_QUEUE_SOLVE, thorough);
    }
    if (decision->kind != RES_DECISION_VALUE && tries <= TRIES_ALONE &&
        !g_hash_table_contains(hunt->seen, GSIZE_TO_POINTER(task->key)))
        flip_alone(hunt, task, flip);
}
