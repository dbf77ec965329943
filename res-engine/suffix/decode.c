/* The bytes of a file to a suffix.  Nothing in them is trusted. */
#include "suffix/format.h"
#include "suffix/path.h"
#include "suffix/suffix_private.h"
#include "suffix/waypoints.h"

#include <math.h>

/* Hours of replay.  A loop without branches takes no room in a file, so size is no bound. */
#define MAX_STEPS (UINT64_C(1) << 40)

typedef struct {
    ResReader *reader;
    const char *invalid; /* the first such field; those after it read as 0 */
} Decoder;

static bool require(Decoder *decoder, bool holds, const char *field) {
    if (!decoder->invalid && (!holds || decoder->reader->failed))
        decoder->invalid = field;
    return !decoder->invalid;
}

static uint64_t get_number(Decoder *decoder, uint64_t most, const char *field) {
    uint64_t value = res_read_uleb128(decoder->reader);
    return require(decoder, value <= most, field) ? value : 0;
}

static uint64_t get_word(Decoder *decoder, const char *field) {
    return get_number(decoder, UINT64_MAX, field);
}

static uint64_t get_delta(Decoder *decoder, uint64_t *previous, const char *field) {
    *previous += res_unzigzag(get_word(decoder, field));
    return *previous;
}

/* Each item takes at least a byte. */
static size_t get_count(Decoder *decoder, const char *field) {
    return get_number(decoder, decoder->reader->left, field);
}

const char *res_format_decode_origin(ResReader *reader, ResOrigin *origin) {
    Decoder decoder = {reader, NULL};
    origin->modules = g_array_new(false, false, sizeof(ResNamedModule));
    origin->core_path = res_read_string(reader);
    require(&decoder, g_path_is_absolute(origin->core_path), "core path");
    origin->core_digest = res_read_string(reader);
    size_t count = get_count(&decoder, "module count");
    require(&decoder, count > 0, "module count");
    for (size_t i = 0; i < count && !decoder.invalid; i++) {
        ResNamedModule module;
        module.name = res_read_string(reader);
        module.path = res_read_string(reader);
        module.build_id = res_read_string(reader);
        require(&decoder, g_path_is_absolute(module.path) || (i > 0 && !*module.path),
                "module path");
        g_array_append_val(origin->modules, module);
    }
    return decoder.invalid;
}

static ResRange get_range(Decoder *decoder, const char *field) {
    uint64_t start = get_word(decoder, field);
    uint64_t size = get_number(decoder, UINT64_MAX - start, field);
    require(decoder, size > 0, field);
    return res_range(start, size);
}

static void get_shared(Decoder *decoder, ResRanges *shared) {
    uint64_t end = 0;
    for (size_t left = get_count(decoder, "shared range count"); left && !decoder->invalid;
         left--) {
        ResRange range = get_range(decoder, "shared range");
        if (require(decoder, range.start >= end, "shared range"))
            res_ranges_add(shared, range);
        end = range.end;
    }
}

static GArray *get_entries(Decoder *decoder) {
    GArray *entries = g_array_new(false, false, sizeof(ResHiddenEntry));
    for (size_t left = get_count(decoder, "entry count"); left && !decoder->invalid; left--) {
        ResHiddenEntry entry;
        entry.pc = get_word(decoder, "entry");
        entry.sp = get_word(decoder, "entry");
        entry.return_address = get_word(decoder, "entry");
        g_array_append_val(entries, entry);
    }
    return entries;
}

/* The result borrows the file's bytes. */
static ResPathBytes get_path_bytes(Decoder *decoder, size_t size, const char *field) {
    const uint8_t *bytes = res_read_bytes(decoder->reader, size);
    require(decoder, bytes != NULL, field);
    return (ResPathBytes){(uint8_t *)bytes, size, size};
}

static ResPath get_path(Decoder *decoder, uint64_t steps) {
    ResPath path = {.branch_count = get_number(decoder, steps, "branch count")};
    path.branches = get_path_bytes(decoder, (path.branch_count + 7) / 8, "branch list");
    path.targets = get_path_bytes(decoder, get_count(decoder, "target list"), "target list");
    return path;
}

