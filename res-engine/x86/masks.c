/* The mask registers, and the ways from vectors to bit masks and flags. */
#include "x86/vector.h"

enum { PLAIN, INVERTS_FIRST, INVERTS_RESULT };

static Value read_mask(Lifter *lifter, unsigned index) {
    return res_x86_read(lifter, &lifter->operands[index]);
}

static void write_mask(Lifter *lifter, Value bits) {
    res_x86_write(lifter, &lifter->operands[0], low_bits(lifter, lifter->row->width, bits));
}

static void lift_move(Lifter *lifter) {
    write_mask(lifter, read_mask(lifter, 1));
}

static void lift_not(Lifter *lifter) {
    write_mask(lifter, invert(lifter, lifter->row->width, read_mask(lifter, 1)));
}

static void lift_combine(Lifter *lifter) {
    const Row *row = lifter->row;
    Value a = read_mask(lifter, 1);
    if (row->variant == INVERTS_FIRST)
        a = invert(lifter, row->width, a);
    Value result = binary(lifter, row->op, row->width, a, read_mask(lifter, 2));
    write_mask(lifter,
               row->variant == INVERTS_RESULT ? invert(lifter, row->width, result) : result);
}

static void lift_join(Lifter *lifter) {
    unsigned half = lifter->row->width / 2;
    write_mask(lifter, insert(lifter, half, read_mask(lifter, 2), read_mask(lifter, 1), half));
}

static void set_test_flags(Lifter *lifter, Value zero, Value carry) {
    res_x86_clear_flags(lifter);
    assign(lifter, RES_ZF, zero);
    assign(lifter, RES_CF, carry);
}

static void lift_or_test(Lifter *lifter) {
    unsigned width = lifter->row->width;
    Value either = binary(lifter, RES_OP_OR, width, read_mask(lifter, 0), read_mask(lifter, 1));
    Value full = binary(lifter, RES_OP_EQUAL, width, either, constant(res_width_mask(width)));
    set_test_flags(lifter, is_zero(lifter, width, either), full);
}

static Value only_in_second(Lifter *lifter, unsigned width, Value a, Value b) {
    return same_value(a, b) ? constant(0)
                            : binary(lifter, RES_OP_AND, width, invert(lifter, width, a), b);
}

static void test_bits(Lifter *lifter, unsigned width, const Value *a, const Value *b,
                      unsigned count) {
    Value common = constant(0);
    Value extra = constant(0);
    for (unsigned i = 0; i < count; i++) {
        common =
            binary(lifter, RES_OP_OR, width, common, binary(lifter, RES_OP_AND, width, a[i], b[i]));
        extra = binary(lifter, RES_OP_OR, width, extra, only_in_second(lifter, width, a[i], b[i]));
    }
    Value zero = is_zero(lifter, width, common);
    set_test_flags(lifter, zero, is_zero(lifter, width, extra));
}

static void lift_test(Lifter *lifter) {
    Value a = read_mask(lifter, 0);
    Value b = read_mask(lifter, 1);
    test_bits(lifter, lifter->row->width, &a, &b, 1);
}

static void lift_test_vectors(Lifter *lifter) {
    Sources in = res_x86_read_sources(lifter);
    test_bits(lifter, LANE_BITS, in.a.lanes, in.b.lanes, res_x86_lane_count(lifter));
}

static void lift_signs(Lifter *lifter) {
    Vector source = res_x86_read_vector(lifter, &lifter->operands[1]);
    res_x86_write(lifter, &lifter->operands[0], res_x86_signs(lifter, lifter->row->width, source));
}

static void lift_spread(Lifter *lifter) {
    res_x86_write_vector(lifter, res_x86_spread(lifter, lifter->row->width, read_mask(lifter, 1)));
}

// clang-format off
#define EACH_WIDTH(stem, ...)             \
    {stem "b", __VA_ARGS__, .width = 8},  \
    {stem "w", __VA_ARGS__, .width = 16}, \
    {stem "d", __VA_ARGS__, .width = 32}, \
    {stem "q", __VA_ARGS__, .width = 64}
// clang-format on

static const Row rows[] = {
    EACH_WIDTH("kmov", lift_move),
    EACH_WIDTH("knot", lift_not),
    EACH_WIDTH("kand", lift_combine, RES_OP_AND),
    EACH_WIDTH("kandn", lift_combine, RES_OP_AND, .variant = INVERTS_FIRST),
    EACH_WIDTH("kor", lift_combine, RES_OP_OR),
    EACH_WIDTH("kxor", lift_combine, RES_OP_XOR),
    EACH_WIDTH("kxnor", lift_combine, RES_OP_XOR, .variant = INVERTS_RESULT),
    EACH_WIDTH("kadd", lift_combine, RES_OP_ADD),
    EACH_WIDTH("kshiftl", lift_combine, RES_OP_SHL),
    EACH_WIDTH("kshiftr", lift_combine, RES_OP_SHR),
    EACH_WIDTH("kortest", lift_or_test),
    EACH_WIDTH("ktest", lift_test),
    EACH_WIDTH("vpmovm2", lift_spread),
    {"kunpckbw", lift_join, .width = 16},
    {"kunpckwd", lift_join, .width = 32},
    {"kunpckdq", lift_join, .width = 64},
    {"ptest", .lift = lift_test_vectors},
    {"pmovmskb vpmovb2m", lift_signs, .width = 8},
    {"vpmovw2m", lift_signs, .width = 16},
    {"movmskps vpmovd2m", lift_signs, .width = 32},
    {"movmskpd vpmovq2m", lift_signs, .width = 64},
};

const Table res_x86_masks = {rows, G_N_ELEMENTS(rows), .vector = true};
