#include "suffix/suffix_private.h"

#include "suffix/replay.h"

static void clear_segment(void *segment) {
    g_free((ResHiddenEntry *)((ResSegment *)segment)->entries);
}

ResSuffix *res_suffix_new(ResCode *code) {
    ResSuffix *suffix = g_new0(ResSuffix, 1);
    suffix->references = 1;
    suffix->code = code;
    suffix->segments = g_array_new(false, false, sizeof(ResSegment));
    g_array_set_clear_func(suffix->segments, clear_segment);
    suffix->paths = g_ptr_array_new_with_free_func((GDestroyNotify)res_path_free);
    suffix->alternatives = g_array_new(false, false, sizeof(ResAlternative));
    suffix->threads = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    suffix->waypoints = g_ptr_array_new_with_free_func((GDestroyNotify)res_checkpoint_free);
    suffix->marks = g_array_new(false, false, sizeof(ResTrack));
    for (ResGrade layer = 0; layer < RES_GRADE_COUNT; layer++) {
        suffix->facts[layer] = g_array_new(false, false, sizeof(ResFact));
        suffix->checkpoints[layer] = g_ptr_array_new();
    }
    return suffix;
}

void res_life_notes_clear(ResLifeNotes *notes) {
    g_strfreev(notes->files);
    g_strfreev(notes->missing);
    g_free(notes->failure);
    *notes = (ResLifeNotes){0};
}

ResSuffix *res_suffix_ref(ResSuffix *suffix) {
    suffix->references++;
    return suffix;
}

void res_suffix_free(ResSuffix *suffix) {
    if (!suffix || --suffix->references)
        return;
    g_clear_pointer(&suffix->data, g_bytes_unref);
    res_life_notes_clear(&suffix->life_notes);
    for (ResGrade layer = 0; layer < RES_GRADE_COUNT; layer++) {
        g_array_unref(suffix->facts[layer]);
        g_ptr_array_unref(suffix->checkpoints[layer]);
    }
    g_ptr_array_unref(suffix->waypoints);
    g_array_unref(suffix->marks);
    g_array_unref(suffix->alternatives);
    g_ptr_array_unref(suffix->paths);
    g_array_unref(suffix->segments);
    g_ptr_array_unref(suffix->threads);
    res_ranges_deinit(&suffix->shared);
    res_ranges_deinit(&suffix->always_shared);
    res_schedule_free(suffix->schedule);
    res_memory_free(suffix->imagined_memory);
    g_free(suffix);
}

void res_suffix_prepend(ResSuffix *suffix, const ResSegment *segment, const ResPath *path) {
    g_return_if_fail(segment->steps > 0);
    ResSegment copy = *segment;
    copy.position = res_suffix_steps(suffix) + segment->steps;
    copy.entries = g_memdup2(segment->entries, segment->entry_count * sizeof *segment->entries);
    res_suffix_note_thread(suffix, &copy);
    g_array_append_val(suffix->segments, copy);
    g_ptr_array_add(suffix->paths, path ? res_path_copy(path) : res_path_new());
    suffix->state = RES_SUFFIX_UNCHECKED;
}

void res_suffix_prepend_part(ResSuffix *suffix, const ResSuffix *source, ResPosition from,
                             ResPosition to, ResGrade grade) {
    while (from < to) {
        size_t index = res_suffix_segment_index(source, from + 1);
        ResSegment segment = *res_suffix_segment(source, index);
        segment.grade = grade == RES_GRADE_COUNT ? segment.grade : grade;
        segment.frames = from == res_segment_end(&segment) ? segment.frames : 0;
        ResPosition oldest = MIN(to, segment.position);
        if (oldest - from == segment.steps) {
            res_suffix_prepend(suffix, &segment, res_suffix_segment_path(source, index));
        } else {
            g_autoptr(ResPath) path = res_path_new();
            ResTrack track = res_track_at(source, oldest);
            segment.pc = track.pc;
            segment.steps = oldest - from;
            while (track.position > from + 1) {
                const ResInstruction *instruction = res_code_at(source->code, track.pc);
                res_track_step(&track, source);
                res_path_add(path, instruction, track.pc);
            }
            res_suffix_prepend(suffix, &segment, path);
        }
        from = oldest;
    }
}