static void get_segments(Decoder *decoder, ResSuffix *suffix) {
    uint64_t lwp = 0, pc = 0;
    for (size_t left = get_count(decoder, "segment count"); left && !decoder->invalid; left--) {
        ResSegment segment = {.lwp = (int)get_delta(decoder, &lwp, "thread")};
        require(decoder,
                lwp == (uint64_t)segment.lwp && res_suffix_find_thread(suffix, segment.lwp),
                "thread");
        segment.pc = get_delta(decoder, &pc, "pc");
        segment.grade = (ResGrade)get_number(decoder, RES_GRADE_COUNT - 1, "grade");
        segment.summary =
            (ResSummaryKind)get_number(decoder, RES_SUMMARY_COUNT - 1, "summary kind");
        segment.spliced = get_number(decoder, 1, "splice mark");
        segment.steps = get_number(decoder, MAX_STEPS - res_suffix_steps(suffix), "step count");
        require(decoder, segment.summary ? segment.steps == 1 : segment.steps > 0, "step count");
        if (res_suffix_stop(suffix) == RES_STOP_START)
            segment.frames = (int32_t)res_unzigzag(get_number(decoder, UINT32_MAX, "frame count"));
        g_autoptr(GArray) entries = get_entries(decoder);
        segment.entries = (const ResHiddenEntry *)entries->data;
        segment.entry_count = entries->len;
        ResPath path = get_path(decoder, segment.steps);
        if (!decoder->invalid)
            res_suffix_prepend(suffix, &segment, &path);
    }
}

static uint64_t get_fact_size(Decoder *decoder, const ResFact *fact) {
    if (fact->kind == RES_FACT_FORGET_REGISTERS)
        return get_number(decoder, RES_REGISTER_COUNT - fact->where, "register count");
    if (!res_fact_has_bits(fact->kind))
        return get_word(decoder, "fact size");
    uint64_t size = get_number(decoder, sizeof(uint64_t), "fact size");
    require(decoder, size > 0, "fact size");
    return size;
}

static void get_facts(Decoder *decoder, ResSuffix *suffix, ResGrade layer) {
    uint64_t position = 0, address = 0;
    for (size_t left = get_count(decoder, "fact count"); left && !decoder->invalid; left--) {
        ResFact fact = {.kind = (ResFactKind)get_number(decoder, RES_FACT_DATA, "fact kind")};
        fact.position = get_delta(decoder, &position, "fact position");
        require(decoder, fact.position <= res_suffix_steps(suffix), "fact position");
        fact.where = res_fact_is_in_memory(fact.kind)
                         ? get_delta(decoder, &address, "fact address")
                         : get_number(decoder, RES_REGISTER_COUNT - 1, "register");
        if (res_fact_has_size(fact.kind))
            fact.size = get_fact_size(decoder, &fact);
        if (fact.kind == RES_FACT_DATA) {
            size_t size = suffix->data ? g_bytes_get_size(suffix->data) : 0;
            fact.bits.value = get_number(decoder, size, "fact's data");
            require(decoder, fact.size && fact.size <= size - fact.bits.value, "fact's data");
        }
        if (res_fact_has_bits(fact.kind)) {
            fact.bits.value = res_unzigzag(get_word(decoder, "fact value"));
            fact.bits.known = res_unzigzag(get_word(decoder, "fact value"));
            require(decoder, !(fact.bits.value & ~fact.bits.known), "fact value");
        }
        res_suffix_add_fact(suffix, layer, &fact);
    }
}

static void get_layers(Decoder *decoder, ResSuffix *suffix) {
    for (ResGrade layer = 0; layer < RES_GRADE_COUNT; layer++) {
        bool repeats = get_number(decoder, layer > 0, "layer mark");
        if (layer > 0 && repeats) {
            const GArray *better = suffix->facts[layer - 1];
            g_array_append_vals(suffix->facts[layer], better->data, better->len);
        } else {
            get_facts(decoder, suffix, layer);
        }
    }
}

