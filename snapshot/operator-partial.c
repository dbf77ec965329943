/* The integer operators on arguments of which some bits are unknown. */
#include "snapshot/operator-private.h"

static ResBits from_ones_and_zeros(uint64_t ones, uint64_t zeros) {
    return (ResBits){ones, ones | zeros};
}

static uint64_t zeros_of(ResBits bits) {
    return bits.known & ~bits.value;
}

static ResBits complement(ResBits bits) {
    return (ResBits){zeros_of(bits), bits.known};
}

static ResBits truth(bool surely, bool surely_not) {
    return surely || surely_not ? res_bits_exact(surely) : unknown_bits(1);
}

/* The leading bits that all numbers from @low to @high share. */
static ResBits between(uint64_t low, uint64_t high) {
    if (low == high)
        return res_bits_exact(low);
    uint64_t known = ~(UINT64_MAX >> __builtin_clzll(low ^ high));
    return (ResBits){low & known, known};
}

static unsigned trailing_ones(uint64_t value) {
    return value == UINT64_MAX ? 64 : (unsigned)__builtin_ctzll(~value);
}

static uint64_t exact(ResOperator op, unsigned width, uint64_t a, uint64_t b, uint64_t c) {
    return res_operator_apply_exact(op, width, a, b, c).value;
}

/* A carry is known where the smallest and the largest sum agree on it. */
static ResBits add(ResBits a, ResBits b, unsigned carry) {
    uint64_t smallest = a.value + b.value + carry;
    uint64_t largest = largest_value(a) + largest_value(b) + carry;
    uint64_t known = a.known & b.known & ~(smallest ^ largest);
    return (ResBits){smallest & known, known};
}

static ResBits multiply(ResBits a, ResBits b, unsigned width) {
    /* The lowest unknown bit of each factor is moved up by the trailing zeros of the other. */
    unsigned from_a = trailing_ones(a.known) + trailing_ones(zeros_of(b));
    unsigned from_b = trailing_ones(b.known) + trailing_ones(zeros_of(a));
    ResBits low = {0, res_width_mask(from_a < from_b ? from_a : from_b)};
    low.value = a.value * b.value & low.known;

    uint64_t largest = 0;
    if (__builtin_mul_overflow(largest_value(a), largest_value(b), &largest) ||
        largest > res_width_mask(width))
        return low;
    return res_bits_merge(low, between(a.value * b.value, largest));
}

static ResBits below(ResBits a, ResBits b) {
    return truth(largest_value(a) < b.value, a.value >= largest_value(b));
}

static ResBits sum_negative(ResBits a, ResBits b, unsigned width) {
    /* With flipped signs each term is 2^(w-1) too large, so the question is whether they carry. */
    a = flip_sign(a, width);
    b = flip_sign(b, width);
    uint64_t mask = res_width_mask(width);
    return truth(largest_value(a) <= mask - largest_value(b), a.value > mask - b.value);
}

/* For an operator that only moves bits, which therefore moves their being unknown as well. */
static ResBits move_bits(ResOperator op, unsigned width, ResBits a, uint64_t how) {
    return (ResBits){exact(op, width, a.value, how, 0), ~exact(op, width, ~a.known, how, 0)};
}

static ResBits shift(ResOperator op, unsigned width, ResBits a, ResBits count) {
    if (res_bits_is_exact(count))
        return move_bits(op, width, a, count.value);
    if (largest_value(count) >= 64)
        return largest_value(a) == 0 ? a : unknown_bits(width);

    ResBits result = move_bits(op, width, a, count.value);
    uint64_t open = ~count.known;
    for (uint64_t choice = open; choice != 0; choice = (choice - 1) & open)
        result = either(result, move_bits(op, width, a, count.value | choice));
    return result;
}

static ResBits insert(unsigned width, ResBits whole, ResBits part, uint64_t position) {
    return (ResBits){exact(RES_OP_INSERT, width, whole.value, part.value, position),
                     exact(RES_OP_INSERT, width, whole.known, part.known, position)};
}

/* These see only the low @width bits of each argument, and may leave stray bits above them. */
static ResBits apply_truncated(ResOperator op, unsigned width, ResBits a, ResBits b, ResBits c) {
    switch (op) {
    case RES_OP_COPY: return a;
    case RES_OP_SELECT:
        if (a.known & 1)
            return a.value & 1 ? b : c;
        return either(b, c);
    case RES_OP_ADD: return add(a, b, 0);
    case RES_OP_SUB: return add(a, complement(b), 1);
    case RES_OP_MUL: return multiply(a, b, width);
    case RES_OP_AND: return from_ones_and_zeros(a.value & b.value, zeros_of(a) | zeros_of(b));
    case RES_OP_OR: return from_ones_and_zeros(a.value | b.value, zeros_of(a) & zeros_of(b));
    case RES_OP_XOR: return (ResBits){(a.value ^ b.value) & a.known & b.known, a.known & b.known};
    case RES_OP_EQUAL: return truth(false, res_bits_conflict(a, b));
    case RES_OP_BELOW: return below(a, b);
    case RES_OP_LESS: return below(flip_sign(a, width), flip_sign(b, width));
    case RES_OP_SUM_NEGATIVE: return sum_negative(a, b, width);
    case RES_OP_EVEN_PARITY: return unknown_bits(1);
    case RES_OP_MUL_HIGH:
    case RES_OP_COUNT_ONES:
        return between(exact(op, width, a.value, b.value, 0),
                       exact(op, width, largest_value(a), largest_value(b), 0));
    case RES_OP_TRAILING_ZEROS:
    case RES_OP_LEADING_ZEROS:
        return between(exact(op, width, largest_value(a), 0, 0), exact(op, width, a.value, 0, 0));
    case RES_OP_SWAP_BYTES: return move_bits(op, width, a, 0);
    case RES_OP_SCATTER_BITS:
    case RES_OP_GATHER_BITS:
        return res_bits_is_exact(b) ? move_bits(op, width, a, b.value) : RES_BITS_UNKNOWN;
    default: return RES_BITS_UNKNOWN;
    }
}

ResBits res_operator_apply_partial(ResOperator op, unsigned width, ResBits a, ResBits b,
                                   ResBits c) {
    switch (op) {
    case RES_OP_SIGN_EXTEND:
    case RES_OP_EXTRACT:
        return res_bits_is_exact(b) ? move_bits(op, width, a, b.value) : RES_BITS_UNKNOWN;
    case RES_OP_INSERT:
        return res_bits_is_exact(c) ? insert(width, a, b, c.value) : RES_BITS_UNKNOWN;
    case RES_OP_SHL:
    case RES_OP_SHR:
    case RES_OP_SAR:
    case RES_OP_ROTATE_LEFT: return shift(op, width, res_bits_truncate(a, width), b);
    default: break;
    }

    a = res_bits_truncate(a, width);
    b = res_bits_truncate(b, width);
    c = res_bits_truncate(c, width);
    if ((a.known & b.known & c.known) == UINT64_MAX)
        return res_operator_apply_exact(op, width, a.value, b.value, c.value);
    return res_bits_truncate(apply_truncated(op, width, a, b, c), width);
}
