/* The search's loop, and how it judges a run. */
#include "repro/hunt.h"

#include "corefile/text.h"
#include "schedule/synthesis.h"

/* The backward search gets this share of the time, within these limits. */
static const double SUFFIX_SHARE = 0.1, SUFFIX_SECONDS = 5;
enum { SUFFIX_STEPS = 20000 };

/* For this last share of the time, files outside the folder are inputs like any other. */
static const double INSIDE_SHARE = 0.3;

/* A suffix is worth following branch by branch if it is this long, or begins with main. */
enum { FOLLOWED_STEPS = 1000 };

/* The search for a suffix waits this long, in microseconds: most searches are over by then. */
enum { SUFFIX_DELAY = 500000 };

/* A brisk run stops at every point, which only pays while it is short. */
enum { MOST_BRISK_CHANCES = 1 << 13 };

/* Until the inputs lead to the failure's code, schedules get this many times less time. */
enum { EARLY_ORDERS = 4 };

/* What a schedule costs more if a run with other inputs has come closer. */
enum { OUTDONE_COST = 6 };

enum { MOST_RESTARTS = 16, MOST_OBSTACLES = 5, URGENT_EFFORT = 2, MOST_EFFORT = 8 };

ResReplica *res_hunt_start(ResHunt *hunt, ResScenario *scenario, bool follows_inputs) {
    return res_replica_fork(scenario->strings != RES_STRINGS_FIXED ? hunt->at_entry
                                                                   : hunt->at_choice,
                            scenario, follows_inputs);
}

static void add_obstacle(ResHunt *hunt, char *sentence) {
    GPtrArray *obstacles = hunt->result->obstacles;
    if (obstacles->len < MOST_OBSTACLES &&
        !g_ptr_array_find_with_equal_func(obstacles, sentence, g_str_equal, NULL))
        g_ptr_array_add(obstacles, sentence);
    else
        g_free(sentence);
}

static void note_ending(ResHunt *hunt, ResReplica *replica) {
    ResReproduction *result = hunt->result;
    if (!result->first_ending) {
        result->first_ending = res_replica_describe_ending(replica);
        result->was_blocked = replica->ending == RES_ENDING_TROUBLE;
    }
    if (replica->ending == RES_ENDING_TROUBLE)
        add_obstacle(hunt, res_replica_describe_ending(replica));
    if (!result->nearest_ending || replica->nearness[0] < result->nearness) {
        result->nearest = replica->nearest;
        result->nearness = replica->nearness[0];
        g_free(result->nearest_ending);
        result->nearest_ending = res_replica_describe_ending(replica);
        g_autofree char *name =
            replica->missed && replica->exit_status ? res_escape(replica->missed) : NULL;
        if (name)
            add_obstacle(hunt, g_strdup_printf("it could not open %s on this machine", name));
    }
}

void res_hunt_run(ResHunt *hunt, ResReplica *replica) {
    res_replica_run(replica);
    if (hunt->stage->must_restart)
        return;
    note_ending(hunt, replica);
    if (res_replica_fails_alike(replica, NULL))
        res_hunt_keep(hunt, replica);
}

/* Says whether @replica is the closest yet, or as close as that. */
static int compare_with_best(ResHunt *hunt, ResReplica *replica, ResCloseness *closeness) {
    const ResCloseness *best = &hunt->best;
    for (unsigned goal = 0; goal < MIN(hunt->stage->crash->stacks.count, RES_MOST_GOALS); goal++)
        closeness->nearness += replica->nearness[goal];
    if (closeness->nearness != best->nearness)
        return closeness->nearness < best->nearness ? -1 : 1;
    if (closeness->suffix_missed != best->suffix_missed)
        return closeness->suffix_missed < best->suffix_missed ? -1 : 1;
    if (closeness->globals != best->globals)
        return closeness->globals < best->globals ? -1 : 1;
    closeness->difference = res_replica_difference(replica);
    return (closeness->difference > best->difference) - (closeness->difference < best->difference);
}

/* Whether it makes many runs, of which few are any good. */
static bool is_guess(const ResTask *task) {
    return task->kind == RES_TASK_MUTATE || task->kind == RES_TASK_TRIM ||
           task->kind == RES_TASK_SUBSTITUTE;
}

/* Whether it is deep in the recursion that overflowed. */
static bool is_overflowing(const ResReplica *replica, const ResNews *news) {
    enum { DEEP = 256 };
    return replica->stage->crash->is_overflow && !news->nearness &&
           res_replica_actor(replica)->calls.count > DEEP;
}

