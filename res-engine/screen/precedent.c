/* Signs in a core's data that software made a value which looks like a glitch. */
#include "screen/flip.h"
#include "trail/heap.h"
#include "x86/abi.h"

#include <inttypes.h>

/* An overrun faults within this many bytes of the mapping that it leaves. */
enum { OVERRUN_BYTES = 1 << 16 };

/* A dangling pointer is one bit from a live one too often if that bit's weight is less than this
 * many times the size of the live one's mapping. */
enum { CHANCE_FACTOR = 16 };

/* Sizes and offsets in real programs are below this bit; and a 32-bit number wraps at these. */
enum { FIRST_UNREAL_BIT = 40, INT_SIGN_BIT = 31, INT_CARRY_BIT = 32 };

enum { PAGE_SIZE = 4096, REGION_BYTES = 1 << 20, OBJECT_BYTES = 64, LARGEST_SCALE = 8 };

/* One other word may be a copy that was made after the glitch. */
enum { MOST_LOOKALIKES = 1 };

static bool is_just_outside(const ResCore *core, uint64_t address) {
    size_t count;
    const ResMapping *mappings = res_core_mappings(core, &count);
    for (const ResMapping *mapping = mappings; mapping < mappings + count; mapping++)
        if (address + OVERRUN_BYTES >= mapping->range.start &&
            address <= mapping->range.end + OVERRUN_BYTES)
            return true;
    return false;
}

typedef struct {
    const ResCore *core;
    uint64_t size;
    bool found;
} PeakSearch;

static bool lacks_peak(void *context, uint64_t address, uint64_t word) {
    PeakSearch *search = context;
    uint64_t peak;
    if (word != search->size)
        return true;
    const ResModule *module = res_core_module_at(search->core, address);
    search->found = module && module->is_runtime &&
                    res_core_read_word(search->core, address + RES_ABI_WORD, &peak) && peak == word;
    return !search->found;
}

/* glibc's main arena keeps the size of its heap, and next to that the most that it has been. */
static bool has_never_shrunk(const ResCore *core, const ResMapping *heap) {
    PeakSearch search = {.core = core, .size = heap->range.end - heap->range.start};
    res_screen_scan(core, RES_SCAN_WRITABLE, lacks_peak, &search);
    return search.found;
}

static bool may_dangle(const ResScreener *screener, const ResFlip *flip) {
    uint64_t expected = res_flip_expected(flip);
    size_t count;
    const ResMapping *first = res_core_mappings(screener->core, &count);
    const ResMapping *mapping = res_core_mapping_at(screener->core, expected);
    if (flip->bit >= FIRST_UNREAL_BIT || mapping->module ||
        (!screener->cast->threaded && res_range_contains(screener->stack, expected)))
        return false;
    /* The heap that follows the program gives memory back only from its end. */
    bool is_break = mapping > first && mapping[-1].module && mapping[-1].module->is_program;
    if (is_break && (flip->found < expected || has_never_shrunk(screener->core, mapping)))
        return false;
    if (!is_break && flip->found % PAGE_SIZE <= RES_HEAP_ALIGNMENT)
        return true;
    return res_flip_mask(flip) / CHANCE_FACTOR < mapping->range.end - mapping->range.start;
}

typedef struct {
    const ResCore *core;
    const ResFlip *flip;
    ResRange stack, signal_stack;
    unsigned lookalikes;
    uint64_t lookalike, offset; /* where one of each is */
} Census;

/* Whether @word is a pointer with the same tag, or to the same lost region. */
static bool looks_alike(const Census *census, uint64_t word) {
    const ResFlip *flip = census->flip;
    if (flip->kind != RES_FLIP_POINTER || (word ^ flip->found) & res_flip_mask(flip))
        return false;
    bool is_close = word - flip->found + REGION_BYTES < 2 * (uint64_t)REGION_BYTES;
    return (flip->bit > INT_CARRY_BIT
                ? res_screen_is_readable(census->core, word ^ res_flip_mask(flip))
                : is_close && (word > UINT32_MAX || word == flip->found)) &&
           !res_screen_is_readable(census->core, word);
}

/* Whether @word is a length or count that would take the repaired pointer to the failing one. */
static bool is_offset(const Census *census, uint64_t address, uint64_t word) {
    const ResFlip *flip = census->flip;
    uint64_t mask = res_flip_mask(flip);
    if (flip->kind != RES_FLIP_POINTER || flip->bit >= FIRST_UNREAL_BIT || word & (word - 1) ||
        word > mask || word < mask / LARGEST_SCALE)
        return false;
    const ResModule *module = res_core_module_at(census->core, address);
    return address - flip->origin + OBJECT_BYTES <= 2 * (uint64_t)OBJECT_BYTES ||
           (word == mask && flip->bit < RES_FIRST_RARE_BIT && module && module->is_program);
}

static bool count_word(void *context, uint64_t address, uint64_t word) {
    Census *census = context;
    if (is_offset(census, address, word))
        census->offset = address;
    if (address != census->flip->origin && !res_range_contains(census->stack, address) &&
        !res_range_contains(census->signal_stack, address) && looks_alike(census, word)) {
        census->lookalikes++;
        census->lookalike = address;
    }
    return true;
}

char *res_flip_find_precedent(ResScreener *screener, const ResFlip *flip) {
    const ResCore *core = screener->core;
    Census census = {.core = core,
                     .flip = flip,
                     .stack = screener->stack,
                     .signal_stack = screener->signal_stack};
    ResHeapBlock block;
    if (flip->bit == INT_SIGN_BIT || flip->bit == INT_CARRY_BIT)
        return g_strdup("a 32-bit number that wraps or counts makes just that difference");
    const ResMapping *home = res_core_mapping_at(core, flip->origin);
    if (home && home->kind == RES_MEMORY_EXTERNAL)
        return g_strdup("it was read from memory that another process can write");
    if (flip->kind == RES_FLIP_POINTER && is_just_outside(core, flip->found))
        return g_strdup("it lies at the edge of a mapping, as after an overrun");
    if (flip->kind == RES_FLIP_POINTER && may_dangle(screener, flip))
        return g_strdup("it may point to memory that has been unmapped");
    if (flip->kind != RES_FLIP_NUMBER && res_heap_block_at(core, flip->origin, &block) &&
        block.is_free)
        return g_strdup("it was read from a block that has been freed");
    res_screen_scan(core, RES_SCAN_WRITABLE, count_word, &census);
    if (census.lookalikes > MOST_LOOKALIKES)
        return g_strdup_printf("other words are off in the same way, such as that at 0x%" PRIx64,
                               census.lookalike);
    return census.offset ? g_strdup_printf("the number at 0x%" PRIx64 " may have been added to it",
                                           census.offset)
                         : NULL;
}
