/* SSE and AVX floating point. */
#include "x86/vector.h"

/* The variant. */
enum { SCALAR, PACKED = 1, NEGATES_PRODUCT = 2, NEGATES_ADDEND = 4 };

/* Computes one element of the result from those of the sources. */
typedef Value (*Formula)(Lifter *lifter, Value a, Value b);

static Value with_control(Lifter *lifter, ResOperator op, unsigned width, Value a, Value b) {
    Value control = old_value(RES_FLOAT_CONTROL);
    return res_operator_arity(op) == 2 ? binary(lifter, op, width, a, control)
                                       : ternary(lifter, op, width, a, b, control);
}

static bool is_packed(const Lifter *lifter) {
    return lifter->row->variant & PACKED;
}

static unsigned result_count(const Lifter *lifter) {
    return is_packed(lifter) ? element_count(lifter, lifter->row->width) : 1;
}

/* A scalar instruction takes the rest of its result from the first source. */
static void compute(Lifter *lifter, Sources in, Formula formula) {
    unsigned width = lifter->row->width;
    Vector result = is_packed(lifter) ? zero_vector() : in.a;
    for (unsigned i = 0; i < result_count(lifter); i++) {
        Value a = res_x86_element(lifter, &in.a, width, i);
        Value b = res_x86_element(lifter, &in.b, width, i);
        res_x86_set_element(lifter, &result, width, i, formula(lifter, a, b));
    }
    res_x86_write_vector(lifter, result);
}

static Value arithmetic(Lifter *lifter, Value a, Value b) {
    return with_control(lifter, lifter->row->op, lifter->row->width, a, b);
}

static void lift_arithmetic(Lifter *lifter) {
    compute(lifter, res_x86_read_sources(lifter), arithmetic);
}

static void lift_horizontal(Lifter *lifter) {
    compute(lifter, res_x86_read_neighbours(lifter), arithmetic);
}

static Value square_root(Lifter *lifter, G_GNUC_UNUSED Value a, Value b) {
    return with_control(lifter, RES_OP_FLOAT_SQRT, lifter->row->width, b, NO_VALUE);
}

static void lift_square_root(Lifter *lifter) {
    compute(lifter, res_x86_read_sources(lifter), square_root);
}

static Value rounded(Lifter *lifter, G_GNUC_UNUSED Value a, Value b) {
    enum { AS_IN_MXCSR = 4 };
    unsigned control = immediate_byte(lifter);
    return with_control(lifter, RES_OP_FLOAT_ROUND, lifter->row->width, b,
                        constant(control & AS_IN_MXCSR ? RES_ROUND_NEAREST : control & 3));
}

static void lift_round(Lifter *lifter) {
    compute(lifter, res_x86_read_sources(lifter), rounded);
}

/* The orders for which a predicate holds, one bit for each ResFloatOrder. */
static unsigned accepted_orders(unsigned predicate) {
    enum { NEGATED = 4, OTHER_WAY_IF_UNORDERED = 8 };
    enum {
        LESS = 1 << RES_FLOAT_LESS,
        EQUAL = 1 << RES_FLOAT_EQUAL,
        UNORDERED = 1 << RES_FLOAT_UNORDERED,
    };
    static const unsigned basic[] = {EQUAL, LESS, LESS | EQUAL, UNORDERED};
    return basic[predicate % NEGATED] ^ (predicate & NEGATED ? UINT8_MAX : 0) ^
           (predicate & OTHER_WAY_IF_UNORDERED ? UNORDERED : 0);
}

static Value predicate_mask(Lifter *lifter, Value a, Value b) {
    unsigned width = lifter->row->width;
    unsigned predicate = is_legacy(lifter) ? immediate_byte(lifter) % 8 : immediate_byte(lifter);
    Value order = with_control(lifter, RES_OP_FLOAT_COMPARE, width, a, b);
    Value holds = binary(lifter, RES_OP_SHR, 8, constant(accepted_orders(predicate)), order);
    return sign_extend(lifter, 1, holds, width);
}

static void lift_compare(Lifter *lifter) {
    if (is_mask(&lifter->operands[0]))
        lifter->declined = true;
    else
        compute(lifter, res_x86_read_sources(lifter), predicate_mask);
}