static void suggest_longer(ResHunt *hunt, const ResReplica *replica, const ResNews *news) {
    const ResTask *task = news->task;
    if (replica->scenario->effort == MOST_EFFORT || (is_guess(task) && !news->is_new) ||
        (replica->scenario->pace == RES_PACE_BRISK && replica->chances.count > MOST_BRISK_CHANCES))
        return;
    /* A run keeps its place among the long ones, and falls back as it grows. */
    uint32_t cost = task->is_longer ? task->cost + 1
                                    : (news->is_new ? 0 : 2) + 2 * replica->scenario->detours.count;
    g_autoptr(ResScenario) longer = res_scenario_new(replica->scenario);
    longer->effort++;
    /* The run with the inputs as they were given comes before any guess at them. */
    bool is_first = replica->actors.count == 1 && longer->effort <= URGENT_EFFORT &&
                    ((!longer->contents.count && longer->strings == RES_STRINGS_FIXED) ||
                     is_overflowing(replica, news));
    res_agenda_add(&hunt->agenda, is_first ? RES_QUEUE_URGENT : RES_QUEUE_LONG,
                   (ResTask){task->kind == RES_TASK_DETOUR ? RES_TASK_DETOUR : RES_TASK_RUN, longer,
                             UINT32_MAX, .cost = is_first ? 0 : cost,
                             .distance = is_first ? 0 : news->nearness, .run = replica->number + 1,
                             .is_longer = true});
}

/* A traced step takes about a microsecond, and only so many steps are traced. */
static uint32_t estimate_trace(const ResReplica *replica) {
    return replica->shadow
               ? replica->shadow_steps
               : (uint32_t)MIN(replica->steps - replica->first_step, RES_MOST_SHADOW_STEPS);
}

/* Returns the run's footprint. */
static uint64_t suggest_tasks(ResHunt *hunt, ResReplica *replica, const ResTask *task) {
    ResLikeness likeness = res_replica_compare_globals(replica, hunt->has_agreed);
    ResCloseness closeness = {.suffix_missed = UINT32_MAX - replica->suffix_legs,
                              .globals = likeness.differing};
    int order = compare_with_best(hunt, replica, &closeness);
    if (order < 0) {
        closeness.difference = res_replica_difference(replica);
        hunt->best = closeness;
        res_agenda_clear(&hunt->agenda, RES_QUEUE_CLIMB);
    }
    /* A trace is mostly made of a run that has already been judged. */
    bool repeats = task->kind == RES_TASK_TRACE, is_best = order < 0 || (repeats && !order);
    ResNews news = {.task = task,
                    .is_new = replica->new_legs || likeness.is_new || is_best || repeats,
                    .is_best = is_best,
                    .is_notable = replica->new_own_legs || likeness.is_new,
                    .footprint = replica->footprint + likeness.print,
                    .nearness = (uint32_t)closeness.nearness,
                    .trace_duration = estimate_trace(replica)};
    res_hunt_sow(hunt, replica, &news);

    if (replica->shadow)
        res_hunt_suggest_flips(hunt, replica, &news);
    else if (news.is_new &&
             (replica->uses.count || replica->scenario->strings != RES_STRINGS_FIXED))
        res_agenda_add(
            &hunt->agenda, is_best ? RES_QUEUE_CLIMB : RES_QUEUE_EXPLORE,
            (ResTask){RES_TASK_TRACE, replica->scenario, .duration = news.trace_duration,
                      .cost = !is_best + res_magnitude(news.trace_duration / RES_QUICK_TRACE),
                      .distance = news.nearness});
    if (replica->shadow || !is_guess(task))
        res_hunt_suggest_sizes(hunt, replica, &news);
    res_hunt_collect(hunt, replica, &news);
    res_hunt_suggest_orders(hunt, replica, &news);
    if (replica->ending == RES_ENDING_LIMIT)
        suggest_longer(hunt, replica, &news);
    return news.footprint;
}

uint64_t res_hunt_try(ResHunt *hunt, ResScenario *scenario, bool follows_inputs,
                      const ResTask *task) {
    gpointer key = GSIZE_TO_POINTER(res_scenario_hash(scenario) + follows_inputs), footprint;
    if (g_hash_table_lookup_extended(hunt->done, key, NULL, &footprint))
        return GPOINTER_TO_SIZE(footprint);
    g_autoptr(ResReplica) replica = res_hunt_start(hunt, scenario, follows_inputs);
    res_hunt_run(hunt, replica);
    hunt->steps += replica->steps - replica->first_step;
    uint64_t result = hunt->stage->must_restart ? 0 : suggest_tasks(hunt, replica, task);
    g_hash_table_insert(hunt->done, key, GSIZE_TO_POINTER(result));
    return result;
}

