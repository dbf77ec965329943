/* A suffix to the bytes of its file. */
#include "suffix/format.h"
#include "suffix/path.h"
#include "suffix/suffix_private.h"
#include "suffix/waypoints.h"

static void put_bytes(GString *out, const void *bytes, size_t size) {
    if (size > 0)
        g_string_append_len(out, bytes, (gssize)size);
}

/* Writes @value as its distance from @previous, which it then replaces. */
static void put_delta(GString *out, uint64_t value, uint64_t *previous) {
    res_varint_append(out, res_zigzag(value - *previous));
    *previous = value;
}

static void put_string(GString *out, const char *text) {
    g_string_append(out, text ? text : "");
    g_string_append_c(out, '\0');
}

static void put_origin(GString *out, const ResCore *core) {
    put_string(out, res_core_path(core));
    put_string(out, res_core_digest(core));
    res_varint_append(out, res_core_module_count(core));
    for (size_t i = 0; i < res_core_module_count(core); i++) {
        const ResModule *module = res_core_module(core, i);
        put_string(out, module->name);
        put_string(out, module->path);
        put_string(out, module->build_id);
    }
}

static void put_range(GString *out, ResRange range) {
    res_varint_append(out, range.start);
    res_varint_append(out, range.end - range.start);
}

static void put_ranges(GString *out, const ResRanges *ranges) {
    res_varint_append(out, ranges->count);
    for (size_t i = 0; i < ranges->count; i++)
        put_range(out, ranges->items[i]);
}

static void put_data(GString *out, GBytes *data) {
    res_varint_append(out, g_bytes_get_size(data));
    put_bytes(out, g_bytes_get_data(data, NULL), g_bytes_get_size(data));
}

static void put_path(GString *out, const ResPath *path) {
    res_varint_append(out, path->branch_count);
    put_bytes(out, path->branches.data, path->branches.size);
    res_varint_append(out, path->targets.size);
    put_bytes(out, path->targets.data, path->targets.size);
}

static void put_segments(GString *out, const ResSuffix *suffix) {
    uint64_t lwp = 0, pc = 0;
    res_varint_append(out, res_suffix_segment_count(suffix));
    for (size_t i = 0; i < res_suffix_segment_count(suffix); i++) {
        const ResSegment *segment = res_suffix_segment(suffix, i);
        put_delta(out, (uint64_t)segment->lwp, &lwp);
        put_delta(out, segment->pc, &pc);
        res_varint_append(out, segment->grade);
        res_varint_append(out, segment->summary);
        res_varint_append(out, segment->spliced);
        res_varint_append(out, segment->steps);
        if (res_suffix_stop(suffix) == RES_STOP_START)
            res_varint_append(out, res_zigzag((uint64_t)segment->frames));
        res_varint_append(out, segment->entry_count);
        for (size_t entry = 0; entry < segment->entry_count; entry++) {
            res_varint_append(out, segment->entries[entry].pc);
            res_varint_append(out, segment->entries[entry].sp);
            res_varint_append(out, segment->entries[entry].return_address);
        }
        put_path(out, res_suffix_segment_path(suffix, i));
    }
}

static GString *encode_facts(const ResSuffix *suffix, ResGrade layer) {
    GString *out = g_string_new(NULL);
    size_t count = 0;
    const ResFact *facts = res_suffix_facts(suffix, layer, &count);
    uint64_t position = 0, address = 0;
    res_varint_append(out, count);
    for (size_t i = 0; i < count; i++) {
        const ResFact *fact = &facts[i];
        res_varint_append(out, fact->kind);
        /* Replay takes a fact from before the oldest step at that step. */
        put_delta(out, MIN(fact->position, res_suffix_steps(suffix)), &position);
        if (res_fact_is_in_memory(fact->kind))
            put_delta(out, fact->where, &address);
        else
            res_varint_append(out, fact->where);
        if (res_fact_has_size(fact->kind))
            res_varint_append(out, fact->size);
        if (fact->kind == RES_FACT_DATA)
            res_varint_append(out, fact->bits.value);
        if (res_fact_has_bits(fact->kind)) {
            res_varint_append(out, res_zigzag(fact->bits.value & fact->bits.known));
            res_varint_append(out, res_zigzag(fact->bits.known));
        }
    }
    return out;
}

