/* A set of addresses, kept as sorted ranges that neither touch nor overlap. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t start, end; /* end is exclusive */
} ResRange;

#define RES_RANGE_ALL ((ResRange){0, UINT64_MAX})

/* Zero-initialised, it is empty. */
typedef struct {
    ResRange *items;
    size_t count, capacity;
} ResRanges;

/* @size bytes at @start, cut at the end of the address space. */
static inline ResRange res_range(uint64_t start, uint64_t size) {
    return (ResRange){start, size > UINT64_MAX - start ? UINT64_MAX : start + size};
}

static inline bool res_range_contains(ResRange range, uint64_t address) {
    return range.start <= address && address < range.end;
}

static inline bool res_range_overlaps(ResRange a, ResRange b) {
    return MAX(a.start, b.start) < MIN(a.end, b.end);
}

void res_ranges_deinit(ResRanges *set);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ResRanges, res_ranges_deinit)

void res_ranges_add(ResRanges *set, ResRange range);
void res_ranges_add_all(ResRanges *set, const ResRanges *more);
void res_ranges_remove(ResRanges *set, ResRange range);
bool res_ranges_overlap(const ResRanges *set, ResRange range);
/* The index of the first range that ends after @address, or the count. */
size_t res_ranges_search(const ResRanges *set, uint64_t address);

/* Whether all of @range is in @ranges. */
bool res_ranges_cover(const ResRanges *ranges, ResRange range);
bool res_ranges_equal(const ResRanges *a, const ResRanges *b);
/* Adds to @set what lies in both @a and @b. */
void res_ranges_add_common(ResRanges *set, const ResRanges *a, const ResRanges *b);
/* Adds to @set what lies in both @ranges and @range. */
void res_ranges_add_within(ResRanges *set, const ResRanges *ranges, ResRange range);
uint64_t res_ranges_size(const ResRanges *set);
