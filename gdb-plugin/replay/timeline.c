#include "timeline.h"

#include "suffix/schedule.h"

typedef struct {
    uint64_t pc;
    Moment moment;
} Entry;

struct Timeline {
    ResSuffix *suffix;
    View *view;
    GArray *entries; /* every hidden one, by pc and then oldest first */
    GArray *breakpoints, *watches;
    int stopped_lwp; /* holds while the view is at @stopped_at */
    ResPosition stopped_at;
};

Timeline *timeline_new(void) {
    Timeline *timeline = g_new0(Timeline, 1);
    timeline->entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    timeline->breakpoints = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    timeline->watches = g_array_new(FALSE, FALSE, sizeof(ResWatch));
    return timeline;
}

void timeline_free(Timeline *timeline) {
    g_array_unref(timeline->watches);
    g_array_unref(timeline->breakpoints);
    g_array_unref(timeline->entries);
    g_clear_pointer(&timeline->view, view_free);
    g_free(timeline);
}

static bool is_older(Moment a, Moment b) {
    return a.position != b.position ? a.position > b.position : a.entry < b.entry;
}

static int compare_entries(const void *left, const void *right) {
    const Entry *a = left, *b = right;
    if (a->pc != b->pc)
        return a->pc < b->pc ? -1 : 1;
    return is_older(b->moment, a->moment) - is_older(a->moment, b->moment);
}

static void index_entries(Timeline *timeline) {
    g_array_set_size(timeline->entries, 0);
    for (size_t i = 0; i < res_suffix_segment_count(timeline->suffix); i++) {
        const ResSegment *segment = res_suffix_segment(timeline->suffix, i);
        size_t count;
        const ResHiddenEntry *hidden = view_entries(timeline->view, segment->position, &count);
        for (size_t j = 0; j < count; j++) {
            Entry entry = {hidden[j].pc, {segment->position, j + 1}};
            g_array_append_val(timeline->entries, entry);
        }
    }
    g_array_sort(timeline->entries, compare_entries);
}

void timeline_show(Timeline *timeline, ResSuffix *suffix, ResGrade layer) {
    Moment moment = timeline->view ? view_moment(timeline->view) : (Moment){0};
    moment.position = MIN(moment.position, res_suffix_steps(suffix));

    g_clear_pointer(&timeline->view, view_free);
    timeline->suffix = suffix;
    timeline->stopped_lwp = 0;
    timeline->view = view_new(suffix, layer);
    size_t entry_count;
    view_entries(timeline->view, moment.position, &entry_count);
    moment.entry = MIN(moment.entry, entry_count);
    view_seek(timeline->view, moment);
    index_entries(timeline);
}

View *timeline_view(const Timeline *timeline) {
    return timeline->view;
}

int timeline_lwp(const Timeline *timeline) {
    const ResSuffix *suffix = timeline->suffix;
    const ResSegment *segment = res_suffix_segment_at(suffix, view_moment(timeline->view).position);
    return segment ? segment->lwp : res_core_thread(res_code_core(res_suffix_code(suffix)), 0)->lwp;
}

int timeline_stopped_lwp(const Timeline *timeline) {
    return timeline->stopped_lwp && timeline->stopped_at == view_moment(timeline->view).position
               ? timeline->stopped_lwp
               : timeline_lwp(timeline);
}

void timeline_add_breakpoint(Timeline *timeline, uint64_t pc) {
    g_array_append_val(timeline->breakpoints, pc);
}

void timeline_remove_breakpoint(Timeline *timeline, uint64_t pc) {
    for (unsigned i = 0; i < timeline->breakpoints->len; i++) {
        if (g_array_index(timeline->breakpoints, uint64_t, i) == pc) {
            g_array_remove_index(timeline->breakpoints, i);
            return;
        }
    }
}

void timeline_add_watch(Timeline *timeline, ResWatch watch) {
    g_array_append_val(timeline->watches, watch);
}

void timeline_remove_watch(Timeline *timeline, ResWatch watch) {
    for (unsigned i = 0; i < timeline->watches->len; i++) {
        const ResWatch *other = &g_array_index(timeline->watches, ResWatch, i);
        if (other->range.start == watch.range.start && other->range.end == watch.range.end &&
            other->kinds == watch.kinds) {
            g_array_remove_index(timeline->watches, i);
            return;
        }
    }
}