void res_suffix_borrow_replay(ResSuffix *suffix, const ResSuffix *source) {
    const GPtrArray *checkpoints = source->checkpoints[RES_LIKELY];
    for (guint i = 0; i < checkpoints->len; i++)
        g_ptr_array_add(suffix->waypoints, res_checkpoint_copy(checkpoints->pdata[i]));
}

void res_suffix_set_data(ResSuffix *suffix, GBytes *data) {
    g_clear_pointer(&suffix->data, g_bytes_unref);
    suffix->data = g_bytes_ref(data);
}

void res_suffix_add_fact(ResSuffix *suffix, ResGrade layer, const ResFact *fact) {
    g_array_append_vals(suffix->facts[layer], fact, 1);
    suffix->state = RES_SUFFIX_UNCHECKED;
}

void res_suffix_add_alternative(ResSuffix *suffix, const ResAlternative *alternative) {
    g_array_append_vals(suffix->alternatives, alternative, 1);
}

static void copy_ranges(ResRanges *to, const ResRanges *from) {
    ResRanges copy = {0};
    if (from)
        res_ranges_add_all(&copy, from);
    res_ranges_deinit(to);
    *to = copy;
}

void res_suffix_set_shared(ResSuffix *suffix, const ResRanges *shared) {
    copy_ranges(&suffix->shared, shared);
    res_suffix_set_volatile(suffix, &suffix->shared);
}

void res_suffix_set_volatile(ResSuffix *suffix, const ResRanges *shared) {
    copy_ranges(&suffix->always_shared, shared);
    suffix->state = RES_SUFFIX_UNCHECKED;
}

void res_suffix_set_stop(ResSuffix *suffix, ResStop stop) {
    suffix->stop = stop;
}

void res_suffix_set_imagined(ResSuffix *suffix, ResMemory *memory, ResPosition end) {
    suffix->imagined_memory = res_memory_fork(memory);
    suffix->end = end;
    suffix->state = RES_SUFFIX_UNCHECKED;
}

bool res_suffix_is_imagined(const ResSuffix *suffix) {
    return suffix->imagined_memory != NULL;
}

ResPosition res_suffix_end(const ResSuffix *suffix) {
    return suffix->end;
}

ResLifeNotes *res_suffix_life_notes(ResSuffix *suffix) {
    return &suffix->life_notes;
}

ResCode *res_suffix_code(const ResSuffix *suffix) {
    return suffix->code;
}

uint64_t res_suffix_steps(const ResSuffix *suffix) {
    size_t count = suffix->segments->len;
    return count ? res_suffix_segment(suffix, count - 1)->position : 0;
}

bool res_suffix_replayed(const ResSuffix *suffix) {
    return suffix->state == RES_SUFFIX_REPLAYED;
}

ResStop res_suffix_stop(const ResSuffix *suffix) {
    return suffix->stop;
}

size_t res_suffix_segment_count(const ResSuffix *suffix) {
    return suffix->segments->len;
}

const ResSegment *res_suffix_segment(const ResSuffix *suffix, size_t index) {
    return &g_array_index(suffix->segments, ResSegment, index);
}

size_t res_suffix_segment_index(const ResSuffix *suffix, ResPosition position) {
    size_t low = 0, high = suffix->segments->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (res_suffix_segment(suffix, middle)->position >= position)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const ResSegment *res_suffix_segment_at(const ResSuffix *suffix, ResPosition position) {
    if (position == 0 || position > res_suffix_steps(suffix))
        return NULL;
    return res_suffix_segment(suffix, res_suffix_segment_index(suffix, position));
}

const ResAlternative *res_suffix_alternatives(const ResSuffix *suffix, size_t *count) {
    *count = suffix->alternatives->len;
    return (const ResAlternative *)suffix->alternatives->data;
}

const ResPath *res_suffix_segment_path(const ResSuffix *suffix, size_t index) {
    return g_ptr_array_index(suffix->paths, index);
}

const ResFact *res_suffix_facts(const ResSuffix *suffix, ResGrade layer, size_t *count) {
    *count = suffix->facts[layer]->len;
    return (const ResFact *)suffix->facts[layer]->data;
}

const ResRanges *res_suffix_shared(const ResSuffix *suffix) {
    return &suffix->shared;
}

const ResRanges *res_suffix_volatile(const ResSuffix *suffix) {
    return &suffix->always_shared;
}

const ResRegisters *res_suffix_end_registers(const ResSuffix *suffix) {
    return &res_core_thread(res_code_core(suffix->code), 0)->registers;
}
