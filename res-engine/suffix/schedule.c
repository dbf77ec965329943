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

const ResEvent *res_suffix_contested_write(const ResSuffix *suffix, ResPosition position) {
    const ResSchedule *schedule = res_suffix_schedule(suffix);
    for (uint32_t i = 0; schedule && i < schedule->events->len; i++) {
        const ResEvent *event = res_schedule_event(schedule, i);
        if (event->position == position && res_event_writes(event->kind))
            return event;
    }
    return NULL;
}

bool res_suffix_intrudes(const ResSuffix *suffix, ResPosition position, int lwp) {
    const ResSchedule *schedule = res_suffix_schedule(suffix);
    const ResEvent *write = res_suffix_contested_write(suffix, position);
    if (!write || res_suffix_segment_at(suffix, position)->lwp == lwp)
        return false;
    bool before = false, after = false;
    for (uint32_t i = 0; i < schedule->events->len; i++) {
        const ResEvent *event = res_schedule_event(schedule, i);
        if (res_event_is_access(event->kind) && res_range_overlaps(event->range, write->range) &&
            res_suffix_segment_at(suffix, event->position)->lwp == lwp)
            *(event->position > position ? &before : &after) = true;
    }
    return before && after;
}
