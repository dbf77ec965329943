/* From a run that fails alike to one that is worth handing over. */
#include "repro/hunt.h"
#include "repro/shorten.h"

/* A playback that must count more arrivals than this is slow, so the search goes on for a while. */
enum { QUICK_PLAYBACK = 1000, POLISHING_TIME = 30 * G_USEC_PER_SEC };

/* The steps to spend on shortening an input, and on a run with other random bytes. */
enum { SPARE_STEPS = 20 << 20 };

/* Runs it again, which counts the arrivals that end its stints.  False if they are too many. */
static bool rehearse(ResHunt *hunt, const ResReplica *replica, uint64_t most_arrivals) {
    ResReproduction *result = hunt->result;
    g_autoptr(ResReplica) rehearsal = res_hunt_start(hunt, replica->scenario, false);
    rehearsal->rehearsed = replica;
    rehearsal->most_arrivals = most_arrivals;
    rehearsal->ignores_time = true;
    res_replica_run(rehearsal);
    rehearsal->rehearsed = NULL;
    if (!res_replica_fails_alike(rehearsal, &result->signalled))
        return false;
    g_clear_pointer(&result->found, res_replica_free);
    result->found = g_steal_pointer(&rehearsal);
    return true;
}

void res_hunt_keep(ResHunt *hunt, const ResReplica *replica) {
    ResReproOptions *options = &hunt->stage->options;
    if (rehearse(hunt, replica, QUICK_PLAYBACK) || hunt->last_resort)
        return;
    hunt->last_resort = res_scenario_ref(replica->scenario);
    options->deadline = MIN(options->deadline, g_get_monotonic_time() + POLISHING_TIME);
}

typedef struct {
    ResHunt *hunt;
    uint32_t input;
} Polisher;

static bool still_fails(void *context, GBytes *bytes, int64_t *budget) {
    const Polisher *polisher = context;
    ResHunt *hunt = polisher->hunt;
    g_autoptr(ResScenario) shorter =
        res_scenario_with(hunt->result->found->scenario, polisher->input, bytes);
    g_autoptr(ResReplica) replica = res_hunt_start(hunt, shorter, false);
    res_replica_run(replica);
    *budget -= (int64_t)(replica->steps - replica->first_step + RES_STEPS_TO_START);
    if (!res_stage_has_time(hunt->stage))
        *budget = -1;
    return res_replica_fails_alike(replica, NULL) && rehearse(hunt, replica, QUICK_PLAYBACK);
}

static void do_without_pipe(ResHunt *hunt) {
    g_autoptr(ResScenario) plain = res_scenario_new(hunt->result->found->scenario);
    plain->pipes_stdin = false;
    g_autoptr(ResReplica) replica = res_hunt_start(hunt, plain, false);
    res_replica_run(replica);
    if (res_replica_fails_alike(replica, NULL))
        rehearse(hunt, replica, QUICK_PLAYBACK);
}

static void shorten(ResHunt *hunt, uint32_t input) {
    g_bytes_unref(res_shorten(hunt->result->found->scenario->contents.items[input].bytes,
                              (ResShortener){still_fails, &(Polisher){hunt, input}, SPARE_STEPS}));
}

/* Any text of the core will do for a file that only has to be there, which says nothing of it. */
static void empty_if_unread(ResHunt *hunt, ResInputUse use) {
    ResContent content =
        res_scenario_content(hunt->result->found->scenario, hunt->stage->inputs, use.input);
    g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);
    if (!use.buffer.end && content.source == RES_FROM_CORE)
        still_fails(&(Polisher){hunt, use.input}, nothing, &(int64_t){0});
}

/* The playback gets other random bytes than any emulated run. */
static bool needs_luck(ResHunt *hunt) {
    const ResReplica *found = hunt->result->found;
    if (found->steps > SPARE_STEPS)
        return false;
    g_autoptr(ResScenario) scenario = res_scenario_new(found->scenario);
    scenario->effort++;
    g_autoptr(ResReplica) replica = res_replica_fork(hunt->at_entry, scenario, false);
    replica->noise = 1;
    res_replica_run(replica);
    return replica->ending != RES_ENDING_LIMIT && !res_replica_fails_alike(replica, NULL);
}

void res_hunt_finish(ResHunt *hunt) {
    ResReproduction *result = hunt->result;
    g_autoptr(ResScenario) last_resort = g_steal_pointer(&hunt->last_resort);
    if (!result->found && last_resort) {
        g_autoptr(ResReplica) replica = res_hunt_start(hunt, last_resort, false);
        replica->ignores_time = true;
        res_replica_run(replica);
        rehearse(hunt, replica, UINT64_MAX);
    }
    if (!result->found)
        return;
    if (result->found->scenario->pipes_stdin)
        do_without_pipe(hunt);
    for (uint32_t i = 0; i < result->found->uses.count; i++)
        empty_if_unread(hunt, result->found->uses.items[i]);
    result->is_unchanged = !result->found->scenario->contents.count;
    for (uint32_t input = 0; input < result->found->scenario->contents.count; input++)
        if (result->found->scenario->contents.items[input].source == RES_FROM_SEARCH &&
            !res_stage_input(hunt->stage, input)->address)
            shorten(hunt, input);
    result->needs_luck = needs_luck(hunt);
    result->arrivals = result->found->arrivals;
}