static void perform(ResHunt *hunt, ResQueue queue, ResTask *task) {
    uint32_t surcharge = task->key ? res_hunt_flip_surcharge(hunt, task)
                         : queue == RES_QUEUE_ORDERS
                             ? (task->distance > hunt->best.nearness) * OUTDONE_COST
                             : 0;
    if (surcharge > task->surcharge) {
        task->surcharge = surcharge;
        res_agenda_add(&hunt->agenda, queue, *task);
        return;
    }
    switch (task->kind) {
    case RES_TASK_FLIP: res_hunt_flip(hunt, task); break;
    case RES_TASK_STEER: res_hunt_steer(hunt, task); break;
    case RES_TASK_RESIZE: res_hunt_resize(hunt, task); break;
    case RES_TASK_SUBSTITUTE: res_hunt_substitute(hunt, task); break;
    case RES_TASK_TRIM: res_hunt_trim(hunt, task); break;
    case RES_TASK_MUTATE: res_hunt_mutate(hunt, task); break;
    case RES_TASK_SURVEY: res_hunt_survey(hunt, task); break;
    case RES_TASK_DETOUR: res_hunt_detour(hunt, task); break;
    default: res_hunt_try(hunt, task->scenario, task->kind == RES_TASK_TRACE, task);
    }
}

static bool has_time(void *stage, G_GNUC_UNUSED uint64_t steps) {
    return res_stage_has_time(stage);
}

/* @scenario is one that gets as far as its inputs. */
static void consult_suffix(ResHunt *hunt, ResScenario *scenario) {
    ResStage *stage = hunt->stage;
    double left = (double)(stage->options.deadline - g_get_monotonic_time()) / G_USEC_PER_SEC;
    g_autoptr(ResSynthesis) synthesis = res_synthesis_new(stage->crash->code);
    g_autoptr(ResSuffix) suffix = res_synthesis_extend(
        synthesis, &(ResSearchLimits){.seconds = CLAMP(left * SUFFIX_SHARE, 0.01, SUFFIX_SECONDS),
                                      .steps = SUFFIX_STEPS,
                                      .progress = has_time,
                                      .context = stage});
    res_stage_add_suffix(stage, suffix);
    hunt->has_suffix =
        res_suffix_steps(suffix) >= FOLLOWED_STEPS || res_suffix_stop(suffix) == RES_STOP_OUTERMOST;
    if (hunt->has_suffix)
        res_agenda_add(&hunt->agenda, RES_QUEUE_URGENT,
                       (ResTask){RES_TASK_STEER, scenario, .value = RES_STEER_ALONG_SUFFIX});
}

bool res_hunt_is_over(const ResHunt *hunt) {
    return hunt->stage->must_restart || hunt->result->found || !res_stage_has_time(hunt->stage);
}

/* Returns whether the search is to begin again, with files inside the folder for those outside. */
static bool bring_inside(ResHunt *hunt) {
    if (hunt->last_resort || !res_stage_bring_inside(hunt->stage))
        return false;
    g_ptr_array_set_size(hunt->result->obstacles, 0);
    g_clear_pointer(&hunt->result->nearest_ending, g_free);
    return hunt->stage->must_restart = true;
}

static void work(ResHunt *hunt, const ResReproduction *earlier) {
    g_autoptr(ResScenario) root = res_scenario_new(NULL);
    root->pipes_stdin = earlier && earlier->found->scenario->pipes_stdin;
    res_hunt_try(hunt, root, false, &(ResTask){0});
    res_hunt_sow_strings(hunt, root);
    int64_t suffix_due =
        hunt->stage->crash->is_by_name ? INT64_MAX : g_get_monotonic_time() + SUFFIX_DELAY;
    int64_t left = hunt->stage->options.deadline - g_get_monotonic_time(),
            outside_due = hunt->stage->options.deadline - (int64_t)((double)left * INSIDE_SHARE);
    while (!res_hunt_is_over(hunt)) {
        if (g_get_monotonic_time() > outside_due) {
            outside_due = INT64_MAX;
            if (bring_inside(hunt))
                return;
        }
        ResQueue queue;
        ResTask task;
        if (!res_agenda_take(&hunt->agenda, &queue, &task)) {
            hunt->result->is_exhausted = !bring_inside(hunt) && !hunt->agenda.has_dropped;
            return;
        }
        if (task.kind == RES_TASK_FLIP && g_get_monotonic_time() > suffix_due) {
            consult_suffix(hunt, task.scenario);
            suffix_due = INT64_MAX;
        }
        int64_t start = g_get_monotonic_time();
        perform(hunt, queue, &task);
        bool is_early = queue == RES_QUEUE_ORDERS && hunt->best.nearness;
        hunt->agenda.spent[queue] +=
            (g_get_monotonic_time() - start) * (is_early ? EARLY_ORDERS : 1);
        res_scenario_unref(task.scenario);
    }
}

