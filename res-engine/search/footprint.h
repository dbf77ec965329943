/* The memory that a forward run reads and writes, by byte. */
#pragma once

#include "corefile/ranges.h"

enum { RES_FOOTPRINT_WORDS = 512 };

/* A bit for each byte of an aligned word. */
typedef struct {
    uint8_t written;
    uint8_t input; /* read before any write */
} ResWordUse;

typedef struct {
    uint64_t address;
    ResWordUse words[RES_FOOTPRINT_WORDS];
} ResFootprintPage;

typedef struct {
    GHashTable *by_address;
    GPtrArray *pages;
    ResFootprintPage *recent[16];
} ResFootprint;

void res_footprint_init(ResFootprint *footprint);
void res_footprint_deinit(ResFootprint *footprint);
ResFootprintPage *res_footprint_page(ResFootprint *footprint, uint64_t address);

static inline ResWordUse *res_footprint_word(ResFootprint *footprint, uint64_t address) {
    uint64_t number = address / 8 / RES_FOOTPRINT_WORDS, start = number * 8 * RES_FOOTPRINT_WORDS;
    ResFootprintPage **page = &footprint->recent[number % G_N_ELEMENTS(footprint->recent)];
    if (!*page || (*page)->address != start)
        *page = res_footprint_page(footprint, start);
    return &(*page)->words[address / 8 % RES_FOOTPRINT_WORDS];
}

typedef enum { RES_USE_WRITTEN = 1, RES_USE_INPUT = 2 } ResUse;

/* Adds to @ranges the bytes that have every one of @uses. */
void res_footprint_collect(ResFootprint *footprint, unsigned uses, ResRanges *ranges);
