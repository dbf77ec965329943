/* Shifts and rotations of general registers.  For a constant count, the choices fold away. */
#include "x86/lifter.h"

enum { LEFT, RIGHT };

static Value read_count(Lifter *lifter) {
    Value count = res_x86_read(lifter, &lifter->operands[lifter->decoded->visible_count - 1]);
    return low_bits(lifter, lifter->width == 64 ? 6 : 5, count);
}

static Value minus(Lifter *lifter, Value a, Value b) {
    return binary(lifter, RES_OP_SUB, 8, a, b);
}

static void keep_flags_if_zero(Lifter *lifter, Value count) {
    Value zero = is_zero(lifter, 8, count);
    for (unsigned flag = RES_CF; flag < RES_DF; flag++)
        if (!same_value(new_value(lifter, flag), old_value(flag)))
            assign(lifter, flag, choose(lifter, 1, zero, old_value(flag), new_value(lifter, flag)));
}

/* OF is defined for a count of one only. */
static void set_less(Lifter *lifter, Value count, Value less) {
    Value one = binary(lifter, RES_OP_EQUAL, 8, count, constant(1));
    assign(lifter, RES_LESS, choose(lifter, 1, one, less, unknown(lifter, 1)));
}

static Value bit_at(Lifter *lifter, Value a, Value position) {
    if (position.kind == VALUE_CONSTANT && position.number < lifter->width)
        return extract(lifter, 1, a, (unsigned)position.number);
    return low_bits(lifter, 1, binary(lifter, RES_OP_SHR, lifter->width, a, position));
}

static void finish_shift(Lifter *lifter, Value a, Value count, Value result) {
    unsigned width = lifter->width;
    Value last_out = lifter->row->op == RES_OP_SHL ? minus(lifter, constant(width), count)
                                                   : minus(lifter, count, constant(1));
    Value sign = is_negative(lifter, width, a);
    Value beyond = lifter->row->op == RES_OP_SAR ? sign : unknown(lifter, 1);
    Value within = binary(lifter, RES_OP_BELOW, 8, count, constant(width));
    assign(lifter, RES_CF, choose(lifter, 1, within, bit_at(lifter, a, last_out), beyond));
    assign(lifter, RES_AF, unknown(lifter, 1));
    res_x86_set_result_flags(lifter, width, result);
    /* OF says whether the sign changed, which makes SF xor OF the old sign. */
    set_less(lifter, count, sign);
    keep_flags_if_zero(lifter, count);
    res_x86_write(lifter, &lifter->operands[0], result);
}

static void lift_shift(Lifter *lifter) {
    Value a = res_x86_read(lifter, &lifter->operands[0]);
    Value count = read_count(lifter);
    finish_shift(lifter, a, count, binary(lifter, lifter->row->op, lifter->width, a, count));
}

static void lift_double_shift(Lifter *lifter) {
    unsigned width = lifter->width;
    ResOperator op = lifter->row->op;
    Value a = res_x86_read(lifter, &lifter->operands[0]);
    Value count = read_count(lifter);
    Value incoming =
        binary(lifter, op == RES_OP_SHL ? RES_OP_SHR : RES_OP_SHL, width,
               res_x86_read(lifter, &lifter->operands[1]), minus(lifter, constant(width), count));
    Value result = binary(lifter, RES_OP_OR, width, binary(lifter, op, width, a, count), incoming);
    Value too_far = binary(lifter, RES_OP_BELOW, 8, constant(width), count);
    finish_shift(lifter, a, count, choose(lifter, width, too_far, unknown(lifter, width), result));
}

static void finish_rotation(Lifter *lifter, Value a, Value count, Value result, Value carry) {
    Value changed = binary(lifter, RES_OP_XOR, lifter->width, a, result);
    Value overflow = is_negative(lifter, lifter->width, changed);
    assign(lifter, RES_CF, carry);
    set_less(lifter, count, binary(lifter, RES_OP_XOR, 1, old_value(RES_SF), overflow));
    keep_flags_if_zero(lifter, count);
    res_x86_write(lifter, &lifter->operands[0], result);
}

static Value rotate(Lifter *lifter, Value a, Value count) {
    if (lifter->row->variant == RIGHT)
        count =
            binary(lifter, RES_OP_SUB, (unsigned)__builtin_ctz(lifter->width), constant(0), count);
    return binary(lifter, RES_OP_ROTATE_LEFT, lifter->width, a, count);
}

static void lift_rotate(Lifter *lifter) {
    Value a = res_x86_read(lifter, &lifter->operands[0]);
    Value count = read_count(lifter);
    Value result = rotate(lifter, a, count);
    Value carry = extract(lifter, 1, result, lifter->row->variant == LEFT ? 0 : lifter->width - 1);
    finish_rotation(lifter, a, count, result, carry);
}

static void lift_rotate_through_carry(Lifter *lifter) {
    unsigned width = lifter->width;
    Value a = res_x86_read(lifter, &lifter->operands[0]);
    Value count = read_count(lifter);
    Value period = constant(width + 1);
    Value left = ternary(lifter, RES_OP_REMAINDER, 8, constant(0), count, period);
    if (lifter->row->variant == RIGHT)
        left =
            ternary(lifter, RES_OP_REMAINDER, 8, constant(0), minus(lifter, period, left), period);

    Value carry = old_value(RES_CF);
    Value carried = binary(lifter, RES_OP_SHL, width, carry, minus(lifter, left, constant(1)));
    Value wrapped = binary(lifter, RES_OP_SHR, width, a, minus(lifter, period, left));
    Value result = binary(lifter, RES_OP_OR, width, binary(lifter, RES_OP_SHL, width, a, left),
                          binary(lifter, RES_OP_OR, width, carried, wrapped));
    Value last_out = bit_at(lifter, a, minus(lifter, constant(width), left));
    finish_rotation(lifter, a, count, result,
                    choose(lifter, 1, is_zero(lifter, 8, left), carry, last_out));
}

static void lift_shift_without_flags(Lifter *lifter) {
    Value a = res_x86_read(lifter, &lifter->operands[1]);
    res_x86_write(lifter, &lifter->operands[0],
                  binary(lifter, lifter->row->op, lifter->width, a, read_count(lifter)));
}

static void lift_rotate_without_flags(Lifter *lifter) {
    Value a = res_x86_read(lifter, &lifter->operands[1]);
    res_x86_write(lifter, &lifter->operands[0], rotate(lifter, a, read_count(lifter)));
}

static const Row rows[] = {
    {"shl", lift_shift, .op = RES_OP_SHL},
    {"shr", lift_shift, .op = RES_OP_SHR},
    {"sar", lift_shift, .op = RES_OP_SAR},
    {"shld", lift_double_shift, .op = RES_OP_SHL},
    {"shrd", lift_double_shift, .op = RES_OP_SHR},
    {"rol", lift_rotate, .variant = LEFT},
    {"ror", lift_rotate, .variant = RIGHT},
    {"rcl", lift_rotate_through_carry, .variant = LEFT},
    {"rcr", lift_rotate_through_carry, .variant = RIGHT},
    {"shlx", lift_shift_without_flags, .op = RES_OP_SHL},
    {"shrx", lift_shift_without_flags, .op = RES_OP_SHR},
    {"sarx", lift_shift_without_flags, .op = RES_OP_SAR},
    {"rorx", lift_rotate_without_flags, .variant = RIGHT},
};

const Table res_x86_shifts = {rows, .count = G_N_ELEMENTS(rows)};
