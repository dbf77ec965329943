/* The packed operators.  Each element stands alone, so that the unknown bytes beyond the end of a
 * string do not spoil the known ones. */
#include "snapshot/operator-private.h"

static ResBits element(ResBits bits, unsigned position, unsigned width) {
    return res_bits_truncate((ResBits){bits.value >> position, bits.known >> position}, width);
}

/* @result must have nothing known at @position yet. */
static void place(ResBits *result, unsigned position, unsigned width, ResBits bits) {
    result->value |= (bits.value & res_width_mask(width)) << position;
    result->known |= (bits.known & res_width_mask(width)) << position;
}

static ResBits spread_low_bit(ResBits bits) {
    return (ResBits){-(bits.value & 1), -(bits.known & 1)};
}

/* All ones in each element of @value that is not zero. */
static uint64_t nonzero_elements(uint64_t value, unsigned width) {
    uint64_t lowest_bits = 1;
    for (unsigned filled = width; filled < 64; filled *= 2)
        lowest_bits |= lowest_bits << filled;
    uint64_t signs = lowest_bits * sign_bit(width);
    uint64_t nonzero = (((value & ~signs) + ~signs) | value) & signs;
    return shifted_right(nonzero, width - 1) * res_width_mask(width);
}

static ResBits equal(ResBits a, ResBits b, unsigned width) {
    uint64_t known = a.known & b.known;
    uint64_t differing = nonzero_elements((a.value ^ b.value) & known, width);
    uint64_t complete = known == UINT64_MAX ? known : ~nonzero_elements(~known, width);
    return (ResBits){complete & ~differing, complete | differing};
}

static uint64_t signs_of(uint64_t value, unsigned width) {
    /* The product gathers the top bit of each byte into the top byte. */
    if (width == 8)
        return (value & UINT64_C(0x8080808080808080)) * UINT64_C(0x0002040810204081) >> 56;
    uint64_t signs = 0;
    for (unsigned i = 0; i * width < 64; i++)
        signs |= (uint64_t)((value >> i * width & sign_bit(width)) != 0) << i;
    return signs;
}

static ResBits extreme(ResBits a, ResBits b, bool smaller) {
    if (largest_value(a) <= b.value)
        return smaller ? a : b;
    if (largest_value(b) <= a.value)
        return smaller ? b : a;
    return either(a, b);
}

static ResBits saturate(int64_t value, unsigned width, bool is_signed) {
    int64_t highest = (int64_t)res_width_mask(is_signed ? width - 1 : width);
    int64_t lowest = is_signed ? -highest - 1 : 0;
    if (value > highest)
        value = highest;
    return res_bits_exact((uint64_t)(value < lowest ? lowest : value));
}

static ResBits combine_exact(ResOperator op, unsigned width, uint64_t a, uint64_t b) {
    switch (op) {
    case RES_OP_PACKED_ADD_SATURATE: return saturate((int64_t)(a + b), width, false);
    case RES_OP_PACKED_SUB_SATURATE: return saturate((int64_t)(a - b), width, false);
    case RES_OP_PACKED_ADD_SATURATE_SIGNED:
        return saturate(as_signed(a, width) + as_signed(b, width), width, true);
    case RES_OP_PACKED_SUB_SATURATE_SIGNED:
        return saturate(as_signed(a, width) - as_signed(b, width), width, true);
    case RES_OP_PACKED_AVERAGE: return res_bits_exact((a + b + 1) / 2);
    default: return RES_BITS_UNKNOWN;
    }
}

static ResBits scalar(ResOperator op, unsigned width, ResBits a, ResBits b) {
    if (res_bits_is_exact(a) && res_bits_is_exact(b))
        return res_operator_apply_exact(op, width, a.value, b.value, 0);
    return res_operator_apply_partial(op, width, a, b, res_bits_exact(0));
}

