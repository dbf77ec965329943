/* What facts do to a layer's state. */
#include "ir/machine_private.h"
#include "suffix/replay.h"

/* About how many interpreted steps take as long as one fact. */
enum { FACT_WORK = 16 };
/* A watch on more than this is taken to change whenever a fact touches it. */
enum { MAX_COMPARED_BYTES = 16 << 20 };

static bool same_bits(ResBits a, ResBits b) {
    return a.value == b.value && a.known == b.known;
}

/* @told where it is known, and otherwise @old. */
static ResBits overlay(ResBits old, ResBits told) {
    return (ResBits){(old.value & ~told.known) | told.value, old.known | told.known};
}

static void set_register(ResReplay *replay, unsigned slot, ResBits bits) {
    ResBits *held = &replay->machine->slots[slot];
    if (!same_bits(*held, bits))
        res_journal_note_register(replay->journal, slot, *held);
    *held = bits;
}

/* This and the next return whether the fact can be dropped. */
static bool take_value(ResReplay *replay, const ResFact *fact) {
    ResMemory *memory = replay->machine->memory;
    bool in_memory = fact->kind == RES_FACT_MEMORY || fact->kind == RES_FACT_SET_MEMORY;
    bool adds = fact->kind == RES_FACT_MEMORY || fact->kind == RES_FACT_REGISTER;
    unsigned size = in_memory ? (unsigned)fact->size : sizeof(uint64_t);
    ResBits old = in_memory ? res_memory_load(memory, fact->where, size)
                            : replay->machine->slots[fact->where];
    ResBits told = res_bits_truncate(fact->bits, 8 * size);
    if (adds && res_bits_conflict(old, told))
        res_replay_note_conflict(replay, fact->position, in_memory, fact->where);

    ResBits bits = adds ? overlay(old, told) : told;
    if (same_bits(bits, old))
        return adds || res_bits_is_exact(told);
    if (in_memory) {
        res_journal_note_memory(replay->journal, memory, fact->where, size);
        res_memory_store(memory, fact->where, size, bits);
    } else {
        set_register(replay, (unsigned)fact->where, bits);
    }
    return false;
}

static bool take_fact(ResReplay *replay, const ResFact *fact) {
    ResMemory *memory = replay->machine->memory;
    ResRange range = res_range(fact->where, fact->size);
    switch (fact->kind) {
    case RES_FACT_FORGET_REGISTERS:
        for (uint64_t slot = range.start; slot < MIN(range.end, RES_REGISTER_COUNT); slot++)
            set_register(replay, (unsigned)slot, RES_BITS_UNKNOWN);
        return false;
    case RES_FACT_FORGET_MEMORY:
        res_journal_note_memory(replay->journal, memory, range.start, range.end - range.start);
        res_memory_forget(memory, range);
        return false;
    case RES_FACT_CORE_MEMORY:
        res_journal_note_memory(replay->journal, memory, range.start, range.end - range.start);
        res_memory_restore(memory, range);
        return false;
    case RES_FACT_ZERO_MEMORY:
        res_journal_note_memory(replay->journal, memory, range.start, range.end - range.start);
        res_memory_zero(memory, range);
        return false;
    case RES_FACT_DATA:
        res_journal_note_memory(replay->journal, memory, range.start, range.end - range.start);
        res_memory_write(
            memory, range.start, range.end - range.start,
            (const uint8_t *)g_bytes_get_data(replay->suffix->data, NULL) + fact->bits.value, NULL);
        return false;
    case RES_FACT_SWITCH: res_replay_switch(replay); return false;
    default: return take_value(replay, fact);
    }
}

/* After a step that the layer ran, a fact that only adds to what is known is no write. */
static bool writes_to(const ResFact *fact, bool skipped, const ResWatch *watch) {
    bool writes = fact->kind == RES_FACT_SET_MEMORY || fact->kind == RES_FACT_FORGET_MEMORY ||
                  fact->kind == RES_FACT_CORE_MEMORY || fact->kind == RES_FACT_ZERO_MEMORY ||
                  fact->kind == RES_FACT_DATA || (fact->kind == RES_FACT_MEMORY && skipped);
    return writes && (watch->kinds & RES_WATCH_WRITE) &&
           res_range_overlaps(watch->range, res_range(fact->where, fact->size));
}

static bool any_writes_to(const ResFact *facts, size_t count, bool skipped, const ResWatch *watch) {
    for (size_t i = 0; i < count; i++)
        if (writes_to(&facts[i], skipped, watch))
            return true;
    return false;
}

static bool differs(ResMemory *a, ResMemory *b, ResRange range) {
    if (range.end - range.start > MAX_COMPARED_BYTES)
        return true;
    for (uint64_t done = 0; done < range.end - range.start; done += sizeof(uint64_t)) {
        unsigned size = MIN(range.end - range.start - done, sizeof(uint64_t));
        if (!same_bits(res_memory_load(a, range.start + done, size),
                       res_memory_load(b, range.start + done, size)))
            return true;
    }
    return false;
}

void res_replay_take_facts(ResReplay *replay, bool skipped) {
    const GArray *all = replay->suffix->facts[replay->layer];
    size_t first = replay->next_fact, count = 0;
    while (first + count < all->len &&
           g_array_index(all, ResFact, first + count).position >= replay->track.position)
        count++;
    if (count == 0)
        return;
    const ResFact *facts = &g_array_index(all, ResFact, first);
    replay->next_fact += count;
    replay->work += count * FACT_WORK;

    ResWatching *watching = replay->watching;
    bool is_watched = false;
    for (size_t i = 0; watching && i < watching->count && !is_watched; i++)
        is_watched = any_writes_to(facts, count, skipped, &watching->watches[i]);
    /* Only the net effect counts, since a summary often forgets a value and then tells it again.
     * In a whole life, each fact is a write by the kernel. */
    g_autoptr(ResMemory) before =
        is_watched && !res_layer_is_unpinned(replay->suffix, replay->layer)
            ? res_memory_fork(replay->machine->memory)
            : NULL;

    for (size_t i = 0; i < count; i++) {
        bool redundant = take_fact(replay, &facts[i]);
        if (replay->redundant)
            replay->redundant[first + i] = redundant;
    }

    for (size_t i = 0; is_watched && i < watching->count && !watching->triggered; i++) {
        if (any_writes_to(facts, count, skipped, &watching->watches[i]) &&
            (before ? differs(before, replay->machine->memory, watching->watches[i].range)
                    : replay->track.position > 0)) {
            watching->triggered = true;
            watching->index = i;
        }
    }
}
