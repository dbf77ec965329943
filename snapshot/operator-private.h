/* The four families behind res_operator_apply(), and the arithmetic that they share. */
#pragma once

#include "snapshot/operator.h"

ResBits res_operator_apply_exact(ResOperator op, unsigned width, uint64_t a, uint64_t b,
                                 uint64_t c);
ResBits res_operator_apply_partial(ResOperator op, unsigned width, ResBits a, ResBits b, ResBits c);
ResBits res_operator_apply_packed(ResOperator op, unsigned width, ResBits a, ResBits b, ResBits c);
ResBits res_operator_apply_float(ResOperator op, unsigned width, ResBits a, ResBits b, ResBits c);

static inline uint64_t sign_bit(unsigned width) {
    return res_width_mask(width) ^ (res_width_mask(width) >> 1);
}

static inline int64_t as_signed(uint64_t value, unsigned width) {
    return (int64_t)(((value & res_width_mask(width)) ^ sign_bit(width)) - sign_bit(width));
}

static inline uint64_t shifted_left(uint64_t value, uint64_t count) {
    return count < 64 ? value << count : 0;
}

static inline uint64_t shifted_right(uint64_t value, uint64_t count) {
    return count < 64 ? value >> count : 0;
}

static inline ResBits unknown_bits(unsigned width) {
    return res_bits_truncate(RES_BITS_UNKNOWN, width);
}

/* The smallest is bits.value. */
static inline uint64_t largest_value(ResBits bits) {
    return bits.value | ~bits.known;
}

/* What holds whether the value is @a or @b. */
static inline ResBits either(ResBits a, ResBits b) {
    uint64_t known = a.known & b.known & ~(a.value ^ b.value);
    return (ResBits){a.value & known, known};
}

/* Maps signed order onto unsigned order, and back. */
static inline ResBits flip_sign(ResBits bits, unsigned width) {
    return (ResBits){bits.value ^ (sign_bit(width) & bits.known), bits.known};
}
