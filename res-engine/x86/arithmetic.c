/* Integer arithmetic and logic. */
#include "x86/lifter.h"

enum { WRITES_RESULT, FLAGS_ONLY };

typedef struct {
    Value a, b;
} Pair;

static Pair read_pair(Lifter *lifter) {
    Value a = res_x86_read(lifter, &lifter->operands[0]);
    return (Pair){a, res_x86_read(lifter, &lifter->operands[1])};
}

/* For operations in which a register cancels itself out, whatever it holds. */
static Pair read_cancelling_pair(Lifter *lifter) {
    const Operand *operands = lifter->operands;
    if (is_general(&operands[0]) && is_general(&operands[1]) &&
        operands[0].reg.value == operands[1].reg.value)
        return (Pair){constant(0), constant(0)};
    return read_pair(lifter);
}

static void write_result(Lifter *lifter, Value result) {
    if (lifter->row->variant == WRITES_RESULT)
        res_x86_write(lifter, &lifter->operands[0], result);
}

/* The carries are taken from the operands alone, so that the sum can overwrite one of them. */
static Value add(Lifter *lifter, Value a, Value b) {
    unsigned width = lifter->width;
    Value room = invert(lifter, width, b);
    Value sum = binary(lifter, RES_OP_ADD, width, a, b);
    res_x86_set_result_flags(lifter, width, sum);
    assign(lifter, RES_CF, binary(lifter, RES_OP_BELOW, width, room, a));
    assign(lifter, RES_AF, binary(lifter, RES_OP_BELOW, 4, room, a));
    assign(lifter, RES_LESS, binary(lifter, RES_OP_SUM_NEGATIVE, width, a, b));
    return sum;
}

static Value subtract(Lifter *lifter, Value a, Value b) {
    Value difference = binary(lifter, RES_OP_SUB, lifter->width, a, b);
    res_x86_set_compare_flags(lifter, lifter->width, a, b, difference);
    return difference;
}

static void lift_add(Lifter *lifter) {
    Pair pair = read_pair(lifter);
    write_result(lifter, add(lifter, pair.a, pair.b));
}

static void lift_subtract(Lifter *lifter) {
    Pair pair = read_cancelling_pair(lifter);
    write_result(lifter, subtract(lifter, pair.a, pair.b));
}

static void lift_step_by_one(Lifter *lifter) {
    Value a = res_x86_read(lifter, &lifter->operands[0]);
    write_result(lifter, lifter->row->op == RES_OP_ADD ? add(lifter, a, constant(1))
                                                       : subtract(lifter, a, constant(1)));
    assign(lifter, RES_CF, old_value(RES_CF));
}

static void lift_negate(Lifter *lifter) {
    write_result(lifter, subtract(lifter, constant(0), res_x86_read(lifter, &lifter->operands[0])));
}

/* a < b + borrow, without wrapping. */
static Value borrows(Lifter *lifter, ResOperator order, unsigned width, Pair pair, Value borrow) {
    Value equal = binary(lifter, RES_OP_EQUAL, width, pair.a, pair.b);
    Value tips = binary(lifter, RES_OP_AND, 1, equal, borrow);
    return binary(lifter, RES_OP_OR, 1, binary(lifter, order, width, pair.a, pair.b), tips);
}

static Value with_carry(Lifter *lifter, ResOperator op, Pair pair, Value carry) {
    return binary(lifter, op, lifter->width, binary(lifter, op, lifter->width, pair.a, pair.b),
                  carry);
}

static void lift_subtract_with_borrow(Lifter *lifter) {
    unsigned width = lifter->width;
    Pair pair = read_cancelling_pair(lifter);
    Value borrow = old_value(RES_CF);
    Value difference = with_carry(lifter, RES_OP_SUB, pair, borrow);
    res_x86_set_result_flags(lifter, width, difference);
    assign(lifter, RES_CF, borrows(lifter, RES_OP_BELOW, width, pair, borrow));
    assign(lifter, RES_AF, borrows(lifter, RES_OP_BELOW, 4, pair, borrow));
    assign(lifter, RES_LESS, borrows(lifter, RES_OP_LESS, width, pair, borrow));
    write_result(lifter, difference);
}

