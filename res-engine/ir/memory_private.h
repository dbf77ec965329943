/* The inside of a ResMemory, for the interpreter's inline accesses and for checkpoints. */
#pragma once

#include "ir/memory.h"
#include "ir/pages.h"

#include <string.h>

/* More entries miss less often, and take longer to clear at each checkpoint. */
enum { RES_PAGE_CACHE_SIZE = 256 };

/* A tag is the last address of a page, so that 0 matches none. */
typedef struct {
    uint64_t tag;
    const uint8_t *value, *known;
} ResReadEntry;

typedef struct {
    uint64_t tag;
    ResPage *page;
} ResWriteEntry;

struct ResMemory {
    const ResCore *core;
    const ResRanges *shared;
    const ResPermissions *permissions; /* or NULL for those of the core */
    bool unpinned;
    ResPages *pages;
    uint64_t pages_copied; /* because a fork or a saved state shared them */
    uint64_t pages_made;   /* blank ones */
    bool guarded;          /* the caches hold only pages whose mapping allows the access */
    ResReadEntry reads[RES_PAGE_CACHE_SIZE];
    ResWriteEntry writes[RES_PAGE_CACHE_SIZE];
};

void res_memory_set_guarded(ResMemory *memory, bool guarded);

/* The contents as they are now, in constant time.  The caller owns the reference. */
ResPages *res_memory_save(ResMemory *memory);
void res_memory_revert(ResMemory *memory, ResPages *saved);

static inline size_t res_page_cache_index(uint64_t address) {
    return (address >> RES_PAGE_BITS) % RES_PAGE_CACHE_SIZE;
}

/* An access that crosses into the next page gets that page's tag, and so misses. */
static inline uint64_t res_page_tag(uint64_t address, unsigned size) {
    return (address + size - 1) | (RES_PAGE_SIZE - 1);
}

static inline ResBits res_bits_from_bytes(const uint8_t *value, const uint8_t *known,
                                          unsigned size) {
    uint64_t value_word = 0, known_word = 0;
    memcpy(&value_word, value, size);
    memcpy(&known_word, known, size);
    return (ResBits){value_word, known_word | ~res_width_mask(8 * size)};
}

static inline bool res_memory_load_cached(const ResMemory *memory, uint64_t address, unsigned size,
                                          ResBits *bits) {
    const ResReadEntry *entry = &memory->reads[res_page_cache_index(address)];
    if (G_UNLIKELY(entry->tag != res_page_tag(address, size)))
        return false;
    size_t offset = address % RES_PAGE_SIZE;
    *bits = res_bits_from_bytes(entry->value + offset, entry->known + offset, size);
    return true;
}

static inline bool res_memory_exchange_cached(ResMemory *memory, uint64_t address, unsigned size,
                                              ResBits bits, ResBits *old) {
    const ResWriteEntry *entry = &memory->writes[res_page_cache_index(address)];
    if (G_UNLIKELY(entry->tag != res_page_tag(address, size)))
        return false;
    uint8_t *value = entry->page->value + address % RES_PAGE_SIZE;
    uint8_t *known = entry->page->known + address % RES_PAGE_SIZE;
    *old = res_bits_from_bytes(value, known, size);
    memcpy(value, &bits.value, size);
    memcpy(known, &bits.known, size);
    res_page_note_write(entry->page, address % RES_PAGE_SIZE, size);
    return true;
}