static void get_alternatives(Decoder *decoder, ResSuffix *suffix) {
    uint64_t steps = res_suffix_steps(suffix);
    for (size_t left = get_count(decoder, "alternative count"); left && !decoder->invalid; left--) {
        ResAlternative alternative;
        alternative.newest = get_number(decoder, steps, "alternative's position");
        alternative.oldest = get_number(decoder, steps, "alternative's position");
        alternative.pc = get_word(decoder, "alternative's pc");
        alternative.steps = get_number(decoder, MAX_STEPS, "alternative's step count");
        res_read_record(decoder->reader, &alternative.margin, sizeof alternative.margin);
        require(decoder, !isnan(alternative.margin), "alternative's margin");
        res_suffix_add_alternative(suffix, &alternative);
    }
}

static void get_events(Decoder *decoder, ResSchedule *schedule, uint64_t steps) {
    ResPosition newest = 1;
    for (size_t left = get_count(decoder, "event count"); left && !decoder->invalid; left--) {
        ResEvent event;
        event.position = get_number(decoder, steps, "event's position");
        event.call = get_number(decoder, steps, "event's call");
        event.range = get_range(decoder, "event's range");
        event.kind = (ResEventKind)get_number(decoder, RES_EVENT_KIND_COUNT - 1, "event kind");
        event.atomic = get_number(decoder, 1, "event's mark");
        require(decoder, event.position >= newest, "event's position");
        require(decoder, res_event_is_access(event.kind) == !event.call, "event's call");
        newest = event.position;
        g_array_append_val(schedule->events, event);
    }
    for (size_t left = get_count(decoder, "ordering count"); left && !decoder->invalid; left--) {
        ResOrdering ordering;
        ordering.earlier = (uint32_t)get_number(decoder, UINT32_MAX, "ordering");
        ordering.later = (uint32_t)get_number(decoder, UINT32_MAX, "ordering");
        ordering.forced = get_number(decoder, 1, "ordering's mark");
        require(decoder,
                ordering.later < ordering.earlier && ordering.earlier < schedule->events->len,
                "ordering");
        g_array_append_val(schedule->orderings, ordering);
    }
}

static ResSchedule *get_schedule(Decoder *decoder, uint64_t steps) {
    ResSchedule *schedule = res_schedule_new();
    get_shared(decoder, &schedule->contested);
    schedule->horizon = get_number(decoder, steps, "horizon");
    get_events(decoder, schedule, steps);
    for (size_t left = get_count(decoder, "unseen write count"); left && !decoder->invalid;
         left--) {
        ResUnseenWrite write;
        write.position = get_number(decoder, steps, "unseen write");
        write.range = get_range(decoder, "unseen write");
        g_array_append_val(schedule->unseen, write);
    }
    for (ResTally tally = 0; tally < RES_TALLY_COUNT; tally++)
        schedule->tallies[tally] = get_word(decoder, "tally");
    return schedule;
}

const char *res_format_decode_history(ResReader *reader, ResSuffix *suffix) {
    Decoder decoder = {reader, NULL};
    res_suffix_set_stop(suffix, (ResStop)get_number(&decoder, RES_STOP_COUNT - 1, "stop reason"));
    get_shared(&decoder, &suffix->shared);
    get_segments(&decoder, suffix);
    if (res_suffix_stop(suffix) == RES_STOP_START) {
        ResPathBytes data = get_path_bytes(&decoder, get_count(&decoder, "data"), "data");
        suffix->data = g_bytes_new(data.data, decoder.invalid ? 0 : data.size);
    }
    get_layers(&decoder, suffix);
    get_alternatives(&decoder, suffix);
    if (res_suffix_stop(suffix) == RES_STOP_START) {
        require(&decoder, !decoder.invalid && res_waypoints_decode(reader, suffix), "waypoint");
    } else if (reader->left) {
        get_shared(&decoder, &suffix->always_shared);
        res_suffix_set_schedule(suffix, get_schedule(&decoder, res_suffix_steps(suffix)));
    } else {
        res_suffix_set_volatile(suffix, &suffix->shared);
    }
    require(&decoder, reader->left == 0, "length");
    return decoder.invalid;
}