static void lift_compare_to_flags(Lifter *lifter) {
    Sources in = res_x86_read_sources(lifter);
    Value order = with_control(lifter, RES_OP_FLOAT_COMPARE, lifter->row->width, in.a.lanes[0],
                               in.b.lanes[0]);
    res_x86_clear_flags(lifter);
    assign(lifter, RES_CF, extract(lifter, 1, order, 0));
    assign(lifter, RES_ZF, extract(lifter, 1, order, 1));
    assign(lifter, RES_PF, extract(lifter, 1, order, 2));
}

static Value convert(Lifter *lifter, unsigned from, unsigned to, Value a) {
    ResOperator op = lifter->row->op;
    if (op == RES_OP_FLOAT_FROM_INTEGER)
        return with_control(lifter, op, to, sign_extend(lifter, from, a, 64), NO_VALUE);
    return with_control(lifter, op, from, a, constant(to));
}

static void lift_scalar_to_float(Lifter *lifter) {
    unsigned width = lifter->row->width;
    unsigned other_width = width == 32 ? 64 : 32;
    unsigned from =
        lifter->row->op == RES_OP_FLOAT_RESIZE ? other_width : res_x86_source(lifter, 0)->size;
    Sources in = res_x86_read_sources(lifter);
    res_x86_set_element(lifter, &in.a, width, 0, convert(lifter, from, width, in.b.lanes[0]));
    res_x86_write_vector(lifter, in.a);
}

static void lift_scalar_to_integer(Lifter *lifter) {
    const Operand *destination = &lifter->operands[0];
    Value source = res_x86_read(lifter, &lifter->operands[1]);
    res_x86_write(lifter, destination,
                  convert(lifter, lifter->row->width, destination->size, source));
}

/* The variant is the width of the source's elements. */
static void lift_convert_packed(Lifter *lifter) {
    unsigned from = lifter->row->variant;
    unsigned to = lifter->row->width;
    /* The wider side may be in memory, where no register gives away its length. */
    unsigned length = MAX(lifter->decoded->instruction.avx.vector_length, BLOCK_BITS);
    Vector source = res_x86_read_vector(lifter, &lifter->operands[1]);
    Vector result = zero_vector();
    for (unsigned i = 0; i < length / MAX(from, to); i++)
        res_x86_set_element(lifter, &result, to, i,
                            convert(lifter, from, to, res_x86_element(lifter, &source, from, i)));
    res_x86_write_vector(lifter, result);
}

static Value negated_if(Lifter *lifter, unsigned variant, Value a) {
    unsigned width = lifter->row->width;
    if (!(lifter->row->variant & variant))
        return a;
    return binary(lifter, RES_OP_XOR, width, a, constant(UINT64_C(1) << (width - 1)));
}

/* The digits in the mnemonic number the operands: the two factors, then the addend. */
static void lift_multiply_add(Lifter *lifter) {
    unsigned width = lifter->row->width;
    const char *digits =
        strpbrk(ZydisMnemonicGetString(lifter->decoded->instruction.mnemonic), "123");
    Vector operands[3];
    for (unsigned i = 0; i < 3; i++)
        operands[i] = res_x86_read_vector(lifter, &lifter->operands[i]);
    Value mode =
        binary(lifter, RES_OP_AND, 16, old_value(RES_FLOAT_CONTROL), constant(RES_FLOAT_MODE_BITS));
    Value is_default = is_zero(lifter, 16, mode);

    Vector result = is_packed(lifter) ? zero_vector() : operands[0];
    for (unsigned i = 0; i < result_count(lifter); i++) {
        Value terms[3];
        for (unsigned term = 0; term < 3; term++)
            terms[term] = res_x86_element(lifter, &operands[digits[term] - '1'], width, i);
        terms[0] = negated_if(lifter, NEGATES_PRODUCT, terms[0]);
        terms[2] = negated_if(lifter, NEGATES_ADDEND, terms[2]);
        Value sum = ternary(lifter, RES_OP_FLOAT_MUL_ADD, width, terms[0], terms[1], terms[2]);
        res_x86_set_element(lifter, &result, width, i,
                            choose(lifter, width, is_default, sum, unknown(lifter, width)));
    }
    res_x86_write_vector(lifter, result);
}

// clang-format off
#define EACH_FORMAT(stem, lift, op)          \
    {stem "ss", lift, op, 32, SCALAR},       \
    {stem "sd", lift, op, 64, SCALAR},       \
    {stem "ps", lift, op, 32, PACKED},       \
    {stem "pd", lift, op, 64, PACKED}

#define EACH_ORDER(stem, format) stem "132" format " " stem "213" format " " stem "231" format

