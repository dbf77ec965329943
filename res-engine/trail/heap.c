/* A chunk is a size field and then the block; the first block of the heap is the thread cache, as
 * glibc 2.30 to 2.41 lay it out. */
#include "trail/heap.h"

enum { WORD = 8, SMALLEST_CHUNK = 32, PREVIOUS_IN_USE = 1, FLAGS = 7 };
enum { CACHE_BINS = 64, CACHE_LINKS = 2 * CACHE_BINS, CACHE_CHUNK = 0x290, LONGEST_BIN = 1024 };
/* A static program has its thread's storage before the first chunk. */
enum { FURTHEST_START = 1 << 16 };
/* A walk over more chunks than this would take seconds. */
enum { LONGEST_WALK = 2 << 20 };
/* Since glibc 2.32 a link is xored with its own address, shifted by this much. */
enum { LINK_SHIFT = 12 };

static uint64_t word_at(const ResCore *core, uint64_t address) {
    uint64_t word;
    return res_core_read_word(core, address, &word) ? word : 0;
}

uint64_t res_heap_usable_size(uint64_t field) {
    uint64_t size = field & ~(uint64_t)FLAGS;
    return size >= SMALLEST_CHUNK && size % RES_HEAP_ALIGNMENT == 0 ? size - WORD : 0;
}

/* From the first block to the end of the mapping; empty if there is no such heap. */
static ResRange find_heap(const ResCore *core) {
    size_t count;
    const ResMapping *mappings = res_core_mappings(core, &count);
    for (const ResMapping *mapping = mappings; mapping < mappings + count; mapping++) {
        if (!mapping->writable || mapping->file)
            continue;
        uint64_t end = MIN(mapping->range.end, mapping->range.start + FURTHEST_START);
        for (uint64_t block = mapping->range.start + RES_HEAP_ALIGNMENT; block < end;
             block += RES_HEAP_ALIGNMENT)
            if (word_at(core, block - WORD) == (CACHE_CHUNK | PREVIOUS_IN_USE))
                return (ResRange){block, mapping->range.end};
    }
    return (ResRange){0};
}

static bool is_sound_link(const ResCore *core, uint64_t block) {
    const ResMapping *mapping = res_core_mapping_at(core, block);
    return block % RES_HEAP_ALIGNMENT == 0 && mapping && mapping->writable;
}

static uint64_t follow_link(const ResCore *core, uint64_t block) {
    uint64_t plain = word_at(core, block);
    return !plain || is_sound_link(core, plain) ? plain : plain ^ block >> LINK_SHIFT;
}

/* Whether the cache holds @wanted.  Sets @damage to a link that leads nowhere. */
static bool search_cache(const ResCore *core, ResRange heap, uint64_t wanted,
                         ResHeapDamage *damage) {
    for (uint64_t bin = 0; bin < CACHE_BINS; bin++) {
        uint64_t link = heap.start + CACHE_LINKS + bin * WORD, block = word_at(core, link);
        for (unsigned length = 0; block && length < LONGEST_BIN; length++) {
            if (block == wanted)
                return true;
            if (!is_sound_link(core, block)) {
                *damage = (ResHeapDamage){link, true, block};
                break;
            }
            link = block;
            block = follow_link(core, block);
        }
    }
    return false;
}

/* Walks to the chunk that holds @address.  Sets @damage to a size field that stops the walk. */
static bool walk(const ResCore *core, ResRange heap, uint64_t address, ResRange *block,
                 ResHeapDamage *damage) {
    uint64_t start = heap.start;
    for (unsigned count = 0; start < heap.end && count < LONGEST_WALK; count++) {
        uint64_t size = res_heap_usable_size(word_at(core, start - WORD));
        if (!size || size > heap.end + WORD - start) {
            *damage = (ResHeapDamage){.address = start - WORD};
            return false;
        }
        *block = res_range(start, size);
        if (address < block->end)
            return true;
        start = block->end + WORD;
    }
    return false;
}

bool res_heap_block_at(const ResCore *core, uint64_t address, ResHeapBlock *block) {
    ResRange heap = find_heap(core);
    ResHeapDamage damage;
    if (!res_range_contains(heap, address) || !walk(core, heap, address, &block->range, &damage))
        return false;
    /* The last chunk is what has not been handed out. */
    bool is_last = block->range.end >= heap.end;
    uint64_t next = word_at(core, block->range.end);
    block->is_free = (res_heap_usable_size(next) && !(next & PREVIOUS_IN_USE)) ||
                     search_cache(core, heap, block->range.start, &damage);
    return !is_last;
}

bool res_heap_find_damage(const ResCore *core, ResHeapDamage *damage) {
    ResRange heap = find_heap(core), block;
    *damage = (ResHeapDamage){0};
    if (heap.start)
        walk(core, heap, UINT64_MAX, &block, damage);
    if (heap.start && !damage->address)
        search_cache(core, heap, 0, damage);
    return damage->address != 0;
}