static void put_layers(GString *out, const ResSuffix *suffix) {
    g_autoptr(GString) better = NULL;
    for (ResGrade layer = 0; layer < RES_GRADE_COUNT; layer++) {
        GString *facts = encode_facts(suffix, layer);
        bool repeats = better && g_string_equal(facts, better);
        res_varint_append(out, repeats);
        if (!repeats)
            put_bytes(out, facts->str, facts->len);
        if (better)
            g_string_free(better, TRUE);
        better = facts;
    }
}

static void put_alternatives(GString *out, const ResSuffix *suffix) {
    size_t count = 0;
    const ResAlternative *alternatives = res_suffix_alternatives(suffix, &count);
    res_varint_append(out, count);
    for (size_t i = 0; i < count; i++) {
        res_varint_append(out, alternatives[i].newest);
        res_varint_append(out, alternatives[i].oldest);
        res_varint_append(out, alternatives[i].pc);
        res_varint_append(out, alternatives[i].steps);
        put_bytes(out, &alternatives[i].margin, sizeof alternatives[i].margin);
    }
}

static void put_schedule(GString *out, const ResSchedule *schedule) {
    put_ranges(out, &schedule->contested);
    res_varint_append(out, schedule->horizon);
    res_varint_append(out, schedule->events->len);
    for (uint32_t i = 0; i < schedule->events->len; i++) {
        const ResEvent *event = res_schedule_event(schedule, i);
        res_varint_append(out, event->position);
        res_varint_append(out, event->call);
        put_range(out, event->range);
        res_varint_append(out, event->kind);
        res_varint_append(out, event->atomic);
    }
    res_varint_append(out, schedule->orderings->len);
    for (uint32_t i = 0; i < schedule->orderings->len; i++) {
        const ResOrdering *ordering = &g_array_index(schedule->orderings, ResOrdering, i);
        res_varint_append(out, ordering->earlier);
        res_varint_append(out, ordering->later);
        res_varint_append(out, ordering->forced);
    }
    res_varint_append(out, schedule->unseen->len);
    for (uint32_t i = 0; i < schedule->unseen->len; i++) {
        res_varint_append(out, g_array_index(schedule->unseen, ResUnseenWrite, i).position);
        put_range(out, g_array_index(schedule->unseen, ResUnseenWrite, i).range);
    }
    for (ResTally tally = 0; tally < RES_TALLY_COUNT; tally++)
        res_varint_append(out, schedule->tallies[tally]);
}

GString *res_format_encode(const ResSuffix *suffix) {
    GString *out = g_string_new(NULL);
    g_string_printf(out, RES_FORMAT_MAGIC "%d\n", RES_FORMAT_VERSION);
    put_origin(out, res_code_core(res_suffix_code(suffix)));
    res_varint_append(out, res_suffix_stop(suffix));
    put_ranges(out, res_suffix_shared(suffix));
    put_segments(out, suffix);
    if (res_suffix_stop(suffix) == RES_STOP_START)
        put_data(out, suffix->data);
    put_layers(out, suffix);
    put_alternatives(out, suffix);
    if (res_suffix_stop(suffix) == RES_STOP_START)
        res_waypoints_encode(out, suffix);
    if (res_suffix_schedule(suffix)) {
        put_ranges(out, res_suffix_volatile(suffix));
        put_schedule(out, res_suffix_schedule(suffix));
    }
    uint8_t checksum[RES_FORMAT_CHECKSUM_SIZE];
    res_format_checksum(out->str, out->len, checksum);
    put_bytes(out, checksum, sizeof checksum);
    return out;
}
