#include "forward/tape.h"

/* Shorter segments are quicker to cut where a grade changes. */
enum { SEGMENT_STEPS = 1 << 20 };

static void begin_stretch(ResTape *tape, uint64_t pc) {
    RES_PUSH(tape->stretches) = (ResStretch){.pc = pc, .path = res_path_new()};
}

void res_tape_init(ResTape *tape, uint64_t pc) {
    *tape =
        (ResTape){.facts = g_array_new(false, false, sizeof(ResFact)), .data = g_byte_array_new()};
    begin_stretch(tape, pc);
}

void res_tape_init_copy(ResTape *tape, const ResTape *source) {
    *tape = (ResTape){
        .steps = source->steps, .facts = g_array_copy(source->facts), .data = g_byte_array_new()};
    g_byte_array_append(tape->data, source->data->data, source->data->len);
    for (uint32_t i = 0; i < source->stretches.count; i++) {
        RES_PUSH(tape->stretches) = source->stretches.items[i];
        RES_LAST(tape->stretches).path = res_path_copy(source->stretches.items[i].path);
    }
    for (uint32_t i = 0; i < source->secrets.count; i++)
        RES_PUSH(tape->secrets) = source->secrets.items[i];
}

void res_tape_deinit(ResTape *tape) {
    while (tape->stretches.count)
        res_path_free(tape->stretches.items[--tape->stretches.count].path);
    g_free(tape->stretches.items);
    g_free(tape->secrets.items);
    g_free(tape->doubts.items);
    g_array_unref(tape->facts);
    g_byte_array_unref(tape->data);
}

void res_tape_advance(ResTape *tape, uint64_t steps, uint64_t pc) {
    if (tape->is_paused)
        return;
    tape->steps += steps;
    if ((RES_LAST(tape->stretches).steps += steps) >= SEGMENT_STEPS)
        begin_stretch(tape, pc);
}

static ResStretch *latest_stretch(ResTape *tape) {
    ResStretch *last = &RES_LAST(tape->stretches);
    while (!last->steps)
        last--;
    return last;
}

void res_tape_summarise(ResTape *tape, ResSummaryKind kind, uint64_t from, uint64_t to) {
    ResStretch *last = latest_stretch(tape);
    int32_t frames = last->frames;
    last->steps--;
    last->frames = 0;
    begin_stretch(tape, from);
    RES_LAST(tape->stretches).steps = 1;
    RES_LAST(tape->stretches).summary = kind;
    res_tape_frames(tape, frames, to);
}

void res_tape_frames(ResTape *tape, int32_t frames, uint64_t to) {
    latest_stretch(tape)->frames += frames;
    begin_stretch(tape, to);
}

static void add(ResTape *tape, ResFactKind kind, ResRange range, ResBits bits) {
    ResFact fact = {tape->steps, kind, range.start, range.end - range.start, bits};
    g_array_append_val(tape->facts, fact);
}

void res_tape_register(ResTape *tape, unsigned slot, ResBits bits) {
    add(tape, RES_FACT_SET_REGISTER, res_range(slot, 0), bits);
}

void res_tape_range(ResTape *tape, ResFactKind kind, ResRange range) {
    if (range.start < range.end)
        add(tape, kind, range, RES_BITS_UNKNOWN);
}

void res_tape_word(ResTape *tape, uint64_t address, ResBits bits) {
    add(tape, RES_FACT_SET_MEMORY, res_range(address, sizeof bits.value), bits);
}

void res_tape_bytes(ResTape *tape, uint64_t address, const void *bytes, size_t size) {
    if (!size)
        return;
    add(tape, RES_FACT_DATA, res_range(address, size), (ResBits){tape->data->len, 0});
    g_byte_array_append(tape->data, bytes, (guint)size);
}

void res_tape_memory(ResTape *tape, ResMemory *memory, ResRange range) {
    size_t size = range.end - range.start;
    g_autofree uint8_t *value = g_malloc(2 * size + 1);
    uint8_t *known = value + size;
    res_memory_read(memory, range.start, size, value, known);
    for (size_t start = 0, end; start < size; start = end + 1) {
        for (end = start; end < size && known[end] == UINT8_MAX;)
            end++;
        res_tape_bytes(tape, range.start + start, value + start, end - start);
    }
}

void res_tape_secret(ResTape *tape, const ResSecret *secret) {
    RES_PUSH(tape->secrets) =
        (ResSecretUse){tape->facts->len - 1, secret, secret ? *secret : (ResSecret){0}, false};
}

void res_tape_settle(ResTape *tape) {
    for (ResSecretUse *use = tape->secrets.items; use < tape->secrets.items + tape->secrets.count;
         use++) {
        const ResSecret *secret = g_steal_pointer(&use->secret);
        use->confirmed = secret && secret->confirmed && secret->value == use->used.value;
    }
}

ResSuffix *res_tape_path_suffix(const ResTape *tape, ResCode *code) {
    ResSuffix *suffix = res_suffix_new(code);
    int lwp = res_core_thread(res_code_core(code), 0)->lwp;
    for (uint32_t i = tape->stretches.count; i-- > 0;) {
        const ResStretch *stretch = &tape->stretches.items[i];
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

static void add_to_layers(ResSuffix *suffix, const ResFact *fact) {
    res_suffix_add_fact(suffix, RES_LIKELY, fact);
    res_suffix_add_fact(suffix, RES_GUESSED, fact);
}

void res_tape_add_facts(const ResTape *tape, ResSuffix *suffix, bool with_markers) {
    g_autoptr(GBytes) data = g_bytes_new(tape->data->data, tape->data->len);
    res_suffix_set_data(suffix, data);
    res_suffix_set_stop(suffix, RES_STOP_START);
    for (guint i = 0, next_secret = 0, next_doubt = 0; i < tape->facts->len; i++) {
        ResFact fact = g_array_index(tape->facts, ResFact, i);
        fact.position = tape->steps - fact.position;
        if (next_secret < tape->secrets.count && tape->secrets.items[next_secret].fact == i &&
            !tape->secrets.items[next_secret++].confirmed && !with_markers) {
            fact.kind = fact.kind == RES_FACT_DATA ? RES_FACT_FORGET_MEMORY : fact.kind;
            fact.bits = RES_BITS_UNKNOWN;
        }
        add_to_layers(suffix, &fact);
        for (; !with_markers && next_doubt < tape->doubts.count &&
               tape->doubts.items[next_doubt].position == i;
             next_doubt++) {
            ResFact doubt = tape->doubts.items[next_doubt];
            doubt.position = fact.position;
            add_to_layers(suffix, &doubt);
        }
    }
}
