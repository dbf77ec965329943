#include "analysis/passes.h"

#include "analysis/place.h"
#include "corefile/variables.h"
#include "suffix/schedule.h"

static json_int_t tally(const ResSchedule *schedule, ResTally which) {
    return (json_int_t)schedule->tallies[which];
}

static json_t *contested_json(ResCore *core, const ResRanges *contested) {
    g_autoptr(ResScope) scope =
        res_scope_new(&(ResState){.core = core, .registers = &res_core_thread(core, 0)->registers});
    json_t *list = json_array();
    for (size_t i = 0; i < contested->count; i++) {
        for (ResRange left = contested->items[i]; left.start < left.end;) {
            g_auto(ResName) name = {0};
            bool is_named =
                res_scope_name_variable(scope, left, &name) && name.range.end > left.start;
            uint64_t end = is_named ? MIN(name.range.end, left.end) : left.end;
            json_array_append_new(list,
                                  json_pack("{s:o, s:I, s:s?}", "address", res_json_hex(left.start),
                                            "bytes", (json_int_t)(end - left.start), "name",
                                            is_named ? name.text : NULL));
            left.start = end;
        }
    }
    return list;
}

static json_t *histories_json(const ResSuffix *suffix, const ResSchedule *schedule) {
    json_t *threads = json_array();
    for (size_t i = 0; i < res_suffix_thread_count(suffix); i++) {
        int lwp = res_suffix_thread_lwp(suffix, i);
        json_array_append_new(threads,
                              json_pack("{s:i, s:I}", "lwp", lwp, "steps",
                                        (json_int_t)res_suffix_own_steps(suffix, lwp, UINT64_MAX)));
    }
    return json_pack("{s:I, s:o, s:I, s:o}", "rounds", tally(schedule, RES_TALLY_ROUNDS), "threads",
                     threads, "idle_threads", tally(schedule, RES_TALLY_IDLE_THREADS), "contested",
                     contested_json(res_code_core(res_suffix_code(suffix)), &schedule->contested));
}

static json_t *order_json(const ResSchedule *schedule) {
    int forced = 0;
    for (unsigned i = 0; i < schedule->orderings->len; i++)
        forced += g_array_index(schedule->orderings, ResOrdering, i).forced;
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:i, s:i, s:i}", "preemption_bound",
                     tally(schedule, RES_TALLY_PREEMPTION_BOUND), "preemptions",
                     tally(schedule, RES_TALLY_PREEMPTIONS), "switches_found",
                     tally(schedule, RES_TALLY_SWITCHES_FOUND), "switches",
                     tally(schedule, RES_TALLY_SWITCHES), "horizon", (json_int_t)schedule->horizon,
                     "forced", forced, "chosen", (int)schedule->orderings->len - forced,
                     "unseen_writes", (int)schedule->unseen->len);
}

json_t *res_passes_json(const ResSuffix *suffix) {
    const ResSchedule *schedule = res_suffix_schedule(suffix);
    return schedule ? json_pack("{s:{s:I}, s:o, s:o}", "sharing", "contested_bytes",
                                tally(schedule, RES_TALLY_FORWARD_BYTES), "histories",
                                histories_json(suffix, schedule), "order", order_json(schedule))
                    : NULL;
}
