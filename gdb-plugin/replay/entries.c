#include "entries.h"

#include "suffix/track.h"

/* The entry of the function that holds @pc, if a frame entered at @called can get there; or 0. */
static uint64_t function_reached(ResFlow *flow, uint64_t called, uint64_t pc) {
    const ResRoutine *frame = res_flow_routine(flow, called);
    const ResRoutine *function = res_flow_routine_around(flow, pc);
    uint64_t entry = function ? res_block_start(function->entry) : 0;
    uint32_t index;
    return frame && function && res_routine_find(frame, entry, &index) ? entry : 0;
}

GArray *entries_of(ResFlow *flow, const ResSuffix *suffix, const ResSegment *segment) {
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(ResHiddenEntry));
    for (size_t i = 0; i < segment->entry_count; i++) {
        ResHiddenEntry entry = segment->entries[i];
        g_array_append_val(entries, entry);
        const ResHiddenEntry *next = i + 1 < segment->entry_count ? &segment->entries[i + 1] : NULL;
        if (next && next->sp == entry.sp)
            continue;
        uint64_t pc =
            next ? next->return_address - 1 : res_track_at(suffix, segment->position - 1).pc;
        entry.pc = function_reached(flow, entry.pc, pc);
        if (entry.pc && entry.pc != segment->entries[i].pc)
            g_array_append_val(entries, entry);
    }
    return entries;
}
