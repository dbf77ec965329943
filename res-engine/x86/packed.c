/* Vector instructions in which each element stands alone, so that a write mask can apply. */
#include "x86/vector.h"

/* The predicates of vpcmp.  NOT turns each into its opposite. */
enum { EQUAL, LESS, LESS_OR_EQUAL, NEVER, NOT, GREATER = NOT | LESS_OR_EQUAL };

static void lift_move(Lifter *lifter) {
    res_x86_write_vector(lifter, res_x86_read_vector(lifter, &lifter->operands[1]));
}

static void lift_arithmetic(Lifter *lifter) {
    Sources in = res_x86_read_sources(lifter);
    res_x86_write_vector(lifter,
                         res_x86_map(lifter, lifter->row->op, lifter->row->width, in.a, in.b));
}

static void lift_logic(Lifter *lifter) {
    Sources in = res_x86_read_sources(lifter);
    res_x86_write_vector(lifter, res_x86_map(lifter, lifter->row->op, LANE_BITS, in.a, in.b));
}

static void lift_and_not(Lifter *lifter) {
    Sources in = res_x86_read_sources(lifter);
    if (same_value(in.a.lanes[0], in.b.lanes[0]))
        in.b = zero_vector();
    res_x86_write_vector(
        lifter, res_x86_map(lifter, RES_OP_AND, LANE_BITS, invert_vector(lifter, in.a), in.b));
}

/* The function of @count inputs whose results are the bits of @table, the first input highest. */
static Vector tabulated(Lifter *lifter, unsigned table, const Vector *inputs, unsigned count) {
    if (count == 0)
        return res_x86_uniform(constant(-(uint64_t)table));
    unsigned half = 1U << (count - 1);
    unsigned all = (unsigned)res_width_mask(half);
    unsigned if_clear = table & all;
    unsigned if_set = table >> half;
    Vector clear = tabulated(lifter, if_clear, inputs + 1, count - 1);
    if (if_set == if_clear)
        return clear;
    if (if_set == (if_clear ^ all))
        return res_x86_map(lifter, RES_OP_XOR, LANE_BITS, inputs[0], clear);
    if (if_set == all)
        return res_x86_map(lifter, RES_OP_OR, LANE_BITS, inputs[0], clear);
    return res_x86_blend(lifter, inputs[0], tabulated(lifter, if_set, inputs + 1, count - 1),
                         clear);
}

static void lift_ternary_logic(Lifter *lifter) {
    Vector inputs[3];
    for (unsigned i = 0; i < 3; i++)
        inputs[i] = res_x86_read_vector(lifter, &lifter->operands[i]);
    res_x86_write_vector(lifter, tabulated(lifter, immediate_byte(lifter), inputs, 3));
}

static Value negate_bits(Lifter *lifter, Value bits) {
    return invert(lifter, element_count(lifter, lifter->row->width), bits);
}

static void lift_compare(Lifter *lifter) {
    unsigned width = lifter->row->width;
    Sources in = res_x86_read_sources(lifter);
    Vector result = lifter->row->variant == GREATER
                        ? res_x86_map(lifter, RES_OP_PACKED_LESS, width, in.b, in.a)
                        : res_x86_map(lifter, RES_OP_PACKED_EQUAL, width, in.a, in.b);
    if (is_mask(&lifter->operands[0]))
        res_x86_write_mask(lifter, res_x86_signs(lifter, width, result));
    else
        res_x86_write_vector(lifter, result);
}

static void lift_compare_by_predicate(Lifter *lifter) {
    unsigned width = lifter->row->width;
    Sources in = res_x86_read_sources(lifter);
    bool negated = immediate_byte(lifter) & NOT;
    Vector result = zero_vector();
    switch (immediate_byte(lifter) % NOT) {
    case EQUAL: result = res_x86_map(lifter, RES_OP_PACKED_EQUAL, width, in.a, in.b); break;
    case LESS: result = res_x86_map(lifter, lifter->row->op, width, in.a, in.b); break;
    case LESS_OR_EQUAL:
        result = res_x86_map(lifter, lifter->row->op, width, in.b, in.a);
        negated = !negated;
        break;
    default: break;
    }
    Value bits = res_x86_signs(lifter, width, result);
    res_x86_write_mask(lifter, negated ? negate_bits(lifter, bits) : bits);
}

