/* Which of a suffix's steps belong to each thread. */
#include "suffix/track.h"

static const ResSegment *segment_of(const ResSuffix *suffix, const GArray *own, size_t index) {
    return res_suffix_segment(suffix, g_array_index(own, guint, index));
}

size_t res_suffix_thread_count(const ResSuffix *suffix) {
    return suffix->threads->len;
}

int res_suffix_thread_lwp(const ResSuffix *suffix, size_t thread) {
    return segment_of(suffix, suffix->threads->pdata[thread], 0)->lwp;
}

/* The number of threads, if @lwp has no steps. */
static size_t index_of(const ResSuffix *suffix, int lwp) {
    size_t thread = 0;
    while (thread < suffix->threads->len && res_suffix_thread_lwp(suffix, thread) != lwp)
        thread++;
    return thread;
}

const ResThread *res_suffix_find_thread(const ResSuffix *suffix, int lwp) {
    const ResCore *core = res_code_core(suffix->code);
    for (size_t i = 0; i < res_core_thread_count(core); i++)
        if (res_core_thread(core, i)->lwp == lwp)
            return res_core_thread(core, i);
    return NULL;
}

void res_suffix_note_thread(ResSuffix *suffix, ResSegment *segment) {
    segment->thread = (uint32_t)index_of(suffix, segment->lwp);
    if (segment->thread == suffix->threads->len)
        g_ptr_array_add(suffix->threads, g_array_new(false, false, sizeof(guint)));
    GArray *own = suffix->threads->pdata[segment->thread];
    segment->next_pc = own->len ? segment_of(suffix, own, own->len - 1)->pc
                                : res_suffix_find_thread(suffix, segment->lwp)->registers.pc;
    g_array_append_val(own, suffix->segments->len);
}

bool res_suffix_ends_thread(const ResSuffix *suffix, size_t index) {
    const GArray *own = suffix->threads->pdata[res_suffix_segment(suffix, index)->thread];
    return g_array_index(own, guint, 0) == index;
}

/* How many of a thread's segments have no step that is older than @position. */
static size_t count_newer(const ResSuffix *suffix, const GArray *own, ResPosition position) {
    size_t low = 0, high = own->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (segment_of(suffix, own, middle)->position > position)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

ResPosition res_suffix_step_before(const ResSuffix *suffix, int lwp, ResPosition position) {
    size_t thread = index_of(suffix, lwp);
    if (thread == suffix->threads->len)
        return 0;
    const GArray *own = suffix->threads->pdata[thread];
    size_t newer = count_newer(suffix, own, position);
    return newer < own->len ? MAX(position, res_segment_end(segment_of(suffix, own, newer))) + 1
                            : 0;
}

ResPosition res_suffix_step_from(const ResSuffix *suffix, int lwp, ResPosition position) {
    size_t thread = index_of(suffix, lwp);
    if (thread == suffix->threads->len)
        return 0;
    const GArray *own = suffix->threads->pdata[thread];
    size_t newer = count_newer(suffix, own, position);
    if (newer < own->len && res_segment_end(segment_of(suffix, own, newer)) < position)
        return position;
    return newer ? segment_of(suffix, own, newer - 1)->position : 0;
}

uint64_t res_suffix_own_steps(const ResSuffix *suffix, int lwp, ResPosition position) {
    size_t thread = index_of(suffix, lwp);
    if (thread == suffix->threads->len)
        return 0;
    if (suffix->threads->len == 1)
        return MIN(position, res_suffix_steps(suffix));
    const GArray *own = suffix->threads->pdata[thread];
    uint64_t steps = 0;
    for (size_t i = 0; i < own->len && res_segment_end(segment_of(suffix, own, i)) < position;
         i++) {
        const ResSegment *segment = segment_of(suffix, own, i);
        steps += MIN(position, segment->position) - res_segment_end(segment);
    }
    return steps;
}

ResPosition res_suffix_own_step(const ResSuffix *suffix, int lwp, uint64_t count) {
    size_t thread = index_of(suffix, lwp);
    const GArray *own = thread < suffix->threads->len ? suffix->threads->pdata[thread] : NULL;
    ResPosition position = 0;
    for (size_t i = 0; own && i < own->len && count; i++) {
        const ResSegment *segment = segment_of(suffix, own, i);
        uint64_t taken = MIN(count, segment->steps);
        position = res_segment_end(segment) + taken;
        count -= taken;
    }
    return position;
}

ResTrack res_track_of_thread(const ResSuffix *suffix, int lwp, ResPosition position) {
    ResTrack track = res_track_at(suffix, res_suffix_step_from(suffix, lwp, position));
    if (!track.position)
        track.pc = res_suffix_find_thread(suffix, lwp)->registers.pc;
    return track;
}

void res_track_step_thread(ResTrack *track, const ResSuffix *suffix, int lwp) {
    size_t segment = track->segment;
    res_track_step(track, suffix);
    if (!track->position ||
        (track->segment != segment && res_suffix_segment(suffix, track->segment)->lwp != lwp))
        *track = res_track_of_thread(suffix, lwp, track->position);
}
