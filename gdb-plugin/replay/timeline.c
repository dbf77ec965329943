#include "timeline.h"

typedef struct {
    uint64_t pc;
    Moment moment;
} Entry;

struct Timeline {
    ResSuffix *suffix;
    View *view;
    GArray *entries; /* every hidden one, by pc and then oldest first */
    GArray *breakpoints, *watches;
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

MoveEnd timeline_move(Timeline *timeline, const Motion *motion, ResWatch *watch) {
    Moment here = view_moment(timeline->view);
    ResPosition from = position_passed(here, motion->backward);
    ResPosition end = motion->backward ? res_suffix_steps(timeline->suffix) : 0;
    if (from == end)
        return MOVE_EXHAUSTED;
    if (motion->stepping && motion->within.start >= motion->within.end)
        end = motion->backward ? from + 1 : from - 1;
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
    if (!goal.entry)
        return motion->stepping ? MOVE_STEPPED : MOVE_EXHAUSTED;
    view_seek(timeline->view, goal);
    return MOVE_BREAKPOINT;
}
