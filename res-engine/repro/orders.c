/* Schedule search: from a run to those with one more detour, the fewest detours first. */
#include "repro/hunt.h"

/* What a detour costs more if it preempts, and if it is far from the core's stacks. */
enum { PREEMPTION_COST = 1, FAR_COST = 1 };

/* Of the chances at one site, only so many at each end of a run are taken up. */
enum { MOST_REPEATS = 256 };

static void suggest_detours(ResHunt *hunt, const ResReplica *replica, const ResNews *news) {
    const ResScenario *scenario = replica->scenario;
    g_autoptr(GHashTable) totals = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    uint32_t first = scenario->detours.count ? RES_LAST(scenario->detours).chance + 1 : 0;
    for (uint32_t i = first; i < replica->chances.count; i++)
        res_count_up(totals, replica->chances.items[i].site);
    for (uint32_t i = first; i < replica->chances.count; i++) {
        const ResChance *chance = &replica->chances.items[i];
        uint32_t count = res_count_up(counts, chance->site);
        uint32_t repeats = MIN(count - 1, res_count_of(totals, chance->site) - count + 1);
        uint32_t cost = news->task->cost + 1 + chance->preempts * PREEMPTION_COST +
                        !chance->is_near * FAR_COST + res_magnitude(repeats);
        for (uint64_t left = repeats < MOST_REPEATS ? chance->others : 0; left; left &= left - 1)
            res_agenda_add(&hunt->agenda, RES_QUEUE_ORDERS,
                           (ResTask){RES_TASK_DETOUR, replica->scenario, i,
                                     (uint32_t)__builtin_ctzll(left), .cost = cost,
                                     .distance = news->nearness, .run = replica->number});
    }
}

void res_hunt_suggest_orders(ResHunt *hunt, const ResReplica *replica, const ResNews *news) {
    if (replica->actors.count < 2)
        return;
    if (replica->new_legs || news->is_best ||
        (news->task->kind == RES_TASK_RUN && !news->task->is_longer))
        res_agenda_add(&hunt->agenda, RES_QUEUE_ORDERS,
                       (ResTask){RES_TASK_SURVEY, replica->scenario, .distance = news->nearness,
                                 .run = replica->number});
    /* The detours from an unbroken run that does not end would not end either. */
    if (news->task->kind == RES_TASK_DETOUR &&
        (replica->ending != RES_ENDING_LIMIT || replica->scenario->pace != RES_PACE_UNBROKEN))
        suggest_detours(hunt, replica, news);
}

/* Returns whether a thread had to be cut short. */
static bool seek_races(ResHunt *hunt, ResScenario *scenario) {

    g_autoptr(ResReplica) replica = res_hunt_start(hunt, scenario, false);
    res_replica_seek_races(replica);
    res_hunt_run(hunt, replica);
    res_stage_add_points(hunt->stage, replica->racing);
    return replica->cuts;
}

static ResScenario *new_root(const ResHunt *hunt, const ResScenario *parent, ResPace pace,
                             bool parks) {
    ResScenario *root = res_scenario_new(parent);
    root->detours.count = 0;
    root->generation = hunt->stage->generation;
    root->pace = pace;
    root->parks = parks;
    return root;
}

void res_hunt_survey(ResHunt *hunt, const ResTask *task) {
    bool spins = seek_races(hunt, task->scenario);
    if (spins && task->scenario->pace == RES_PACE_PATIENT) {
        g_autoptr(ResScenario) brisk = new_root(hunt, task->scenario, RES_PACE_BRISK, false);
        seek_races(hunt, brisk);
    }
    for (unsigned parks = 0; parks <= res_crash_has_waits(hunt->stage->crash); parks++) {
        for (ResPace pace = RES_PACE_BRISK; pace <= RES_PACE_UNBROKEN; pace++) {
            g_autoptr(ResScenario) root = new_root(hunt, task->scenario, pace, parks);
            res_agenda_add(&hunt->agenda, RES_QUEUE_ORDERS,
                           (ResTask){RES_TASK_DETOUR, root, UINT32_MAX,
                                     .cost = spins != (pace == RES_PACE_BRISK),
                                     .distance = task->distance, .run = task->run});
        }
    }
}

void res_hunt_detour(ResHunt *hunt, const ResTask *task) {
    g_autoptr(ResScenario) scenario = res_scenario_new(task->scenario);
    if (task->index != UINT32_MAX)
        RES_PUSH(scenario->detours) = (ResDetour){task->index, task->value};
    res_hunt_try(hunt, scenario, false, task);
}
