#include "snapshot/operator-private.h"

static const struct {
    const char *name;
    unsigned arity;
} operators[RES_OP_COUNT] = {
    [RES_OP_COPY] = {"copy", 1},
    [RES_OP_SIGN_EXTEND] = {"sign_extend", 2},
    [RES_OP_EXTRACT] = {"extract", 2},
    [RES_OP_INSERT] = {"insert", 3},
    [RES_OP_SELECT] = {"select", 3},
    [RES_OP_ADD] = {"add", 2},
    [RES_OP_SUB] = {"sub", 2},
    [RES_OP_MUL] = {"mul", 2},
    [RES_OP_AND] = {"and", 2},
    [RES_OP_OR] = {"or", 2},
    [RES_OP_XOR] = {"xor", 2},
    [RES_OP_SHL] = {"shl", 2},
    [RES_OP_SHR] = {"shr", 2},
    [RES_OP_SAR] = {"sar", 2},
    [RES_OP_ROTATE_LEFT] = {"rotate_left", 2},
    [RES_OP_EQUAL] = {"equal", 2},
    [RES_OP_BELOW] = {"below", 2},
    [RES_OP_LESS] = {"less", 2},
    [RES_OP_SUM_NEGATIVE] = {"sum_negative", 2},
    [RES_OP_EVEN_PARITY] = {"even_parity", 1},
    [RES_OP_MUL_HIGH] = {"mul_high", 2},
    [RES_OP_MUL_HIGH_SIGNED] = {"mul_high_signed", 2},
    [RES_OP_DIVIDE] = {"divide", 3},
    [RES_OP_REMAINDER] = {"remainder", 3},
    [RES_OP_DIVIDE_SIGNED] = {"divide_signed", 3},
    [RES_OP_REMAINDER_SIGNED] = {"remainder_signed", 3},
    [RES_OP_TRAILING_ZEROS] = {"trailing_zeros", 1},
    [RES_OP_LEADING_ZEROS] = {"leading_zeros", 1},
    [RES_OP_COUNT_ONES] = {"count_ones", 1},
    [RES_OP_SWAP_BYTES] = {"swap_bytes", 1},
    [RES_OP_PACKED_EQUAL] = {"packed_equal", 2},
    [RES_OP_PACKED_SIGNS] = {"packed_signs", 1},
    [RES_OP_PACKED_MASK] = {"packed_mask", 1},
    [RES_OP_PACKED_ADD] = {"packed_add", 2},
    [RES_OP_PACKED_SUB] = {"packed_sub", 2},
    [RES_OP_PACKED_MUL] = {"packed_mul", 2},
    [RES_OP_PACKED_MUL_HIGH] = {"packed_mul_high", 2},
    [RES_OP_PACKED_MUL_HIGH_SIGNED] = {"packed_mul_high_signed", 2},
    [RES_OP_PACKED_BELOW] = {"packed_below", 2},
    [RES_OP_PACKED_LESS] = {"packed_less", 2},
    [RES_OP_PACKED_MIN] = {"packed_min", 2},
    [RES_OP_PACKED_MAX] = {"packed_max", 2},
    [RES_OP_PACKED_MIN_SIGNED] = {"packed_min_signed", 2},
    [RES_OP_PACKED_MAX_SIGNED] = {"packed_max_signed", 2},
    [RES_OP_PACKED_ADD_SATURATE] = {"packed_add_saturate", 2},
    [RES_OP_PACKED_SUB_SATURATE] = {"packed_sub_saturate", 2},
    [RES_OP_PACKED_ADD_SATURATE_SIGNED] = {"packed_add_saturate_signed", 2},
    [RES_OP_PACKED_SUB_SATURATE_SIGNED] = {"packed_sub_saturate_signed", 2},
    [RES_OP_PACKED_AVERAGE] = {"packed_average", 2},
    [RES_OP_PACKED_SHL] = {"packed_shl", 2},
    [RES_OP_PACKED_SHR] = {"packed_shr", 2},
    [RES_OP_PACKED_SAR] = {"packed_sar", 2},
    [RES_OP_PACKED_INTERLEAVE] = {"packed_interleave", 2},
    [RES_OP_PACKED_NARROW] = {"packed_narrow", 2},
    [RES_OP_PACKED_NARROW_SIGNED] = {"packed_narrow_signed", 2},
    [RES_OP_PACKED_SHUFFLE] = {"packed_shuffle", 3},
    [RES_OP_SCATTER_BITS] = {"scatter_bits", 2},
    [RES_OP_GATHER_BITS] = {"gather_bits", 2},
    [RES_OP_FLOAT_ADD] = {"float_add", 3},
    [RES_OP_FLOAT_SUB] = {"float_sub", 3},
    [RES_OP_FLOAT_MUL] = {"float_mul", 3},
    [RES_OP_FLOAT_DIVIDE] = {"float_divide", 3},
    [RES_OP_FLOAT_MIN] = {"float_min", 3},
    [RES_OP_FLOAT_MAX] = {"float_max", 3},
    [RES_OP_FLOAT_COMPARE] = {"float_compare", 3},
    [RES_OP_FLOAT_ROUND] = {"float_round", 3},
    [RES_OP_FLOAT_TO_INTEGER] = {"float_to_integer", 3},
    [RES_OP_FLOAT_TRUNCATE] = {"float_truncate", 3},
    [RES_OP_FLOAT_FROM_INTEGER] = {"float_from_integer", 2},
    [RES_OP_FLOAT_RESIZE] = {"float_resize", 2},
    [RES_OP_FLOAT_SQRT] = {"float_sqrt", 2},
    [RES_OP_FLOAT_MUL_ADD] = {"float_mul_add", 3},
};

unsigned res_operator_arity(ResOperator op) {
    return operators[op].arity;
}

const char *res_operator_name(ResOperator op) {
    return operators[op].name;
}

static bool is_packed(ResOperator op) {
    return op >= RES_OP_PACKED_EQUAL && op <= RES_OP_PACKED_SHUFFLE;
}

ResBits res_operator_apply(ResOperator op, unsigned width, ResBits a, ResBits b, ResBits c) {
    if (op >= RES_OP_FLOAT_ADD)
        return res_operator_apply_float(op, width, a, b, c);
    if (is_packed(op))
        return res_operator_apply_packed(op, width, a, b, c);

    unsigned arity = operators[op].arity;
    if (arity < 3)
        c = res_bits_exact(0);
    if (arity < 2)
        b = res_bits_exact(0);
    if ((a.known & b.known & c.known) == UINT64_MAX)
        return res_operator_apply_exact(op, width, a.value, b.value, c.value);
    return res_operator_apply_partial(op, width, a, b, c);
}