static void take_strings(ResStage *stage, const ResReproduction *earlier) {
    for (uint32_t i = 1; i < MIN(stage->inputs->len, earlier->stage->inputs->len); i++) {
        ResInput *input = res_stage_input(stage, i);
        if (!input->address || input->address != res_stage_input(earlier->stage, i)->address)
            continue;
        g_bytes_unref(input->first.bytes);
        input->first = res_scenario_content(earlier->found->scenario, earlier->stage->inputs, i);
        g_bytes_ref(input->first.bytes);
        input->is_damaged = false;
    }
}

/* Runs as far as nothing can be chosen.  False if there is no going on from there. */
static bool prepare(ResHunt *hunt, const ResReproduction *earlier) {
    bool is_first = !hunt->stage->inputs->len;
    ResReplica *replica = hunt->at_entry = res_replica_new(hunt->stage);
    if (earlier && is_first)
        take_strings(hunt->stage, earlier);
    replica->pause = RES_PAUSE_AT_ENTRY;
    res_replica_run(replica);
    if (replica->ending == RES_ENDING_PAUSE) {
        replica = hunt->at_choice = res_replica_fork(replica, replica->scenario, false);
        replica->pause = RES_PAUSE_AT_CHOICE;
        res_replica_run(replica);
    }
    if (replica->ending == RES_ENDING_PAUSE || hunt->stage->must_restart)
        return !hunt->stage->must_restart;
    note_ending(hunt, replica);
    if (res_replica_fails_alike(replica, &hunt->result->signalled)) {
        hunt->result->found =
            hunt->at_choice ? g_steal_pointer(&hunt->at_choice) : g_steal_pointer(&hunt->at_entry);
        hunt->result->is_unchanged = true;
        return false;
    }
    if (!hunt->at_choice || (!res_stage_has_damage(hunt->stage) && bring_inside(hunt)))
        return false;
    /* It took no input, so only its strings can be changed. */
    res_replica_free(hunt->at_choice);
    hunt->at_choice = res_replica_fork(hunt->at_entry, hunt->at_entry->scenario, false);
    return true;
}

static void hunt_once(ResReproduction *result, const ResReproduction *earlier) {
    ResHunt hunt = {.result = result,
                    .stage = result->stage,
                    .done = g_hash_table_new(NULL, NULL),
                    .best = {.nearness = UINT64_MAX},
                    .has_agreed = g_new0(bool, RES_COMPARED_WORDS),
                    .seeded = g_hash_table_new(NULL, NULL),
                    .finder = res_model_finder_new(result->stage->options.deadline),
                    .random = g_rand_new_with_seed(1),
                    .seen = g_hash_table_new(NULL, NULL),
                    .tried = g_hash_table_new(NULL, NULL),
                    .values =
                        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    res_stage_forget_runs(hunt.stage);
    if (prepare(&hunt, earlier))
        work(&hunt, earlier);
    if (hunt.at_entry)
        res_hunt_finish(&hunt);
    for (ResQueue queue = 0; queue < RES_QUEUE_COUNT; queue++)
        res_agenda_clear(&hunt.agenda, queue);
    res_hunt_drop_traces(&hunt);
    res_corpus_deinit(&hunt.corpus);
    res_corpus_deinit(&hunt.notable);
    g_free(hunt.has_agreed);
    g_rand_free(hunt.random);
    res_model_finder_free(hunt.finder);
    g_clear_pointer(&hunt.at_entry, res_replica_free);
    g_clear_pointer(&hunt.at_choice, res_replica_free);
    g_clear_pointer(&hunt.texts, g_ptr_array_unref);
    GHashTable *tables[] = {hunt.done, hunt.seeded, hunt.seen, hunt.tried, hunt.values};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_destroy(tables[i]);
}

void res_reproduction_init(ResReproduction *reproduction, const ResCrash *crash,
                           const ResReproOptions *options, const ResReproduction *earlier) {
    *reproduction = (ResReproduction){.stage = res_stage_new(crash, options),
                                      .obstacles = g_ptr_array_new_with_free_func(g_free)};
    ResStage *stage = reproduction->stage;
    unsigned restarts = 0;
    do {
        stage->must_restart = false;
        hunt_once(reproduction, earlier);
    } while (stage->must_restart && !reproduction->found && ++restarts < MOST_RESTARTS);
}

void res_reproduction_deinit(ResReproduction *reproduction) {
    g_clear_pointer(&reproduction->found, res_replica_free);
    g_clear_pointer(&reproduction->stage, res_stage_free);
    g_clear_pointer(&reproduction->obstacles, g_ptr_array_unref);
    g_free(reproduction->first_ending);
    g_free(reproduction->nearest_ending);
}
