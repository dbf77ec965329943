/* glibc's cache of library paths.  It is not in the core and changes with each package that is
 * installed, so neither the way through it nor its size can be taken from today's file. */
#include "forward/guest.h"
#include "ir/memory_private.h"
#include "x86/abi.h"

/* The frames from the lookup down to the system call that maps the file. */
enum { LOOKUP_DEPTH = 3 };

enum { MOST_LOOKUP_RUNS = 1 << 16, LOOKUP_SLICE = 1 << 12, LARGEST_GAP = 1 << 20 };

/* Where no process has anything, for a cache that has outgrown its place. */
static const uint64_t ELSEWHERE = UINT64_C(0x400000000000);

bool res_file_is_loader_cache(const ResFile *file) {
    return g_str_equal(file->name, RES_LOADER_CACHE);
}

uint64_t res_guest_place_cache(ResGuest *guest, ResRange range, uint64_t size) {
    ResWorld *world = guest->world;
    if (!world->cache_lookup && guest->calls.count >= LOOKUP_DEPTH) {
        world->cache_lookup = guest->calls.items[guest->calls.count - LOOKUP_DEPTH].entry;
        res_guest_begin_again(guest);
    }
    res_guest_protect(guest, range, 0);
    guest->cache.place = range;
    guest->cache.contents =
        res_range(size <= range.end - range.start ? range.start : ELSEWHERE, size);
    return guest->cache.contents.start;
}

static void take_neighbour(ResGuest *guest, uint64_t end) {
    ResLoaderCache *cache = &guest->cache;
    cache->has_neighbour = true;
    if (end != cache->place.start && !guest->world->cache_span) {
        guest->world->cache_span = cache->place.end - end;
        res_guest_begin_again(guest);
    }
}

/* The first library that is not aligned for huge pages lies right below the cache. */
void res_guest_note_library(ResGuest *guest, const ResModule *module) {
    ResLoaderCache *cache = &guest->cache;
    ResRange pages = res_pages_around(module->range.start, module->range.end - module->range.start);
    uint64_t span = cache->place.end - pages.end;
    if (!cache->has_neighbour && span && span <= LARGEST_GAP && pages.start % RES_HUGE_PAGE)
        take_neighbour(guest, pages.end);
}

/* Later mappings fill the cache's place from above, so what is left of it begins where it did. */
void res_guest_note_allocation(ResGuest *guest, ResRange range) {
    ResRange place = guest->cache.place;
    if (guest->cache.has_neighbour || range.end != place.start ||
        range.end - range.start > LARGEST_GAP)
        return;
    size_t count;
    const ResMapping *mappings = res_core_mappings(guest->world->core, &count);
    for (size_t i = 1; i < count; i++) {
        ResRange gap = {mappings[i - 1].range.end, mappings[i].range.start};
        if (res_range_overlaps(gap, (ResRange){place.start - 1, place.end}) &&
            place.end - gap.start <= LARGEST_GAP) {
            take_neighbour(guest, gap.start);
            return;
        }
    }
}

static ResBits unless_of_cache(const ResGuest *guest, ResBits bits) {
    ResRange cache = guest->cache.contents;
    return cache.end &&
                   (res_range_contains(cache, bits.value) || bits.value == cache.end - cache.start)
               ? RES_BITS_UNKNOWN
               : bits;
}

typedef struct {
    ResGuest *guest;
    ResMemory *before;
} Lookup;

static bool tape_writes(void *context, uint64_t address, const ResPage *page) {
    const Lookup *lookup = context;
    ResGuest *guest = lookup->guest;
    if (res_range_contains(guest->stack, address) ||
        res_range_overlaps(guest->cache.contents, res_range(address, RES_PAGE_SIZE)))
        return true;
    for (size_t offset = 0; offset < RES_PAGE_SIZE; offset += RES_PAGE_WORD) {
        ResBits old = res_memory_load(lookup->before, address + offset, RES_PAGE_WORD),
                now =
                    res_bits_from_bytes(page->value + offset, page->known + offset, RES_PAGE_WORD);
        if (now.value != old.value || now.known != old.known)
            res_tape_word(&guest->tape, address + offset, unless_of_cache(guest, now));
    }
    return true;
}

void res_guest_run_lookup(ResGuest *guest) {
    enum { STACK_BYTES = 4096 };
    uint64_t sp = guest->registers->slots[RES_RSP].value, depth = guest->calls.count;
    res_guest_summarise_function(guest);
    g_autoptr(ResMemory) before = res_memory_fork(guest->memory);
    guest->tape.is_paused = true;
    for (unsigned runs = 0; guest->calls.count >= depth && !guest->over && runs < MOST_LOOKUP_RUNS;
         runs++)
        res_guest_run_some(guest, LOOKUP_SLICE);
    guest->tape.is_paused = false;
    if (guest->calls.count >= depth)
        res_guest_give_up(guest, "the loader did not come back from its cache");
    guest->over = guest->trouble;
    res_pages_foreach_changed(guest->memory->pages, before->pages, tape_writes,
                              &(Lookup){guest, before});
    res_tape_range(&guest->tape, RES_FACT_FORGET_MEMORY, guest->cache.contents);
    res_tape_range(&guest->tape, RES_FACT_FORGET_MEMORY, (ResRange){sp - STACK_BYTES, sp});
    res_tape_range(&guest->tape, RES_FACT_FORGET_REGISTERS,
                   (ResRange){RES_MASK0, RES_REGISTER_COUNT});
    for (unsigned slot = 0; slot < RES_DF; slot++)
        res_tape_register(&guest->tape, slot,
                          slot == RES_RAX || slot == RES_RSP || res_abi_is_preserved(slot)
                              ? guest->registers->slots[slot]
                              : RES_BITS_UNKNOWN);
}
