/* From a run that fails alike to one that is worth handing over. */
#include "repro/hunt.h"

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

static GBytes *found_bytes(const ResHunt *hunt, uint32_t input) {
    return res_scenario_content(hunt->result->found->scenario, hunt->stage->inputs, input).bytes;
}

/* Returns whether it still fails without the bytes in @gap.  It takes its steps off @budget. */
static bool do_without(ResHunt *hunt, uint32_t input, ResRange gap, int64_t *budget) {
    enum { STEPS_TO_START = 20000 };
    if (*budget < 0 || !res_stage_has_time(hunt->stage))
        return false;
    GByteArray *bytes = g_bytes_unref_to_array(g_bytes_ref(found_bytes(hunt, input)));
    g_byte_array_remove_range(bytes, (guint)gap.start,
                              (guint)(MIN(gap.end, bytes->len) - gap.start));
    g_autoptr(ResScenario) shorter = res_scenario_new(hunt->result->found->scenario);
    res_scenario_set(shorter, input,
                     (ResContent){g_byte_array_free_to_bytes(bytes), RES_FROM_SEARCH});
    g_autoptr(ResReplica) replica = res_hunt_start(hunt, shorter, false);
    res_replica_run(replica);
    *budget -= (int64_t)(replica->steps - replica->first_step + STEPS_TO_START);
    return res_replica_fails_alike(replica, NULL) && rehearse(hunt, replica, QUICK_PLAYBACK);
}

static void shorten(ResHunt *hunt, uint32_t input) {
    int64_t budget = SPARE_STEPS;
    for (size_t low = 0, size; low < (size = g_bytes_get_size(found_bytes(hunt, input)));)
        if (!do_without(hunt, input, (ResRange){(low + size) / 2, size}, &budget))
            low = (low + size) / 2 + 1;

    for (size_t piece = RES_LONGEST_INPUT / 2; piece > 0 && budget >= 0; piece /= 2)
        for (size_t at = 0; at + piece < g_bytes_get_size(found_bytes(hunt, input));)
            if (!do_without(hunt, input, res_range(at, piece), &budget))
                at += piece;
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
    result->is_unchanged = !result->found->scenario->contents.count;
    for (uint32_t input = 0; input < result->found->scenario->contents.count; input++)
        if (result->found->scenario->contents.items[input].source == RES_FROM_SEARCH &&
            !res_stage_input(hunt->stage, input)->address)
            shorten(hunt, input);
    result->needs_luck = needs_luck(hunt);
    result->arrivals = result->found->arrivals;
}
