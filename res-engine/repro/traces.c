/* What runs computed from their inputs.  Only a few are kept, since a run can be made again. */
#include "repro/hunt.h"
#include "repro/seeds.h"

static void forget(ResKeptTrace *trace) {
    g_clear_pointer(&trace->shadow, res_shadow_free);
    g_clear_pointer(&trace->scenario, res_scenario_unref);
}

const ResShadow *res_hunt_keep_trace(ResHunt *hunt, ResScenario *scenario, ResShadow *shadow) {
    forget(&hunt->traces[RES_KEPT_TRACES - 1]);
    memmove(hunt->traces + 1, hunt->traces, (RES_KEPT_TRACES - 1) * sizeof *hunt->traces);
    hunt->traces[0] = (ResKeptTrace){res_scenario_ref(scenario), shadow};
    return shadow;
}

ResShadow *res_hunt_take_trace(ResHunt *hunt, ResScenario *scenario) {
    for (unsigned i = 0; i < RES_KEPT_TRACES; i++) {
        ResKeptTrace trace = hunt->traces[i];
        if (trace.scenario != scenario)
            continue;
        memmove(hunt->traces + i, hunt->traces + i + 1, (RES_KEPT_TRACES - 1 - i) * sizeof trace);
        hunt->traces[RES_KEPT_TRACES - 1] = (ResKeptTrace){0};
        res_scenario_unref(trace.scenario);
        return trace.shadow;
    }
    g_autoptr(ResReplica) replica = res_hunt_start(hunt, scenario, true);
    res_replica_run(replica);
    g_array_unref(res_seeds_imitate(replica));
    return g_steal_pointer(&replica->shadow);
}

void res_hunt_drop_traces(ResHunt *hunt) {
    for (unsigned i = 0; i < RES_KEPT_TRACES; i++)
        forget(&hunt->traces[i]);
}