static void lift_test(Lifter *lifter) {
    unsigned width = lifter->row->width;
    Sources in = res_x86_read_sources(lifter);
    Vector common = res_x86_map(lifter, RES_OP_AND, LANE_BITS, in.a, in.b);
    Value zeros = res_x86_signs(
        lifter, width, res_x86_map(lifter, RES_OP_PACKED_EQUAL, width, common, zero_vector()));
    res_x86_write_mask(lifter, lifter->row->variant == NOT ? negate_bits(lifter, zeros) : zeros);
}

static void lift_absolute(Lifter *lifter) {
    unsigned width = lifter->row->width;
    Vector a = res_x86_read_vector(lifter, &lifter->operands[1]);
    Vector negated = res_x86_map(lifter, RES_OP_PACKED_SUB, width, zero_vector(), a);
    res_x86_write_vector(lifter, res_x86_map(lifter, RES_OP_PACKED_MIN, width, a, negated));
}

static void lift_shift(Lifter *lifter) {
    const Operand *count = last_operand(lifter);
    /* A count in memory is read whatever the mask says. */
    lifter->declined = is_masked(lifter) && is_memory(count);
    Vector a = res_x86_read_vector(lifter, count - 1);
    Value amount = count->type == ZYDIS_OPERAND_TYPE_IMMEDIATE
                       ? constant(immediate_byte(lifter))
                       : res_x86_read_vector(lifter, count).lanes[0];
    res_x86_write_vector(lifter, res_x86_map(lifter, lifter->row->op, lifter->row->width, a,
                                             res_x86_uniform(amount)));
}

static void lift_shift_each(Lifter *lifter) {
    unsigned width = lifter->row->width;
    Sources in = res_x86_read_sources(lifter);
    Vector result = zero_vector();
    for (unsigned i = 0; i < element_count(lifter, width); i++) {
        Value count = low_bits(lifter, width, res_x86_element(lifter, &in.b, width, i));
        Value a = res_x86_element(lifter, &in.a, width, i);
        res_x86_set_element(lifter, &result, width, i,
                            binary(lifter, lifter->row->op, width, a, count));
    }
    res_x86_write_vector(lifter, result);
}

static Value widen_half(Lifter *lifter, Value lane) {
    return lifter->row->op == RES_OP_SIGN_EXTEND ? sign_extend(lifter, 32, lane, LANE_BITS)
                                                 : low_bits(lifter, 32, lane);
}

static void lift_multiply_halves(Lifter *lifter) {
    Sources in = res_x86_read_sources(lifter);
    for (unsigned i = 0; i < res_x86_lane_count(lifter); i++) {
        in.a.lanes[i] = widen_half(lifter, in.a.lanes[i]);
        in.b.lanes[i] = widen_half(lifter, in.b.lanes[i]);
    }
    res_x86_write_vector(lifter, res_x86_map(lifter, RES_OP_MUL, LANE_BITS, in.a, in.b));
}

