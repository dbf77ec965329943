/* Keys made of several numbers, and counts by key. */
#pragma once

#include <glib.h>
#include <stdint.h>

static inline uint64_t res_mix(uint64_t hash, uint64_t word) {
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    hash = ((hash + 1) * odd ^ word) * odd;
    return hash ^ hash >> 29;
}

static inline uint32_t res_count_of(GHashTable *counts, uint64_t key) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(counts, GSIZE_TO_POINTER(key)));
}

/* Returns the new count. */
static inline uint32_t res_count_up(GHashTable *counts, uint64_t key) {
    uint32_t count = res_count_of(counts, key) + 1;
    g_hash_table_insert(counts, GSIZE_TO_POINTER(key), GUINT_TO_POINTER(count));
    return count;
}

/* 0 for 0, and one more each time that @count doubles. */
static inline uint32_t res_magnitude(uint64_t count) {
    return count ? g_bit_storage(count) : 0;
}
