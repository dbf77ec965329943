#include "suffix/suffix_private.h"

ResSchedule *res_schedule_new(void) {
    ResSchedule *schedule = g_new0(ResSchedule, 1);
    schedule->events = g_array_new(false, false, sizeof(ResEvent));
    schedule->orderings = g_array_new(false, false, sizeof(ResOrdering));
    schedule->unseen = g_array_new(false, false, sizeof(ResUnseenWrite));
    return schedule;
}

void res_schedule_free(ResSchedule *schedule) {
    if (!schedule)
        return;
    res_ranges_deinit(&schedule->contested);
    g_array_unref(schedule->events);
    g_array_unref(schedule->orderings);
    g_array_unref(schedule->unseen);
    g_free(schedule);
}

void res_suffix_set_schedule(ResSuffix *suffix, ResSchedule *schedule) {
    res_schedule_free(suffix->schedule);
    suffix->schedule = schedule;
}

const ResSchedule *res_suffix_schedule(const ResSuffix *suffix) {
    return suffix->schedule;
}
