/* The float operators.  Singles are computed as doubles: for the basic operations, rounding twice
 * gives the same result.  NaNs are handled on their bits, so that the host has no say in them. */
#include "snapshot/operator-private.h"

#include <math.h>

enum { SINGLE_FRACTION_BITS = 23, DOUBLE_FRACTION_BITS = 52 };

typedef union {
    uint32_t bits;
    float number;
} Single;

typedef union {
    uint64_t bits;
    double number;
} Double;

static unsigned fraction_bits(unsigned width) {
    return width == 32 ? SINGLE_FRACTION_BITS : DOUBLE_FRACTION_BITS;
}

static uint64_t infinity_bits(unsigned width) {
    return res_width_mask(width - 1) & ~res_width_mask(fraction_bits(width));
}

static bool is_nan(uint64_t bits, unsigned width) {
    return (bits & res_width_mask(width - 1)) > infinity_bits(width);
}

static uint64_t quieten(uint64_t nan_bits, unsigned width) {
    return nan_bits | sign_bit(fraction_bits(width));
}

static double decode(uint64_t bits, unsigned width) {
    return width == 32 ? (Single){.bits = (uint32_t)bits}.number : (Double){.bits = bits}.number;
}

/* A NaN becomes the one that SSE gives for an invalid operation. */
static uint64_t encode(double number, unsigned width) {
    if (isnan(number))
        return quieten(sign_bit(width) | infinity_bits(width), width);
    return width == 32 ? (Single){.number = (float)number}.bits : (Double){.number = number}.bits;
}

static uint64_t resize(uint64_t bits, unsigned width) {
    unsigned other = width == 32 ? 64 : 32;
    if (!is_nan(bits, width))
        return encode(decode(bits, width), other);
    uint64_t payload = bits << (64 - fraction_bits(width)) >> (64 - fraction_bits(other));
    uint64_t sign = bits & sign_bit(width) ? sign_bit(other) : 0;
    return quieten(sign | infinity_bits(other) | payload, other);
}

static double round_whole(double number, uint64_t rounding) {
    switch (rounding) {
    case RES_ROUND_DOWN: return floor(number);
    case RES_ROUND_UP: return ceil(number);
    case RES_ROUND_TOWARD_ZERO: return trunc(number);
    default: return nearbyint(number);
    }
}

static uint64_t to_integer(double whole, unsigned width) {
    double limit = (double)sign_bit(width);
    if (whole >= -limit && whole < limit)
        return (uint64_t)(int64_t)whole & res_width_mask(width);
    return sign_bit(width);
}

static ResFloatOrder compare(double a, double b) {
    if (isunordered(a, b))
        return RES_FLOAT_UNORDERED;
    if (a < b)
        return RES_FLOAT_LESS;
    return a > b ? RES_FLOAT_GREATER : RES_FLOAT_EQUAL;
}

/* The first operand that is a NaN is the result. */
static uint64_t propagate(uint64_t a, uint64_t b, double result, unsigned width) {
    if (is_nan(a, width))
        return quieten(a, width);
    return is_nan(b, width) ? quieten(b, width) : encode(result, width);
}

static uint64_t evaluate(ResOperator op, unsigned width, uint64_t a, uint64_t b) {
    double x = decode(a, width);
    double y = decode(b, width);
    switch (op) {
    case RES_OP_FLOAT_ADD: return propagate(a, b, x + y, width);
    case RES_OP_FLOAT_SUB: return propagate(a, b, x - y, width);
    case RES_OP_FLOAT_MUL: return propagate(a, b, x * y, width);
    case RES_OP_FLOAT_DIVIDE: return propagate(a, b, x / y, width);
    case RES_OP_FLOAT_MIN: return x < y ? a : b;
    case RES_OP_FLOAT_MAX: return x > y ? a : b;
    case RES_OP_FLOAT_COMPARE: return compare(x, y);
    case RES_OP_FLOAT_ROUND: return propagate(a, a, round_whole(x, b), width);
    case RES_OP_FLOAT_TO_INTEGER: return to_integer(nearbyint(x), (unsigned)b);
    case RES_OP_FLOAT_TRUNCATE: return to_integer(trunc(x), (unsigned)b);
    case RES_OP_FLOAT_RESIZE: return resize(a, width);
    case RES_OP_FLOAT_SQRT: return propagate(a, a, sqrt(x), width);
    case RES_OP_FLOAT_FROM_INTEGER:
    default:
        /* Straight to the final width: by way of a double, a single could be rounded twice. */
        return encode(width == 32 ? (float)(int64_t)a : (double)(int64_t)a, width);
    }
}

static ResBits multiply_add(unsigned width, ResBits a, ResBits b, ResBits c) {
    if ((~(a.known & b.known & c.known) & res_width_mask(width)) != 0)
        return unknown_bits(width);
    double x = decode(a.value, width);
    double y = decode(b.value, width);
    double z = decode(c.value, width);
    double result = width == 32 ? fmaf((float)x, (float)y, (float)z) : fma(x, y, z);
    return isnan(result) ? unknown_bits(width) : res_bits_exact(encode(result, width));
}

static ResBits unknown_result(ResOperator op, unsigned width, ResBits b) {
    switch (op) {
    case RES_OP_FLOAT_COMPARE: return unknown_bits(3);
    case RES_OP_FLOAT_RESIZE: return unknown_bits(width == 32 ? 64 : 32);
    case RES_OP_FLOAT_TO_INTEGER:
    case RES_OP_FLOAT_TRUNCATE: return unknown_bits(res_bits_is_exact(b) ? (unsigned)b.value : 64);
    default: return unknown_bits(width);
    }
}

ResBits res_operator_apply_float(ResOperator op, unsigned width, ResBits a, ResBits b, ResBits c) {
    if (op == RES_OP_FLOAT_MUL_ADD)
        return multiply_add(width, a, b, c);

    bool one_operand = res_operator_arity(op) == 2;
    ResBits control = one_operand ? b : c;
    b = one_operand ? res_bits_exact(0) : res_bits_truncate(b, width);
    if (op != RES_OP_FLOAT_FROM_INTEGER)
        a = res_bits_truncate(a, width);
    if ((largest_value(control) & RES_FLOAT_MODE_BITS) != 0 || !res_bits_is_exact(a) ||
        !res_bits_is_exact(b))
        return unknown_result(op, width, b);
    return res_bits_exact(evaluate(op, width, a.value, b.value));
}
