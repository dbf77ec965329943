#include "ir/memory_private.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

static const ResRanges nothing_shared;
static const uint8_t no_bits[RES_PAGE_SIZE];
static const uint8_t all_bits[RES_PAGE_SIZE] = {[0 ... RES_PAGE_SIZE - 1] = UINT8_MAX};

static ResRange page_range(uint64_t address) {
    return res_range(address - address % RES_PAGE_SIZE, RES_PAGE_SIZE);
}

static ResRange intersection(ResRange a, ResRange b) {
    return (ResRange){MAX(a.start, b.start), MIN(a.end, b.end)};
}

/* The first mapping that ends after @address and starts before @end, or NULL. */
static const ResMapping *next_mapping(const ResMemory *memory, uint64_t address, uint64_t end) {
    size_t count = 0;
    const ResMapping *mappings = res_core_mappings(memory->core, &count);
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (mappings[middle].range.end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return address < end && low < count && mappings[low].range.start < end ? &mappings[low] : NULL;
}

static bool overlaps_constant(const ResMemory *memory, ResRange range) {
    for (const ResMapping *mapping = next_mapping(memory, range.start, range.end); mapping;
         mapping = next_mapping(memory, mapping->range.end, range.end))
        if (mapping->kind == RES_MEMORY_CONSTANT)
            return true;
    return false;
}

bool res_memory_permits(const ResMemory *memory, ResRange range, bool writes) {
    /* res_range cuts an access that wraps around, possibly down to nothing. */
    if (range.end == UINT64_MAX)
        return false;
    if (memory->permissions)
        return res_ranges_cover(
            writes ? &memory->permissions->writable : &memory->permissions->readable, range);
    for (uint64_t address = range.start; address < range.end;) {
        const ResMapping *mapping = res_core_mapping_at(memory->core, address);
        if (!mapping || !(mapping->writable || (!writes && mapping->readable)))
            return false;
        address = mapping->range.end;
    }
    return true;
}

/* Page contents.  Each range lies inside the page. */

static void clear_bytes(ResPage *page, ResRange range) {
    memset(page->value + range.start % RES_PAGE_SIZE, 0, range.end - range.start);
    memset(page->known + range.start % RES_PAGE_SIZE, 0, range.end - range.start);
}

static void copy_core_bytes(const ResMemory *memory, ResPage *page, ResRange range) {
    size_t offset = range.start % RES_PAGE_SIZE;
    clear_bytes(page, range);
    size_t size =
        res_core_read(memory->core, range.start, range.end - range.start, page->value + offset);
    memset(page->known + offset, UINT8_MAX, size);
}

static void copy_mappings(const ResMemory *memory, ResPage *page, ResRange range, bool constant) {
    for (const ResMapping *mapping = next_mapping(memory, range.start, range.end); mapping;
         mapping = next_mapping(memory, mapping->range.end, range.end))
        if ((mapping->kind == RES_MEMORY_CONSTANT) == constant)
            copy_core_bytes(memory, page, intersection(range, mapping->range));
}

/* Puts back what no write can change: shared bytes are unknown, constant ones the core's. */
static void pin_bytes(const ResMemory *memory, ResPage *page, ResRange range) {
    const ResRanges *shared = memory->shared;
    for (size_t i = res_ranges_search(shared, range.start);
         i < shared->count && shared->items[i].start < range.end; i++)
        clear_bytes(page, intersection(range, shared->items[i]));
    copy_mappings(memory, page, range, true);
}

static void reset_bytes(const ResMemory *memory, ResPage *page, ResRange range,
                        ResPagesMarker marker) {
    clear_bytes(page, range);
    if (marker == RES_PAGES_CORE)
        copy_mappings(memory, page, range, false);
    if (marker == RES_PAGES_ZERO)
        memset(page->known + range.start % RES_PAGE_SIZE, UINT8_MAX, range.end - range.start);
    if (marker == RES_PAGES_CORE || !memory->unpinned)
        pin_bytes(memory, page, range);
}

/* Page lookups */

static void flush_caches(ResMemory *memory) {
    memset(memory->reads, 0, sizeof memory->reads);
    memset(memory->writes, 0, sizeof memory->writes);
}

static ResPage *own_page(ResMemory *memory, uint64_t address) {
    ResPagesMarker marker = RES_PAGES_UNKNOWN;
    res_pages_find(memory->pages, address, &marker);
    ResPageOrigin origin;
    ResPage *page = res_pages_own(&memory->pages, address, &origin);
    if (origin == RES_PAGE_KEPT)
        return page;
    if (origin == RES_PAGE_BLANK) {
        /* No range holds the last byte of the address space. */
        page->value[RES_PAGE_SIZE - 1] = page->known[RES_PAGE_SIZE - 1] = 0;
        reset_bytes(memory, page, page_range(address), marker);
    }
    memory->pages_copied += origin == RES_PAGE_COPIED;
    memory->pages_made += origin == RES_PAGE_BLANK;
    memory->reads[res_page_cache_index(address)].tag = 0;
    return page;
}

/* Pages that are all the core's or all unknown are read without making a copy. */
static ResReadEntry find_page(ResMemory *memory, uint64_t address) {
    uint64_t tag = res_page_tag(address, 1);
    ResPagesMarker marker = RES_PAGES_UNKNOWN;
    const ResPage *page = res_pages_find(memory->pages, address, &marker);
    if (page)
        return (ResReadEntry){tag, page->value, page->known};

    ResRange range = page_range(address);
    const ResMapping *mapping = next_mapping(memory, range.start, range.end);
    bool is_pinned = !memory->unpinned && overlaps_constant(memory, range);
    if (marker == RES_PAGES_ZERO && !is_pinned && !res_ranges_overlap(memory->shared, range))
        return (ResReadEntry){tag, no_bits, all_bits};
    if (!mapping || (marker == RES_PAGES_UNKNOWN && !is_pinned))
        return (ResReadEntry){tag, no_bits, no_bits};

    size_t available = 0;
    const uint8_t *bytes = res_core_bytes(memory->core, range.start, &available);
    if (bytes && available >= RES_PAGE_SIZE && mapping->range.end >= range.end &&
        (mapping->kind == RES_MEMORY_CONSTANT || !res_ranges_overlap(memory->shared, range)))
        return (ResReadEntry){tag, bytes, all_bits};

    page = own_page(memory, address);
    return (ResReadEntry){tag, page->value, page->known};
}

static bool may_cache(const ResMemory *memory, uint64_t address, bool writes) {
    return !memory->guarded || res_memory_permits(memory, page_range(address), writes);
}

static void read_in_page(ResMemory *memory, uint64_t address, size_t size, uint8_t *value,
                         uint8_t *known) {
    ResReadEntry *cached = &memory->reads[res_page_cache_index(address)];
    ResReadEntry entry = *cached;
    if (entry.tag != res_page_tag(address, 1)) {
        entry = find_page(memory, address);
        if (may_cache(memory, address, false))
            *cached = entry;
    }
    memcpy(value, entry.value + address % RES_PAGE_SIZE, size);
    memcpy(known, entry.known + address % RES_PAGE_SIZE, size);
}

static void write_in_page(ResMemory *memory, uint64_t address, size_t size, const uint8_t *value,
                          const uint8_t *known) {
    ResWriteEntry *cached = &memory->writes[res_page_cache_index(address)];
    bool hit = cached->tag == res_page_tag(address, 1);
    ResPage *page = hit ? cached->page : own_page(memory, address);
    memcpy(page->value + address % RES_PAGE_SIZE, value, size);
    memcpy(page->known + address % RES_PAGE_SIZE, known, size);
    res_page_note_write(page, address % RES_PAGE_SIZE, size);
    if (hit)
        return;
    ResRange whole = page_range(address);
    if (!memory->unpinned &&
        (res_ranges_overlap(memory->shared, whole) || overlaps_constant(memory, whole)))
        pin_bytes(memory, page, res_range(address, size));
    else if (may_cache(memory, address, true))
        *cached = (ResWriteEntry){res_page_tag(address, 1), page};
}

/* The interface */

ResMemory *res_memory_new(const ResCore *core, const ResRanges *shared) {
    ResMemory *memory = g_new0(ResMemory, 1);
    memory->core = core;
    memory->shared = shared ? shared : &nothing_shared;
    memory->pages = res_pages_new(RES_PAGES_CORE);
    return memory;
}

ResMemory *res_memory_fork(ResMemory *memory) {
    ResMemory *fork = res_memory_new(memory->core, memory->shared);
    fork->pages = res_memory_save(memory);
    fork->unpinned = memory->unpinned;
    return fork;
}

void res_memory_free(ResMemory *memory) {
    if (!memory)
        return;
    res_pages_unref(memory->pages);
    g_free(memory);
}

void res_memory_set_guarded(ResMemory *memory, bool guarded) {
    if (guarded && !memory->guarded)
        flush_caches(memory);
    memory->guarded = guarded;
}

ResPages *res_memory_save(ResMemory *memory) {
    memset(memory->writes, 0, sizeof memory->writes);
    return res_pages_ref(memory->pages);
}

void res_memory_revert(ResMemory *memory, ResPages *saved) {
    ResPages *old = memory->pages;
    memory->pages = res_pages_ref(saved);
    res_pages_unref(old);
    flush_caches(memory);
}

static size_t size_in_page(uint64_t address, size_t size) {
    return MIN(size, RES_PAGE_SIZE - address % RES_PAGE_SIZE);
}

void res_memory_read(ResMemory *memory, uint64_t address, size_t size, uint8_t *value,
                     uint8_t *known) {
    for (size_t done = 0, part; done < size; done += part) {
        part = size_in_page(address + done, size - done);
        read_in_page(memory, address + done, part, value + done, known + done);
    }
}

void res_memory_write(ResMemory *memory, uint64_t address, size_t size, const uint8_t *value,
                      const uint8_t *known) {
    for (size_t done = 0, part; done < size; done += part) {
        part = size_in_page(address + done, size - done);
        write_in_page(memory, address + done, part, value + done, known ? known + done : all_bits);
    }
}

ResBits res_memory_load(ResMemory *memory, uint64_t address, unsigned size) {
    ResBits bits = RES_BITS_UNKNOWN;
    if (!res_memory_load_cached(memory, address, sizeof bits.value, &bits))
        res_memory_read(memory, address, size, (uint8_t *)&bits.value, (uint8_t *)&bits.known);
    return res_bits_truncate(bits, 8 * size);
}

void res_memory_store(ResMemory *memory, uint64_t address, unsigned size, ResBits bits) {
    res_memory_write(memory, address, size, (uint8_t *)&bits.value, (uint8_t *)&bits.known);
}

static void reset_in_page(ResMemory *memory, ResRange range, ResPagesMarker marker) {
    ResPagesMarker current = marker;
    if (range.start >= range.end ||
        (!res_pages_find(memory->pages, range.start, &current) && current == marker))
        return;
    ResPage *page = own_page(memory, range.start);
    reset_bytes(memory, page, range, marker);
    res_page_note_write(page, range.start % RES_PAGE_SIZE, range.end - range.start);
}

static void reset(ResMemory *memory, ResRange range, ResPagesMarker marker) {
    if (range.start >= range.end)
        return;
    uint64_t first = range.start / RES_PAGE_SIZE + (range.start % RES_PAGE_SIZE != 0);
    uint64_t end = range.end / RES_PAGE_SIZE + (range.end == UINT64_MAX);
    if (range.start % RES_PAGE_SIZE != 0)
        reset_in_page(memory, intersection(range, page_range(range.start)), marker);
    if (first <= end && range.end != UINT64_MAX)
        reset_in_page(memory, (ResRange){end * RES_PAGE_SIZE, range.end}, marker);
    if (first < end) {
        res_pages_mark(&memory->pages, first, end, marker);
        flush_caches(memory);
    }
}

void res_memory_forget(ResMemory *memory, ResRange range) {
    reset(memory, range, RES_PAGES_UNKNOWN);
}

void res_memory_restore(ResMemory *memory, ResRange range) {
    reset(memory, range, RES_PAGES_CORE);
}

void res_memory_zero(ResMemory *memory, ResRange range) {
    reset(memory, range, RES_PAGES_ZERO);
}

void res_memory_unpin(ResMemory *memory) {
    memory->unpinned = true;
    flush_caches(memory);
}

void res_memory_set_permissions(ResMemory *memory, const ResPermissions *permissions) {
    memory->permissions = permissions;
    flush_caches(memory);
}

typedef struct {
    const ResMemory *memory;
    uint64_t address;
} Comparison;

static bool page_agrees(void *context, uint64_t address, const ResPage *page) {
    Comparison *comparison = context;
    ResPage core;
    ResRange range = page_range(address);
    reset_bytes(comparison->memory, &core, range, RES_PAGES_CORE);
    for (size_t i = 0; i < range.end - range.start; i++) {
        if ((page->value[i] ^ core.value[i]) & page->known[i] & core.known[i]) {
            comparison->address = address + i;
            return false;
        }
    }
    return true;
}

bool res_memory_contradicts_core(const ResMemory *memory, uint64_t *address) {
    Comparison comparison = {memory, 0};
    bool agrees = res_pages_foreach(memory->pages, page_agrees, &comparison);
    *address = comparison.address;
    return !agrees;
}