static ResBits combine(ResOperator op, unsigned width, ResBits a, ResBits b, ResBits count) {
    switch (op) {
    case RES_OP_PACKED_ADD: return scalar(RES_OP_ADD, width, a, b);
    case RES_OP_PACKED_SUB: return scalar(RES_OP_SUB, width, a, b);
    case RES_OP_PACKED_MUL: return scalar(RES_OP_MUL, width, a, b);
    case RES_OP_PACKED_MUL_HIGH: return scalar(RES_OP_MUL_HIGH, width, a, b);
    case RES_OP_PACKED_MUL_HIGH_SIGNED: return scalar(RES_OP_MUL_HIGH_SIGNED, width, a, b);
    case RES_OP_PACKED_BELOW: return spread_low_bit(scalar(RES_OP_BELOW, width, a, b));
    case RES_OP_PACKED_LESS: return spread_low_bit(scalar(RES_OP_LESS, width, a, b));
    case RES_OP_PACKED_SHL: return scalar(RES_OP_SHL, width, a, count);
    case RES_OP_PACKED_SHR: return scalar(RES_OP_SHR, width, a, count);
    case RES_OP_PACKED_SAR: return scalar(RES_OP_SAR, width, a, count);
    case RES_OP_PACKED_MIN:
    case RES_OP_PACKED_MAX: return extreme(a, b, op == RES_OP_PACKED_MIN);
    case RES_OP_PACKED_MIN_SIGNED:
    case RES_OP_PACKED_MAX_SIGNED:
        return flip_sign(
            extreme(flip_sign(a, width), flip_sign(b, width), op == RES_OP_PACKED_MIN_SIGNED),
            width);
    default:
        if (!res_bits_is_exact(a) || !res_bits_is_exact(b))
            return RES_BITS_UNKNOWN;
        return combine_exact(op, width, a.value, b.value);
    }
}

static ResBits narrow(ResBits a, ResBits b, unsigned width, bool is_signed) {
    ResBits result = RES_BITS_UNKNOWN;
    for (unsigned position = 0; position < 64; position += width / 2) {
        ResBits wide = element(position < 32 ? a : b, 2 * position % 64, width);
        if (res_bits_is_exact(wide))
            place(&result, position, width / 2,
                  saturate(as_signed(wide.value, width), width / 2, is_signed));
    }
    return result;
}

static ResBits shuffle(ResBits low, ResBits high, ResBits selectors) {
    enum { ZEROES = 0x80, FROM_HIGH = 0x08, BYTE_INDEX = 0x07 };
    const uint64_t meaningful = ZEROES | FROM_HIGH | BYTE_INDEX;

    ResBits result = RES_BITS_UNKNOWN;
    for (unsigned position = 0; position < 64; position += 8) {
        ResBits selector = element(selectors, position, 8);
        unsigned from = (unsigned)(selector.value & BYTE_INDEX) * 8;
        if (selector.value & ZEROES)
            place(&result, position, 8, res_bits_exact(0));
        else if ((selector.known & meaningful) == meaningful)
            place(&result, position, 8, element(selector.value & FROM_HIGH ? high : low, from, 8));
    }
    return result;
}

ResBits res_operator_apply_packed(ResOperator op, unsigned width, ResBits a, ResBits b, ResBits c) {
    ResBits result = RES_BITS_UNKNOWN;
    switch (op) {
    case RES_OP_PACKED_EQUAL: return equal(a, b, width);
    case RES_OP_PACKED_SIGNS:
        return (ResBits){signs_of(a.value, width), ~signs_of(~a.known, width)};
    case RES_OP_PACKED_NARROW: return narrow(a, b, width, false);
    case RES_OP_PACKED_NARROW_SIGNED: return narrow(a, b, width, true);
    case RES_OP_PACKED_SHUFFLE: return shuffle(a, b, c);
    case RES_OP_PACKED_MASK:
        for (unsigned i = 0; i * width < 64; i++)
            place(&result, i * width, width, spread_low_bit(element(a, i, 1)));
        return result;
    case RES_OP_PACKED_INTERLEAVE:
        for (unsigned i = 0; i * width < 64; i++)
            place(&result, i * width, width, element(i % 2 ? b : a, i / 2 * width, width));
        return result;
    default:
        for (unsigned position = 0; position < 64; position += width)
            place(&result, position, width,
                  combine(op, width, element(a, position, width), element(b, position, width), b));
        return result;
    }
}
