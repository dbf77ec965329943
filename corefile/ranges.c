#include "corefile/ranges.h"

#include <string.h>

void res_ranges_deinit(ResRanges *set) {
    g_free(set->items);
    *set = (ResRanges){0};
}

size_t res_ranges_search(const ResRanges *set, uint64_t address) {
    size_t low = 0, high = set->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (set->items[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Puts @count ranges in place of those from @first up to @last. */
static void splice(ResRanges *set, size_t first, size_t last, const ResRange *with, size_t count) {
    size_t total = set->count - (last - first) + count;
    if (total >= set->capacity) {
        set->capacity = 2 * total + 4;
        set->items = g_renew(ResRange, set->items, set->capacity);
    }
    if (last - first != count)
        memmove(set->items + first + count, set->items + last, (set->count - last) * sizeof *with);
    memcpy(set->items + first, with, count * sizeof *with);
    set->count = total;
}

void res_ranges_add(ResRanges *set, ResRange range) {
    if (range.start >= range.end)
        return;
    size_t first = range.start ? res_ranges_search(set, range.start - 1) : 0, last = first;
    for (; last < set->count && set->items[last].start <= range.end; last++) {
        range.start = MIN(range.start, set->items[last].start);
        range.end = MAX(range.end, set->items[last].end);
    }
    splice(set, first, last, &range, 1);
}

void res_ranges_add_all(ResRanges *set, const ResRanges *more) {
    for (size_t i = 0; i < more->count; i++)
        res_ranges_add(set, more->items[i]);
}

void res_ranges_remove(ResRanges *set, ResRange range) {
    size_t first = res_ranges_search(set, range.start), last = first, kept = 0;
    while (last < set->count && res_range_overlaps(set->items[last], range))
        last++;
    if (first == last)
        return;
    ResRange rest[2];
    if (set->items[first].start < range.start)
        rest[kept++] = (ResRange){set->items[first].start, range.start};
    if (set->items[last - 1].end > range.end)
        rest[kept++] = (ResRange){range.end, set->items[last - 1].end};
    splice(set, first, last, rest, kept);
}

bool res_ranges_overlap(const ResRanges *set, ResRange range) {
    size_t at = res_ranges_search(set, range.start);
    return at < set->count && res_range_overlaps(set->items[at], range);
}

bool res_ranges_cover(const ResRanges *ranges, ResRange range) {
    size_t index = res_ranges_search(ranges, range.start);
    return index < ranges->count && ranges->items[index].start <= range.start &&
           range.end <= ranges->items[index].end;
}
