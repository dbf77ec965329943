/* Recognises a truncated pointer from the core alone: with the right upper half, it is valid. */
#include "analysis/why/explanation.h"

/* Smaller numbers are more often counts than halves of anything. */
enum { SMALLEST_HALF = 1 << 20 };
/* Any number falls into one of a set of mappings with a chance of their size in 4 GiB.  This keeps
 * that chance below 1 in 200. */
enum { MOST_BYTES = 20 << 20 };

static uint64_t size_of(const ResMapping *mapping) {
    return mapping->range.end - mapping->range.start;
}

uint64_t why_find_whole_pointer(const ResCore *core, uint64_t pointer) {
    uint32_t half = (uint32_t)pointer;
    if ((pointer != half && pointer != (uint64_t)(int32_t)half) || half < SMALLEST_HALF ||
        -half < SMALLEST_HALF)
        return 0;
    size_t count;
    const ResMapping *mappings = res_core_mappings(core, &count), *best = NULL;
    uint64_t whole = 0, bytes = 0;
    for (const ResMapping *mapping = mappings; mapping < mappings + count; mapping++) {
        uint64_t candidate = mapping->range.start + (uint32_t)(half - mapping->range.start);
        if (mapping->readable && candidate > UINT32_MAX && candidate < mapping->range.end &&
            (!best || size_of(mapping) < size_of(best))) {
            best = mapping;
            whole = candidate;
        }
    }
    for (const ResMapping *mapping = mappings; best && mapping < mappings + count; mapping++)
        if (mapping->readable && size_of(mapping) <= size_of(best))
            bytes += size_of(mapping);
    return bytes <= MOST_BYTES ? whole : 0;
}