/* The nearest hidden entry at @from's pc that lies strictly before or after its moment, or NULL. */
static const Entry *next_entry(const GArray *entries, Entry from, bool backward) {
    size_t low = 0, high = entries->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = compare_entries(&g_array_index(entries, Entry, middle), &from);
        if (order < 0 || (order == 0 && !backward))
            low = middle + 1;
        else
            high = middle;
    }
    if (backward ? low == 0 : low == entries->len)
        return NULL;
    const Entry *entry = &g_array_index(entries, Entry, backward ? low - 1 : low);
    return entry->pc == from.pc ? entry : NULL;
}

/* @goal, or the first hidden entry on the way to it that has a breakpoint. */
static Moment stop_at_entries(const Timeline *timeline, Moment here, Moment goal, bool backward) {
    for (unsigned i = 0; i < timeline->breakpoints->len; i++) {
        Entry from = {g_array_index(timeline->breakpoints, uint64_t, i), here};
        const Entry *entry = next_entry(timeline->entries, from, backward);
        if (entry && (backward ? is_older(goal, entry->moment) : is_older(entry->moment, goal)))
            goal = entry->moment;
    }
    return goal;
}

/* A summary's writes lie between its last hidden entry and the position after it, going forward;
 * going backward, between its first and its own position.  Either way a watch stops at a position,
 * where its value is known. */
static ResPosition position_passed(Moment moment, bool backward) {
    return moment.position - (backward && moment.entry);
}

/* A layer that skips guessed steps does not see them write, but the schedule does.  Moves @end to
 * where a watch stops for the nearest such write, if that is on the way from @from. */
static const ResWatch *stop_at_contested_write(const Timeline *timeline, ResPosition from,
                                               bool backward, ResPosition *end) {
    const ResSchedule *schedule = res_suffix_schedule(timeline->suffix);
    const ResWatch *found = NULL;
    for (unsigned i = 0; schedule && i < timeline->watches->len; i++) {
        const ResWatch *watch = &g_array_index(timeline->watches, ResWatch, i);
        for (uint32_t j = 0; watch->kinds & RES_WATCH_WRITE && j < schedule->events->len; j++) {
            const ResEvent *event = res_schedule_event(schedule, j);
            ResPosition stop = event->position - !backward;
            if (res_event_writes(event->kind) && res_range_overlaps(event->range, watch->range) &&
                (backward ? from < stop && stop <= *end : *end <= stop && stop < from)) {
                *end = stop;
                found = watch;
            }
        }
    }
    return found;
}

/* Goes no further than @end. */
static MoveEnd move_to(Timeline *timeline, const Motion *motion, ResPosition end, ResWatch *watch) {
    Moment here = view_moment(timeline->view);
    ResPosition from = position_passed(here, motion->backward);
    const ResWatch *written = stop_at_contested_write(timeline, from, motion->backward, &end);
    Moment goal = stop_at_entries(timeline, here, (Moment){end, 0}, motion->backward);

    const ResScan scan = {.breakpoints = (const void *)timeline->breakpoints->data,
                          .breakpoint_count = timeline->breakpoints->len,
                          .watches = (const void *)timeline->watches->data,
                          .watch_count = timeline->watches->len,
                          .within = motion->within,
                          .bound = position_passed(goal, motion->backward),
                          .interrupted = motion->interrupted,
                          .context = motion->context};
    size_t index = 0;
    switch (view_scan(timeline->view, from, &scan, &index)) {
    case RES_SCAN_BREAKPOINT: return MOVE_BREAKPOINT;
    case RES_SCAN_WATCH: *watch = scan.watches[index]; return MOVE_WATCH;
    case RES_SCAN_LEFT: return MOVE_STEPPED;
    case RES_SCAN_INTERRUPTED: return MOVE_INTERRUPTED;
    case RES_SCAN_BOUND: break;
    }
    if (!goal.entry && written) {
        *watch = *written;
        return MOVE_WATCH;
    }
    if (!goal.entry)
        return motion->stepping ? MOVE_STEPPED : MOVE_EXHAUSTED;
    view_seek(timeline->view, goal);
    return MOVE_BREAKPOINT;
}

/* Where a step of @motion's thread ends, which has one to take from @from.  A range is left in
 * @motion only as far as no other thread runs. */
