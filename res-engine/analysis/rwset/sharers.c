#include "analysis/rwset/sharers.h"

#include "snapshot/vector.h"
#include "suffix/schedule.h"

typedef struct {
    int lwp;
    ResRanges memory;
} User;

struct ResSharers {
    const ResSchedule *schedule; /* or NULL */
    RES_VECTOR(User) users;
};

static ResRanges *memory_of(ResSharers *sharers, int lwp) {
    for (uint32_t i = 0; i < sharers->users.count; i++)
        if (sharers->users.items[i].lwp == lwp)
            return &sharers->users.items[i].memory;
    RES_PUSH(sharers->users) = (User){.lwp = lwp};
    return &RES_LAST(sharers->users).memory;
}

ResSharers *res_sharers_new(const ResLayers *layers, const GPtrArray *groups) {
    ResSharers *sharers = g_new0(ResSharers, 1);
    const ResSchedule *schedule = sharers->schedule = res_suffix_schedule(layers->suffix);
    if (!schedule)
        return sharers;
    for (unsigned i = 0; i < groups->len; i++) {
        const ResGroup *group = groups->pdata[i];
        res_ranges_add_all(memory_of(sharers, group->lwp), &group->memory);
    }
    for (unsigned i = 0; i < schedule->events->len; i++) {
        const ResEvent *event = res_schedule_event(schedule, i);
        if (res_event_is_access(event->kind) &&
            res_position_grade(layers->suffix, event->position) <= layers->worst)
            res_ranges_add(memory_of(sharers, res_position_lwp(layers->suffix, event->position)),
                           event->range);
    }
    return sharers;
}

void res_sharers_free(ResSharers *sharers) {
    for (uint32_t i = 0; i < sharers->users.count; i++)
        res_ranges_deinit(&sharers->users.items[i].memory);
    g_free(sharers->users.items);
    g_free(sharers);
}

static bool touches(const ResRanges *memory, const ResGroup *group) {
    for (size_t i = 0; i < group->memory.count; i++)
        if (res_ranges_overlap(memory, group->memory.items[i]))
            return true;
    return false;
}

static int compare_lwps(const void *left, const void *right) {
    int a = *(const int *)left, b = *(const int *)right;
    return (a > b) - (a < b);
}

GArray *res_sharers_of(const ResSharers *sharers, const ResGroup *group) {
    if (!sharers->schedule)
        return NULL;
    g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(int));
    for (uint32_t i = 0; i < sharers->users.count; i++) {
        const User *user = &sharers->users.items[i];
        if (user->lwp != group->lwp && touches(&user->memory, group))
            g_array_append_val(others, user->lwp);
    }
    g_array_sort(others, compare_lwps);
    return others->len || touches(&sharers->schedule->contested, group) ? g_steal_pointer(&others)
                                                                        : NULL;
}
