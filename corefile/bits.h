/* A 64-bit value of which only some bits are known. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Bits of @value outside @known are zero.  A narrower value has its upper bits known zero. */
typedef struct {
    uint64_t value, known;
} ResBits;

#define RES_BITS_UNKNOWN ((ResBits){0, 0})

static inline ResBits res_bits_exact(uint64_t value) {
    return (ResBits){value, UINT64_MAX};
}

static inline bool res_bits_is_exact(ResBits bits) {
    return bits.known == UINT64_MAX;
}

static inline bool res_bits_conflict(ResBits a, ResBits b) {
    return ((a.value ^ b.value) & a.known & b.known) != 0;
}

/* What @a and @b say together.  They must not conflict. */
static inline ResBits res_bits_merge(ResBits a, ResBits b) {
    return (ResBits){a.value | b.value, a.known | b.known};
}

/* The low @width bits, for a width of 0 to 64. */
static inline uint64_t res_width_mask(unsigned width) {
    return width >= 64 ? UINT64_MAX : (UINT64_C(1) << width) - 1;
}

static inline ResBits res_bits_truncate(ResBits bits, unsigned width) {
    uint64_t mask = res_width_mask(width);
    return (ResBits){bits.value & mask, bits.known | ~mask};
}