static ResPosition end_of_step(const Timeline *timeline, Motion *motion, ResPosition from) {
    const ResSuffix *suffix = timeline->suffix;
    if (motion->within.start < motion->within.end) {
        if (res_suffix_thread_count(suffix) == 1)
            return motion->backward ? res_suffix_steps(suffix) : 0;
        const ResSegment *segment = res_suffix_segment_at(suffix, from);
        if (segment && segment->lwp == motion->lwp) {
            ResPosition end = segment->position - (motion->backward ? 0 : segment->steps - 1);
            if (end != from)
                return end;
        }
        motion->within = (ResRange){0};
    }
    if (motion->backward)
        return res_suffix_step_before(suffix, motion->lwp, from);
    ResPosition after = res_suffix_step_from(suffix, motion->lwp, from) - 1;
    ResPosition next = res_suffix_step_from(suffix, motion->lwp, after);
    /* Alone, it would cross the breakpoints of the others. */
    return next && !motion->alone ? next : after;
}

static bool has_breakpoint(const Timeline *timeline, uint64_t pc) {
    for (unsigned i = 0; i < timeline->breakpoints->len; i++)
        if (g_array_index(timeline->breakpoints, uint64_t, i) == pc)
            return true;
    return false;
}

/* Going forward, a watch stops just after the step that triggered it. */
static int lwp_of_stop(const Timeline *timeline, const Motion *motion, MoveEnd end) {
    if (end == MOVE_WATCH && !motion->backward)
        return res_suffix_segment_at(timeline->suffix, view_moment(timeline->view).position + 1)
            ->lwp;
    return end == MOVE_STEPPED ? motion->lwp : timeline_lwp(timeline);
}

static MoveEnd stop_for(Timeline *timeline, int lwp, MoveEnd end) {
    timeline->stopped_lwp = lwp;
    timeline->stopped_at = view_moment(timeline->view).position;
    return end;
}

MoveEnd timeline_move(Timeline *timeline, const Motion *request, ResWatch *watch) {
    const ResSuffix *suffix = timeline->suffix;
    Motion motion = *request;
    ResPosition from = position_passed(view_moment(timeline->view), motion.backward);
    ResPosition bound = motion.backward ? res_suffix_steps(suffix) : res_suffix_end(suffix);
    if (motion.backward && motion.lwp) {
        /* Before its oldest step a thread has no pc for gdb to stop at. */
        if (!res_suffix_step_before(suffix, motion.lwp, from))
            return stop_for(timeline, motion.lwp, MOVE_EXHAUSTED);
        bound = res_suffix_step_from(suffix, motion.lwp, bound);
    }
    if (from == bound)
        return stop_for(timeline, motion.alone ? motion.lwp : timeline_lwp(timeline),
                        MOVE_EXHAUSTED);
    /* The last stop was for another thread, so this one's breakpoint has not been reported. */
    if (!motion.backward && !motion.alone &&
        timeline_stopped_lwp(timeline) != timeline_lwp(timeline) &&
        motion.lwp != timeline_lwp(timeline) &&
        has_breakpoint(timeline, view_registers(timeline->view)->pc))
        return stop_for(timeline, timeline_lwp(timeline), MOVE_BREAKPOINT);

    motion.stepping &=
        motion.backward || res_suffix_step_from(suffix, motion.lwp, from) > res_suffix_end(suffix);
    if (motion.stepping)
        bound = end_of_step(timeline, &motion, from);
    else
        motion.within = (ResRange){0};
    bound = MAX(bound, res_suffix_end(suffix));
    for (;;) {
        MoveEnd end = move_to(timeline, &motion, bound, watch);
        int lwp = lwp_of_stop(timeline, &motion, end);
        bool is_foreign =
            lwp != motion.lwp && (end == MOVE_BREAKPOINT || (end == MOVE_WATCH && motion.alone));
        Moment here = view_moment(timeline->view);
        if (is_foreign && here.position == bound && !here.entry &&
            (motion.stepping || motion.alone))
            return stop_for(timeline, motion.lwp, motion.stepping ? MOVE_STEPPED : MOVE_EXHAUSTED);
        if (!is_foreign || !motion.alone)
            return stop_for(timeline, motion.alone ? motion.lwp : lwp, end);
    }
}