static const Row rows[] = {
    {"vmovdqu8", lift_move, .width = 8},
    {"vmovdqu16", lift_move, .width = 16},
    {"movaps movups movntps vmovdqa32 vmovdqu32", lift_move, .width = 32},
    {"movapd movupd movntpd vmovdqa64 vmovdqu64", lift_move, .width = 64},
    {"movdqa movdqu movntdq movntdqa lddqu", lift_move, .width = 64},

    {"andps vpandd", lift_logic, RES_OP_AND, .width = 32},
    {"andpd vpandq pand", lift_logic, RES_OP_AND, .width = 64},
    {"orps vpord", lift_logic, RES_OP_OR, .width = 32},
    {"orpd vporq por", lift_logic, RES_OP_OR, .width = 64},
    {"xorps vpxord", lift_logic, RES_OP_XOR, .width = 32},
    {"xorpd vpxorq pxor", lift_logic, RES_OP_XOR, .width = 64},
    {"andnps vpandnd", lift_and_not, .width = 32},
    {"andnpd vpandnq pandn", lift_and_not, .width = 64},
    {"vpternlogd", lift_ternary_logic, .width = 32},
    {"vpternlogq", lift_ternary_logic, .width = 64},

    {"paddb", lift_arithmetic, RES_OP_PACKED_ADD, .width = 8},
    {"paddw", lift_arithmetic, RES_OP_PACKED_ADD, .width = 16},
    {"paddd", lift_arithmetic, RES_OP_PACKED_ADD, .width = 32},
    {"paddq", lift_arithmetic, RES_OP_ADD, .width = 64},
    {"psubb", lift_arithmetic, RES_OP_PACKED_SUB, .width = 8},
    {"psubw", lift_arithmetic, RES_OP_PACKED_SUB, .width = 16},
    {"psubd", lift_arithmetic, RES_OP_PACKED_SUB, .width = 32},
    {"psubq", lift_arithmetic, RES_OP_SUB, .width = 64},
    {"paddusb", lift_arithmetic, RES_OP_PACKED_ADD_SATURATE, .width = 8},
    {"paddusw", lift_arithmetic, RES_OP_PACKED_ADD_SATURATE, .width = 16},
    {"psubusb", lift_arithmetic, RES_OP_PACKED_SUB_SATURATE, .width = 8},
    {"psubusw", lift_arithmetic, RES_OP_PACKED_SUB_SATURATE, .width = 16},
    {"paddsb", lift_arithmetic, RES_OP_PACKED_ADD_SATURATE_SIGNED, .width = 8},
    {"paddsw", lift_arithmetic, RES_OP_PACKED_ADD_SATURATE_SIGNED, .width = 16},
    {"psubsb", lift_arithmetic, RES_OP_PACKED_SUB_SATURATE_SIGNED, .width = 8},
    {"psubsw", lift_arithmetic, RES_OP_PACKED_SUB_SATURATE_SIGNED, .width = 16},
    {"pavgb", lift_arithmetic, RES_OP_PACKED_AVERAGE, .width = 8},
    {"pavgw", lift_arithmetic, RES_OP_PACKED_AVERAGE, .width = 16},
    {"pmullw", lift_arithmetic, RES_OP_PACKED_MUL, .width = 16},
    {"pmulld", lift_arithmetic, RES_OP_PACKED_MUL, .width = 32},
    {"vpmullq", lift_arithmetic, RES_OP_MUL, .width = 64},
    {"pmulhuw", lift_arithmetic, RES_OP_PACKED_MUL_HIGH, .width = 16},
    {"pmulhw", lift_arithmetic, RES_OP_PACKED_MUL_HIGH_SIGNED, .width = 16},
    {"pmuludq", lift_multiply_halves, RES_OP_COPY, .width = 64},
    {"pmuldq", lift_multiply_halves, RES_OP_SIGN_EXTEND, .width = 64},
    {"pminub", lift_arithmetic, RES_OP_PACKED_MIN, .width = 8},
    {"pminuw", lift_arithmetic, RES_OP_PACKED_MIN, .width = 16},
    {"pminud", lift_arithmetic, RES_OP_PACKED_MIN, .width = 32},
    {"pmaxub", lift_arithmetic, RES_OP_PACKED_MAX, .width = 8},
    {"pmaxuw", lift_arithmetic, RES_OP_PACKED_MAX, .width = 16},
    {"pmaxud", lift_arithmetic, RES_OP_PACKED_MAX, .width = 32},
    {"pminsb", lift_arithmetic, RES_OP_PACKED_MIN_SIGNED, .width = 8},
    {"pminsw", lift_arithmetic, RES_OP_PACKED_MIN_SIGNED, .width = 16},
    {"pminsd", lift_arithmetic, RES_OP_PACKED_MIN_SIGNED, .width = 32},
    {"pmaxsb", lift_arithmetic, RES_OP_PACKED_MAX_SIGNED, .width = 8},
    {"pmaxsw", lift_arithmetic, RES_OP_PACKED_MAX_SIGNED, .width = 16},
    {"pmaxsd", lift_arithmetic, RES_OP_PACKED_MAX_SIGNED, .width = 32},
    {"pabsb", lift_absolute, .width = 8},
    {"pabsw", lift_absolute, .width = 16},
    {"pabsd", lift_absolute, .width = 32},

    {"psllw", lift_shift, RES_OP_PACKED_SHL, .width = 16},
    {"pslld", lift_shift, RES_OP_PACKED_SHL, .width = 32},
    {"psllq", lift_shift, RES_OP_SHL, .width = 64},
    {"psrlw", lift_shift, RES_OP_PACKED_SHR, .width = 16},
    {"psrld", lift_shift, RES_OP_PACKED_SHR, .width = 32},
    {"psrlq", lift_shift, RES_OP_SHR, .width = 64},
    {"psraw", lift_shift, RES_OP_PACKED_SAR, .width = 16},
    {"psrad", lift_shift, RES_OP_PACKED_SAR, .width = 32},
    {"vpsllvd", lift_shift_each, RES_OP_SHL, .width = 32},
    {"vpsllvq", lift_shift_each, RES_OP_SHL, .width = 64},
    {"vpsrlvd", lift_shift_each, RES_OP_SHR, .width = 32},
    {"vpsrlvq", lift_shift_each, RES_OP_SHR, .width = 64},
    {"vpsravd", lift_shift_each, RES_OP_SAR, .width = 32},

    {"pcmpeqb", lift_compare, .width = 8, .variant = EQUAL},
    {"pcmpeqw", lift_compare, .width = 16, .variant = EQUAL},
    {"pcmpeqd", lift_compare, .width = 32, .variant = EQUAL},
    {"pcmpeqq", lift_compare, .width = 64, .variant = EQUAL},
    {"pcmpgtb", lift_compare, .width = 8, .variant = GREATER},
    {"pcmpgtw", lift_compare, .width = 16, .variant = GREATER},
    {"pcmpgtd", lift_compare, .width = 32, .variant = GREATER},
    {"pcmpgtq", lift_compare, .width = 64, .variant = GREATER},
    {"vpcmpb", lift_compare_by_predicate, RES_OP_PACKED_LESS, .width = 8},
    {"vpcmpw", lift_compare_by_predicate, RES_OP_PACKED_LESS, .width = 16},
    {"vpcmpd", lift_compare_by_predicate, RES_OP_PACKED_LESS, .width = 32},
    {"vpcmpq", lift_compare_by_predicate, RES_OP_PACKED_LESS, .width = 64},
    {"vpcmpub", lift_compare_by_predicate, RES_OP_PACKED_BELOW, .width = 8},
    {"vpcmpuw", lift_compare_by_predicate, RES_OP_PACKED_BELOW, .width = 16},
    {"vpcmpud", lift_compare_by_predicate, RES_OP_PACKED_BELOW, .width = 32},
    {"vpcmpuq", lift_compare_by_predicate, RES_OP_PACKED_BELOW, .width = 64},
    {"vptestmb", lift_test, .width = 8, .variant = NOT},
    {"vptestmw", lift_test, .width = 16, .variant = NOT},
    {"vptestmd", lift_test, .width = 32, .variant = NOT},
    {"vptestmq", lift_test, .width = 64, .variant = NOT},
    {"vptestnmb", lift_test, .width = 8},
    {"vptestnmw", lift_test, .width = 16},
    {"vptestnmd", lift_test, .width = 32},
    {"vptestnmq", lift_test, .width = 64},
};

const Table res_x86_packed = {rows, G_N_ELEMENTS(rows), .vector = true, .maskable = true};
