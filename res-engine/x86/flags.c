/* The status flags, and the conditions on them. */
#include "x86/lifter.h"

void res_x86_set_result_flags(Lifter *lifter, unsigned width, Value result) {
    assign(lifter, RES_ZF, is_zero(lifter, width, result));
    assign(lifter, RES_SF, is_negative(lifter, width, result));
    assign(lifter, RES_PF, unary(lifter, RES_OP_EVEN_PARITY, 8, result));
}

void res_x86_set_compare_flags(Lifter *lifter, unsigned width, Value a, Value b, Value difference) {
    res_x86_set_result_flags(lifter, width, difference);
    assign(lifter, RES_ZF, binary(lifter, RES_OP_EQUAL, width, a, b));
    assign(lifter, RES_CF, binary(lifter, RES_OP_BELOW, width, a, b));
    assign(lifter, RES_LESS, binary(lifter, RES_OP_LESS, width, a, b));
    assign(lifter, RES_AF, binary(lifter, RES_OP_BELOW, 4, a, b));
}

void res_x86_forget_flags(Lifter *lifter) {
    for (unsigned flag = RES_CF; flag < RES_DF; flag++)
        assign(lifter, flag, unknown(lifter, 1));
}

void res_x86_clear_flags(Lifter *lifter) {
    for (unsigned flag = RES_CF; flag < RES_DF; flag++)
        assign(lifter, flag, constant(0));
}

Value res_x86_overflow(Lifter *lifter) {
    return binary(lifter, RES_OP_XOR, 1, old_value(RES_SF), old_value(RES_LESS));
}

void res_x86_set_overflow(Lifter *lifter, Value overflow) {
    assign(lifter, RES_LESS, binary(lifter, RES_OP_XOR, 1, new_value(lifter, RES_SF), overflow));
}

static Value plain_condition(Lifter *lifter, unsigned code) {
    enum { OVERFLOW, BELOW, EQUAL, BELOW_OR_EQUAL, SIGN, PARITY, LESS, LESS_OR_EQUAL };
    switch (code) {
    case OVERFLOW: lifter->tests_overflow = true; return res_x86_overflow(lifter);
    case BELOW: return old_value(RES_CF);
    case EQUAL: return old_value(RES_ZF);
    case BELOW_OR_EQUAL: return binary(lifter, RES_OP_OR, 1, old_value(RES_CF), old_value(RES_ZF));
    case SIGN: return old_value(RES_SF);
    case PARITY: return old_value(RES_PF);
    case LESS: return old_value(RES_LESS);
    case LESS_OR_EQUAL:
    default: return binary(lifter, RES_OP_OR, 1, old_value(RES_LESS), old_value(RES_ZF));
    }
}

Value res_x86_condition(Lifter *lifter) {
    unsigned opcode = lifter->decoded->instruction.opcode;
    Value condition = plain_condition(lifter, opcode >> 1 & 7);
    return opcode & 1 ? invert(lifter, 1, condition) : condition;
}