#define EACH_FUSED(stem, signs)                                                              \
    {EACH_ORDER(stem, "ss"), lift_multiply_add, .width = 32, .variant = (signs)},            \
    {EACH_ORDER(stem, "sd"), lift_multiply_add, .width = 64, .variant = (signs)},            \
    {EACH_ORDER(stem, "ps"), lift_multiply_add, .width = 32, .variant = (signs) | PACKED},   \
    {EACH_ORDER(stem, "pd"), lift_multiply_add, .width = 64, .variant = (signs) | PACKED}
// clang-format on

static const Row rows[] = {
    EACH_FORMAT("add", lift_arithmetic, RES_OP_FLOAT_ADD),
    EACH_FORMAT("sub", lift_arithmetic, RES_OP_FLOAT_SUB),
    EACH_FORMAT("mul", lift_arithmetic, RES_OP_FLOAT_MUL),
    EACH_FORMAT("div", lift_arithmetic, RES_OP_FLOAT_DIVIDE),
    EACH_FORMAT("min", lift_arithmetic, RES_OP_FLOAT_MIN),
    EACH_FORMAT("max", lift_arithmetic, RES_OP_FLOAT_MAX),
    EACH_FORMAT("sqrt", lift_square_root, RES_OP_FLOAT_SQRT),
    EACH_FORMAT("round", lift_round, RES_OP_FLOAT_ROUND),
    EACH_FORMAT("cmp", lift_compare, RES_OP_FLOAT_COMPARE),
    EACH_FUSED("vfmadd", 0),
    EACH_FUSED("vfmsub", NEGATES_ADDEND),
    EACH_FUSED("vfnmadd", NEGATES_PRODUCT),
    EACH_FUSED("vfnmsub", NEGATES_PRODUCT | NEGATES_ADDEND),
    {"haddps", lift_horizontal, RES_OP_FLOAT_ADD, 32, PACKED},
    {"haddpd", lift_horizontal, RES_OP_FLOAT_ADD, 64, PACKED},
    {"hsubps", lift_horizontal, RES_OP_FLOAT_SUB, 32, PACKED},
    {"hsubpd", lift_horizontal, RES_OP_FLOAT_SUB, 64, PACKED},
    {"comiss ucomiss", lift_compare_to_flags, .width = 32},
    {"comisd ucomisd", lift_compare_to_flags, .width = 64},
    {"cvtsi2ss", lift_scalar_to_float, RES_OP_FLOAT_FROM_INTEGER, .width = 32},
    {"cvtsi2sd", lift_scalar_to_float, RES_OP_FLOAT_FROM_INTEGER, .width = 64},
    {"cvtsd2ss", lift_scalar_to_float, RES_OP_FLOAT_RESIZE, .width = 32},
    {"cvtss2sd", lift_scalar_to_float, RES_OP_FLOAT_RESIZE, .width = 64},
    {"cvtss2si", lift_scalar_to_integer, RES_OP_FLOAT_TO_INTEGER, .width = 32},
    {"cvtsd2si", lift_scalar_to_integer, RES_OP_FLOAT_TO_INTEGER, .width = 64},
    {"cvttss2si", lift_scalar_to_integer, RES_OP_FLOAT_TRUNCATE, .width = 32},
    {"cvttsd2si", lift_scalar_to_integer, RES_OP_FLOAT_TRUNCATE, .width = 64},
    {"cvtdq2ps", lift_convert_packed, RES_OP_FLOAT_FROM_INTEGER, 32, 32},
    {"cvtdq2pd", lift_convert_packed, RES_OP_FLOAT_FROM_INTEGER, 64, 32},
    {"cvtps2pd", lift_convert_packed, RES_OP_FLOAT_RESIZE, 64, 32},
    {"cvtpd2ps", lift_convert_packed, RES_OP_FLOAT_RESIZE, 32, 64},
    {"cvtps2dq", lift_convert_packed, RES_OP_FLOAT_TO_INTEGER, 32, 32},
    {"cvtpd2dq", lift_convert_packed, RES_OP_FLOAT_TO_INTEGER, 32, 64},
    {"cvttps2dq", lift_convert_packed, RES_OP_FLOAT_TRUNCATE, 32, 32},
    {"cvttpd2dq", lift_convert_packed, RES_OP_FLOAT_TRUNCATE, 32, 64},
};

const Table res_x86_floats = {rows, G_N_ELEMENTS(rows), .vector = true};
