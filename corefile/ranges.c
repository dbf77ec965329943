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

bool res_ranges_equal(const ResRanges *a, const ResRanges *b) {
    return a->count == b->count &&
           (!a->count || !memcmp(a->items, b->items, a->count * sizeof *a->items));
}

void res_ranges_add_within(ResRanges *set, const ResRanges *ranges, ResRange range) {
    for (size_t i = res_ranges_search(ranges, range.start);
         i < ranges->count && ranges->items[i].start < range.end; i++)
        res_ranges_add(set, (ResRange){MAX(range.start, ranges->items[i].start),
                                       MIN(range.end, ranges->items[i].end)});
}

void res_ranges_add_common(ResRanges *set, const ResRanges *a, const ResRanges *b) {
    for (size_t i = 0; i < a->count; i++)
        res_ranges_add_within(set, b, a->items[i]);
}

uint64_t res_ranges_size(const ResRanges *set) {
    uint64_t size = 0;
    for (size_t i = 0; i < set->count; i++)
        size += set->items[i].end - set->items[i].start;
    return size;
}