/* a + b + carry carries if ~b < a + carry, and is negative if a < ~b + !carry. */
static void lift_add_with_carry(Lifter *lifter) {
    unsigned width = lifter->width;
    Pair pair = read_pair(lifter);
    Value carry = old_value(RES_CF);
    Value room = invert(lifter, width, pair.b);
    Value sum = with_carry(lifter, RES_OP_ADD, pair, carry);
    res_x86_set_result_flags(lifter, width, sum);
    assign(lifter, RES_CF, borrows(lifter, RES_OP_BELOW, width, (Pair){room, pair.a}, carry));
    assign(lifter, RES_AF, borrows(lifter, RES_OP_BELOW, 4, (Pair){room, pair.a}, carry));
    assign(lifter, RES_LESS,
           borrows(lifter, RES_OP_LESS, width, (Pair){pair.a, room}, invert(lifter, 1, carry)));
    write_result(lifter, sum);
}

/* adcx and adox, each of which leaves the other's flag alone. */
static void lift_add_in_chain(Lifter *lifter) {
    bool uses_cf = lifter->row->variant == RES_CF;
    Pair pair = read_pair(lifter);
    Value carry = uses_cf ? old_value(RES_CF) : res_x86_overflow(lifter);
    Value room = invert(lifter, lifter->width, pair.b);
    Value carry_out = borrows(lifter, RES_OP_BELOW, lifter->width, (Pair){room, pair.a}, carry);
    res_x86_write(lifter, &lifter->operands[0], with_carry(lifter, RES_OP_ADD, pair, carry));
    if (uses_cf)
        assign(lifter, RES_CF, carry_out);
    else
        res_x86_set_overflow(lifter, carry_out);
}

static void lift_logic(Lifter *lifter) {
    ResOperator op = lifter->row->op;
    Pair pair = op == RES_OP_XOR ? read_cancelling_pair(lifter) : read_pair(lifter);
    Value result =
        same_value(pair.a, pair.b) ? pair.a : binary(lifter, op, lifter->width, pair.a, pair.b);
    res_x86_set_result_flags(lifter, lifter->width, result);
    assign(lifter, RES_LESS, is_negative(lifter, lifter->width, result));
    assign(lifter, RES_CF, constant(0));
    assign(lifter, RES_AF, unknown(lifter, 1));
    write_result(lifter, result);
}

static void lift_not(Lifter *lifter) {
    write_result(lifter, invert(lifter, lifter->width, res_x86_read(lifter, &lifter->operands[0])));
}

static void lift_exchange_and_add(Lifter *lifter) {
    Pair pair = read_pair(lifter);
    res_x86_write(lifter, &lifter->operands[1], pair.a);
    write_result(lifter, add(lifter, pair.a, pair.b));
}

/* Unless @condition holds, undoes what was written to @slot since it held @before. */
static void keep_write_if(Lifter *lifter, ResRegister slot, Value condition, Value before) {
    assign(lifter, slot, choose(lifter, 64, condition, new_value(lifter, slot), before));
}

static void lift_compare_and_exchange(Lifter *lifter) {
    const Operand *destination = &lifter->operands[0];
    Pair pair = read_pair(lifter);
    subtract(lifter, old_value(RES_RAX), pair.a);
    Value equal = new_value(lifter, RES_ZF);
    res_x86_write_register(lifter, RES_RAX, lifter->width, pair.a);
    assign(lifter, RES_RAX,
           choose(lifter, 64, equal, old_value(RES_RAX), new_value(lifter, RES_RAX)));
    if (is_memory(destination)) {
        res_x86_write(lifter, destination, choose(lifter, lifter->width, equal, pair.b, pair.a));
        return;
    }
    ResRegister slot = res_x86_slot(destination->reg.value);
    Value before = new_value(lifter, slot);
    res_x86_write(lifter, destination, pair.b);
    keep_write_if(lifter, slot, equal, before);
}

static void lift_compare_and_exchange_pair(Lifter *lifter) {
    unsigned width = lifter->row->width;
    Address low_address = res_x86_address(lifter, &lifter->operands[0]);
    Address high_address = {low_address.base, low_address.offset + width / 8};
    Value low = load(lifter, width, low_address);
    Value high = load(lifter, width, high_address);
    Value equal =
        binary(lifter, RES_OP_AND, 1, binary(lifter, RES_OP_EQUAL, width, low, old_value(RES_RAX)),
               binary(lifter, RES_OP_EQUAL, width, high, old_value(RES_RDX)));
    store(lifter, width, low_address, choose(lifter, width, equal, old_value(RES_RBX), low));
    store(lifter, width, high_address, choose(lifter, width, equal, old_value(RES_RCX), high));
    assign(lifter, RES_RAX, choose(lifter, 64, equal, old_value(RES_RAX), low));
    assign(lifter, RES_RDX, choose(lifter, 64, equal, old_value(RES_RDX), high));
    assign(lifter, RES_ZF, equal);
}

