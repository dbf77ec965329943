#include "forward/record.h"

/* Shorter segments are quicker to cut where a grade changes. */
enum { SEGMENT_STEPS = 1 << 20 };

static void begin_stretch(ResRecord *record, uint64_t pc) {
    RES_PUSH(record->stretches) = (ResStretch){.pc = pc, .path = res_path_new()};
}

void res_record_init(ResRecord *record, uint64_t pc) {
    *record = (ResRecord){.facts = g_array_new(false, false, sizeof(ResFact)),
                          .data = g_byte_array_new()};
    begin_stretch(record, pc);
}

void res_record_init_copy(ResRecord *record, const ResRecord *source) {
    *record = (ResRecord){
        .steps = source->steps, .facts = g_array_copy(source->facts), .data = g_byte_array_new()};
    g_byte_array_append(record->data, source->data->data, source->data->len);
    for (uint32_t i = 0; i < source->stretches.count; i++) {
        RES_PUSH(record->stretches) = source->stretches.items[i];
        RES_LAST(record->stretches).path = res_path_copy(source->stretches.items[i].path);
    }
    for (uint32_t i = 0; i < source->secrets.count; i++)
        RES_PUSH(record->secrets) = source->secrets.items[i];
}

void res_record_deinit(ResRecord *record) {
    while (record->stretches.count)
        res_path_free(record->stretches.items[--record->stretches.count].path);
    g_free(record->stretches.items);
    g_free(record->secrets.items);
    g_array_unref(record->facts);
    g_byte_array_unref(record->data);
}

void res_record_advance(ResRecord *record, uint64_t steps, uint64_t pc) {
    if (record->is_paused)
        return;
    record->steps += steps;
    if ((RES_LAST(record->stretches).steps += steps) >= SEGMENT_STEPS)
        begin_stretch(record, pc);
}

static ResStretch *latest_stretch(ResRecord *record) {
    ResStretch *last = &RES_LAST(record->stretches);
    while (!last->steps)
        last--;
    return last;
}

void res_record_summarise(ResRecord *record, ResSummaryKind kind, uint64_t from, uint64_t to) {
    ResStretch *last = latest_stretch(record);
    int32_t frames = last->frames;
    last->steps--;
    last->frames = 0;
    begin_stretch(record, from);
    RES_LAST(record->stretches).steps = 1;
    RES_LAST(record->stretches).summary = kind;
    res_record_frames(record, frames, to);
}

void res_record_frames(ResRecord *record, int32_t frames, uint64_t to) {
    latest_stretch(record)->frames += frames;
    begin_stretch(record, to);
}

static void add(ResRecord *record, ResFactKind kind, ResRange range, ResBits bits) {
    ResFact fact = {record->steps, kind, range.start, range.end - range.start, bits};
    g_array_append_val(record->facts, fact);
}

void res_record_register(ResRecord *record, unsigned slot, ResBits bits) {
    add(record, RES_FACT_SET_REGISTER, res_range(slot, 0), bits);
}

void res_record_range(ResRecord *record, ResFactKind kind, ResRange range) {
    if (range.start < range.end)
        add(record, kind, range, RES_BITS_UNKNOWN);
}

void res_record_word(ResRecord *record, uint64_t address, ResBits bits) {
    add(record, RES_FACT_SET_MEMORY, res_range(address, sizeof bits.value), bits);
}

void res_record_bytes(ResRecord *record, uint64_t address, const void *bytes, size_t size) {
    if (!size)
        return;
    add(record, RES_FACT_DATA, res_range(address, size), (ResBits){record->data->len, 0});
    g_byte_array_append(record->data, bytes, (guint)size);
}

void res_record_memory(ResRecord *record, ResMemory *memory, ResRange range) {
    size_t size = range.end - range.start;
    g_autofree uint8_t *value = g_malloc(2 * size + 1);
    uint8_t *known = value + size;
    res_memory_read(memory, range.start, size, value, known);
    for (size_t start = 0, end; start < size; start = end + 1) {
        for (end = start; end < size && known[end] == UINT8_MAX;)
            end++;
        res_record_bytes(record, range.start + start, value + start, end - start);
    }
}

void res_record_secret(ResRecord *record, const ResSecret *secret) {
    RES_PUSH(record->secrets) = (ResSecretUse){record->facts->len - 1, secret, false};
}

void res_record_settle(ResRecord *record) {
    for (ResSecretUse *use = record->secrets.items;
         use < record->secrets.items + record->secrets.count; use++) {
        const ResFact *fact = &g_array_index(record->facts, ResFact, use->fact);
        const ResSecret *secret = g_steal_pointer(&use->secret);
        use->confirmed =
            secret && secret->confirmed &&
            (fact->kind == RES_FACT_DATA
                 ? !memcmp(record->data->data + fact->bits.value, &secret->value, fact->size)
                 : fact->bits.value == secret->value);
    }
}

ResSuffix *res_record_path_suffix(const ResRecord *record, ResCode *code) {
    ResSuffix *suffix = res_suffix_new(code);
    int lwp = res_core_thread(res_code_core(code), 0)->lwp;
    for (uint32_t i = record->stretches.count; i-- > 0;) {
        const ResStretch *stretch = &record->stretches.items[i];
        ResSegment segment = {.lwp = lwp,
                              .grade = RES_LIKELY,
                              .summary = stretch->summary,
                              .steps = stretch->steps,
                              .pc = stretch->pc,
                              .spliced = true,
                              .frames = stretch->frames};
        if (stretch->steps)
            res_suffix_prepend(suffix, &segment, stretch->path);
    }
    return suffix;
}

void res_record_add_facts(const ResRecord *record, ResSuffix *suffix, bool with_markers) {
    g_autoptr(GBytes) data = g_bytes_new(record->data->data, record->data->len);
    res_suffix_set_data(suffix, data);
    res_suffix_set_stop(suffix, RES_STOP_START);
    for (guint i = 0, next_secret = 0; i < record->facts->len; i++) {
        ResFact fact = g_array_index(record->facts, ResFact, i);
        fact.position = record->steps - fact.position;
        if (next_secret < record->secrets.count && record->secrets.items[next_secret].fact == i &&
            !record->secrets.items[next_secret++].confirmed && !with_markers) {
            fact.kind = fact.kind == RES_FACT_DATA ? RES_FACT_FORGET_MEMORY : fact.kind;
            fact.bits = RES_BITS_UNKNOWN;
        }
        res_suffix_add_fact(suffix, RES_LIKELY, &fact);
        res_suffix_add_fact(suffix, RES_GUESSED, &fact);
    }
}
