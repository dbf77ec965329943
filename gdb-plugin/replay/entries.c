#include "entries.h"

#include "analysis/layers.h"
#include "corefile/unwind.h"
#include "flow/flow.h"
#include "suffix/track.h"
#include "x86/abi.h"

typedef struct {
    ResPosition position;
    ResHiddenEntry entry;
    ResBits bp;
} Call;

struct Entries {
    ResFlow *flow;
    GHashTable *by_position; /* to a GArray of ResHiddenEntry */
    GArray *calls;           /* of Call, oldest first: those that the suffix does not name */
};

/* The entry of the function that holds @pc, or 0. */
static uint64_t function_around(ResFlow *flow, uint64_t pc) {
    const ResRoutine *function = res_flow_routine_around(flow, pc);
    return function ? res_block_start(function->entry) : 0;
}

/* The same, if a frame entered at @called can get there. */
static uint64_t function_reached(ResFlow *flow, uint64_t called, uint64_t pc) {
    const ResRoutine *frame = res_flow_routine(flow, called);
    uint64_t entry = function_around(flow, pc);
    uint32_t index;
    return frame && entry && res_routine_find(frame, entry, &index) ? entry : 0;
}

/* Whether @summary begins at a call, and ends in the frame which that makes. */
static bool find_call(ResFlow *flow, ResLayers *layers, const ResSegment *summary,
                      ResHiddenEntry *entry) {
    const ResInstruction *call = res_code_at(res_suffix_code(layers->suffix), summary->pc);
    if (summary->summary != RES_SUMMARY_STRETCH || !call || call->control != RES_CONTROL_CALL)
        return false;
    ResBits sp = res_layers_state(layers, RES_GUESSED, summary->position).registers->slots[RES_RSP];
    const ResState after = res_layers_state(layers, RES_GUESSED, summary->position - 1);
    const ResFrame frame = res_frame_innermost(after.registers);
    ResBits cfa = res_frame_cfa(&after, &frame, true);
    if (!res_bits_is_exact(sp) || !res_bits_is_exact(cfa) || cfa.value != sp.value)
        return false;
    uint64_t target = res_flow_call_target(flow, call);
    *entry = (ResHiddenEntry){target ? target : function_around(flow, frame.pc),
                              sp.value - RES_ABI_WORD, res_instruction_end(call)};
    return entry->pc != 0;
}

/* Follows each of @called with the function that its frame is in by the time of @end_pc. */
static GArray *with_functions(ResFlow *flow, const ResHiddenEntry *called, size_t count,
                              uint64_t end_pc) {
    GArray *all = g_array_new(FALSE, FALSE, sizeof(ResHiddenEntry));
    for (size_t i = 0; i < count; i++) {
        ResHiddenEntry entry = called[i];
        g_array_append_val(all, entry);
        const ResHiddenEntry *next = i + 1 < count ? &called[i + 1] : NULL;
        if (next && next->sp == entry.sp)
            continue;
        entry.pc = function_reached(flow, entry.pc, next ? next->return_address - 1 : end_pc);
        if (entry.pc && entry.pc != called[i].pc)
            g_array_append_val(all, entry);
    }
    return all;
}

static void add_segment(Entries *entries, ResLayers *layers, const ResSegment *segment) {
    const ResHiddenEntry *called = segment->entries;
    size_t count = segment->entry_count;
    Call call = {.position = segment->position};
    if (!count) {
        if (!find_call(entries->flow, layers, segment, &call.entry))
            return;
        call.bp = res_layers_state(layers, RES_GUESSED, call.position).registers->slots[RES_RBP];
        g_array_append_val(entries->calls, call);
        called = &call.entry;
        count = 1;
    }
    uint64_t end_pc = res_track_at(layers->suffix, segment->position - 1).pc;
    g_hash_table_insert(entries->by_position, GSIZE_TO_POINTER(segment->position),
                        with_functions(entries->flow, called, count, end_pc));
}

Entries *entries_new(ResSuffix *suffix) {
    Entries *entries = g_new(Entries, 1);
    *entries = (Entries){res_flow_new(res_suffix_code(suffix)),
                         g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                         g_array_new(FALSE, FALSE, sizeof(Call))};
    g_auto(ResLayers) layers = res_layers(suffix, RES_GUESSED);
    for (size_t i = res_suffix_segment_count(suffix); i-- > 0;)
        add_segment(entries, &layers, res_suffix_segment(suffix, i));
    return entries;
}

void entries_free(Entries *entries) {
    g_array_unref(entries->calls);
    g_hash_table_unref(entries->by_position);
    res_flow_free(entries->flow);
    g_free(entries);
}

const ResHiddenEntry *entries_at(const Entries *entries, ResPosition position, size_t *count) {
    const GArray *found = g_hash_table_lookup(entries->by_position, GSIZE_TO_POINTER(position));
    *count = found ? found->len : 0;
    return found ? (const ResHiddenEntry *)found->data : NULL;
}

Caller entries_caller(const Entries *entries, ResPosition position, uint64_t pc, uint64_t slot) {
    for (unsigned i = entries->calls->len; i-- > 0;) {
        const Call *call = &g_array_index(entries->calls, Call, i);
        if (call->position <= position || call->entry.sp != slot)
            continue;
        if (!function_reached(entries->flow, call->entry.pc, pc))
            break;
        return (Caller){res_bits_exact(call->entry.return_address), call->bp};
    }
    return (Caller){RES_BITS_UNKNOWN, RES_BITS_UNKNOWN};
}
