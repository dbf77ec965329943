/* The integer operators on arguments that are fully known. */
#include "snapshot/operator-private.h"

typedef unsigned __int128 Wide;
typedef __int128 SignedWide;

static ResBits divide(ResOperator op, unsigned width, uint64_t high, uint64_t low,
                      uint64_t divisor) {
    if (high >= divisor)
        return unknown_bits(width);
    Wide dividend = (Wide)high << width | low;
    return res_bits_exact(
        (uint64_t)(op == RES_OP_DIVIDE ? dividend / divisor : dividend % divisor));
}

/* Works on magnitudes, since the lowest dividend over -1 overflows even 128 bits. */
static ResBits divide_signed(ResOperator op, unsigned width, uint64_t high, uint64_t low,
                             uint64_t divisor) {
    if (divisor == 0)
        return unknown_bits(width);
    uint64_t mask = res_width_mask(width);
    bool negative_dividend = high & sign_bit(width);
    bool negative_divisor = divisor & sign_bit(width);
    bool negative_quotient = negative_dividend != negative_divisor;

    Wide dividend = (Wide)(SignedWide)as_signed(high, width) << width | low;
    if (negative_dividend)
        dividend = -dividend;
    if (negative_divisor)
        divisor = -divisor & mask;
    Wide quotient = dividend / divisor;
    if (quotient >= (Wide)sign_bit(width) + negative_quotient)
        return unknown_bits(width);

    if (op == RES_OP_DIVIDE_SIGNED)
        return res_bits_exact((uint64_t)(negative_quotient ? -quotient : quotient) & mask);
    uint64_t remainder = (uint64_t)(dividend % divisor);
    return res_bits_exact((negative_dividend ? -remainder : remainder) & mask);
}

static uint64_t scatter_bits(uint64_t bits, uint64_t places) {
    uint64_t result = 0;
    for (; places != 0; places &= places - 1, bits >>= 1)
        if (bits & 1)
            result |= places & -places;
    return result;
}

static uint64_t gather_bits(uint64_t bits, uint64_t places) {
    uint64_t result = 0;
    for (uint64_t next = 1; places != 0; places &= places - 1, next <<= 1)
        if (bits & places & -places)
            result |= next;
    return result;
}

/* The result may have stray bits above @width. */
static uint64_t evaluate(ResOperator op, unsigned width, uint64_t a, uint64_t whole_b, uint64_t c) {
    uint64_t b = whole_b & res_width_mask(width);
    switch (op) {
    case RES_OP_SELECT: return a & 1 ? b : c;
    case RES_OP_ADD: return a + b;
    case RES_OP_SUB: return a - b;
    case RES_OP_MUL: return a * b;
    case RES_OP_AND: return a & b;
    case RES_OP_OR: return a | b;
    case RES_OP_XOR: return a ^ b;
    case RES_OP_SHL: return shifted_left(a, whole_b);
    case RES_OP_SHR: return shifted_right(a, whole_b);
    case RES_OP_SAR: return (uint64_t)(as_signed(a, width) >> (whole_b < 63 ? whole_b : 63));
    case RES_OP_ROTATE_LEFT:
        return a << whole_b % width | shifted_right(a, width - whole_b % width);
    case RES_OP_EQUAL: return a == b;
    case RES_OP_BELOW: return a < b;
    case RES_OP_LESS: return as_signed(a, width) < as_signed(b, width);
    case RES_OP_SUM_NEGATIVE: return (SignedWide)as_signed(a, width) + as_signed(b, width) < 0;
    case RES_OP_EVEN_PARITY: return !__builtin_parityll(a);
    case RES_OP_MUL_HIGH: return (uint64_t)((Wide)a * b >> width);
    case RES_OP_MUL_HIGH_SIGNED:
        return (uint64_t)((SignedWide)as_signed(a, width) * as_signed(b, width) >> width);
    case RES_OP_TRAILING_ZEROS: return a ? (unsigned)__builtin_ctzll(a) : width;
    case RES_OP_LEADING_ZEROS: return a ? (unsigned)__builtin_clzll(a) - (64 - width) : width;
    case RES_OP_COUNT_ONES: return (uint64_t)__builtin_popcountll(a);
    case RES_OP_SWAP_BYTES: return shifted_right(__builtin_bswap64(a), 64 - width);
    case RES_OP_SCATTER_BITS: return scatter_bits(a, b);
    case RES_OP_GATHER_BITS: return gather_bits(a, b);
    case RES_OP_COPY:
    default: return a;
    }
}

ResBits res_operator_apply_exact(ResOperator op, unsigned width, uint64_t a, uint64_t b,
                                 uint64_t c) {
    uint64_t mask = res_width_mask(width);
    switch (op) {
    case RES_OP_SIGN_EXTEND:
        return res_bits_exact((uint64_t)as_signed(a, width) & res_width_mask((unsigned)b));
    case RES_OP_EXTRACT: return res_bits_exact(shifted_right(a, b) & mask);
    case RES_OP_INSERT:
        return res_bits_exact((a & ~shifted_left(mask, c)) | shifted_left(b & mask, c));
    case RES_OP_DIVIDE:
    case RES_OP_REMAINDER: return divide(op, width, a & mask, b & mask, c & mask);
    case RES_OP_DIVIDE_SIGNED:
    case RES_OP_REMAINDER_SIGNED: return divide_signed(op, width, a & mask, b & mask, c & mask);
    default: return res_bits_exact(evaluate(op, width, a & mask, b, c) & mask);
    }
}