/* To al and ah, or to rax and rdx. */
static void write_halves(Lifter *lifter, Value low, Value high) {
    res_x86_write_register(lifter, RES_RAX, lifter->width, low);
    if (lifter->width == 8)
        assign(lifter, RES_RAX, insert(lifter, 8, new_value(lifter, RES_RAX), high, 8));
    else
        res_x86_write_register(lifter, RES_RDX, lifter->width, high);
}

static void lift_multiply(Lifter *lifter) {
    unsigned width = lifter->width;
    unsigned count = lifter->decoded->visible_count;
    Value a = count == 1 ? old_value(RES_RAX) : res_x86_read(lifter, &lifter->operands[count - 2]);
    Value b = res_x86_read(lifter, &lifter->operands[count - 1]);
    Value high = binary(lifter, lifter->row->op, width, a, b);
    Value low = binary(lifter, RES_OP_MUL, width, a, b);
    if (count == 1)
        write_halves(lifter, low, high);
    else
        write_result(lifter, low);

    Value fitting_high = lifter->row->op == RES_OP_MUL_HIGH
                             ? constant(0)
                             : binary(lifter, RES_OP_SAR, width, low, constant(width - 1));
    Value overflow = invert(lifter, 1, binary(lifter, RES_OP_EQUAL, width, high, fitting_high));
    res_x86_forget_flags(lifter);
    assign(lifter, RES_CF, overflow);
    res_x86_set_overflow(lifter, overflow);
}

static void lift_multiply_without_flags(Lifter *lifter) {
    Value a = old_value(RES_RDX);
    Value b = res_x86_read(lifter, &lifter->operands[2]);
    res_x86_write(lifter, &lifter->operands[1], binary(lifter, RES_OP_MUL, lifter->width, a, b));
    write_result(lifter, binary(lifter, RES_OP_MUL_HIGH, lifter->width, a, b));
}

static void lift_divide(Lifter *lifter) {
    unsigned width = lifter->width;
    ResOperator op = lifter->row->op;
    ResOperator remainder = op == RES_OP_DIVIDE ? RES_OP_REMAINDER : RES_OP_REMAINDER_SIGNED;
    Value divisor = res_x86_read(lifter, &lifter->operands[0]);
    Value low = old_value(RES_RAX);
    Value high = width == 8 ? extract(lifter, 8, low, 8) : old_value(RES_RDX);
    write_halves(lifter, ternary(lifter, op, width, high, low, divisor),
                 ternary(lifter, remainder, width, high, low, divisor));
    res_x86_forget_flags(lifter);
}

static const Row rows[] = {
    {"add", .lift = lift_add},
    {"sub", .lift = lift_subtract},
    {"cmp", lift_subtract, .variant = FLAGS_ONLY},
    {"inc", lift_step_by_one, .op = RES_OP_ADD},
    {"dec", lift_step_by_one, .op = RES_OP_SUB},
    {"neg", .lift = lift_negate},
    {"adc", .lift = lift_add_with_carry},
    {"sbb", .lift = lift_subtract_with_borrow},
    {"adcx", lift_add_in_chain, .variant = RES_CF},
    {"adox", lift_add_in_chain, .variant = RES_LESS},
    {"and", lift_logic, .op = RES_OP_AND},
    {"or", lift_logic, .op = RES_OP_OR},
    {"xor", lift_logic, .op = RES_OP_XOR},
    {"test", lift_logic, RES_OP_AND, .variant = FLAGS_ONLY},
    {"not", .lift = lift_not},
    {"xadd", .lift = lift_exchange_and_add},
    {"cmpxchg", .lift = lift_compare_and_exchange},
    {"cmpxchg8b", lift_compare_and_exchange_pair, .width = 32},
    {"cmpxchg16b", lift_compare_and_exchange_pair, .width = 64},
    {"mul", lift_multiply, .op = RES_OP_MUL_HIGH},
    {"imul", lift_multiply, .op = RES_OP_MUL_HIGH_SIGNED},
    {"mulx", .lift = lift_multiply_without_flags},
    {"div", lift_divide, .op = RES_OP_DIVIDE},
    {"idiv", lift_divide, .op = RES_OP_DIVIDE_SIGNED},
};

const Table res_x86_arithmetic = {rows, .count = G_N_ELEMENTS(rows)};
