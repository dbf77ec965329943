/* Testing, counting and rearranging the bits of general registers. */
#include "x86/lifter.h"

/* A bit index in a register reaches beyond a memory operand, in both directions. */
static Address address_of_bit(Lifter *lifter, Value index) {
    unsigned width = lifter->width;
    Address address = res_x86_address(lifter, &lifter->operands[0]);
    if (index.kind == VALUE_CONSTANT)
        return address;
    if (lifter->decoded->instruction.address_width != 64)
        lifter->declined = true;
    Value bytes =
        binary(lifter, RES_OP_SAR, 64, sign_extend(lifter, width, index, 64), constant(3));
    bytes = binary(lifter, RES_OP_AND, 64, bytes, constant(-(uint64_t)(width / 8)));
    address.base = address.base.kind == VALUE_NONE
                       ? bytes
                       : binary(lifter, RES_OP_ADD, 64, address.base, bytes);
    return address;
}

static void lift_bit_test(Lifter *lifter) {
    unsigned width = lifter->width;
    ResOperator op = lifter->row->op;
    const Operand *subject = &lifter->operands[0];
    Value index = res_x86_read(lifter, &lifter->operands[1]);
    Address address = is_memory(subject) ? address_of_bit(lifter, index) : (Address){NO_VALUE, 0};
    Value a = is_memory(subject) ? load(lifter, width, address) : res_x86_read(lifter, subject);
    Value position = low_bits(lifter, (unsigned)__builtin_ctz(width), index);

    res_x86_forget_flags(lifter);
    assign(lifter, RES_ZF, old_value(RES_ZF));
    assign(lifter, RES_CF, low_bits(lifter, 1, binary(lifter, RES_OP_SHR, width, a, position)));
    if (op == RES_OP_COPY)
        return;

    Value bit = binary(lifter, RES_OP_SHL, width, constant(1), position);
    Value result =
        binary(lifter, op, width, a, op == RES_OP_AND ? invert(lifter, width, bit) : bit);
    if (is_memory(subject))
        store(lifter, width, address, result);
    else
        res_x86_write(lifter, subject, result);
}

/* A source of zero leaves the destination alone, which glibc relies on.  Only whether a 32-bit
 * destination has its upper half cleared differs between processors. */
static void lift_bit_scan(Lifter *lifter) {
    unsigned width = lifter->width;
    ResRegister slot = res_x86_slot(lifter->operands[0].reg.value);
    Value source = res_x86_read(lifter, &lifter->operands[1]);
    Value index = unary(lifter, lifter->row->op, width, source);
    if (lifter->row->op == RES_OP_LEADING_ZEROS)
        index = binary(lifter, RES_OP_XOR, width, index, constant(width - 1));
    res_x86_write_register(lifter, slot, width, index);

    Value kept = old_value(slot);
    if (width == 32)
        kept = choose(lifter, 64, unknown(lifter, 1), kept, low_bits(lifter, 32, kept));
    Value zero = is_zero(lifter, width, source);
    assign(lifter, slot, choose(lifter, 64, zero, kept, new_value(lifter, slot)));
    res_x86_forget_flags(lifter);
    assign(lifter, RES_ZF, zero);
}

static void lift_count_zeros(Lifter *lifter) {
    Value source = res_x86_read(lifter, &lifter->operands[1]);
    Value count = unary(lifter, lifter->row->op, lifter->width, source);
    res_x86_write(lifter, &lifter->operands[0], count);
    res_x86_forget_flags(lifter);
    assign(lifter, RES_CF, is_zero(lifter, lifter->width, source));
    assign(lifter, RES_ZF, is_zero(lifter, lifter->width, count));
}

static void lift_count_ones(Lifter *lifter) {
    Value source = res_x86_read(lifter, &lifter->operands[1]);
    res_x86_write(lifter, &lifter->operands[0],
                  unary(lifter, RES_OP_COUNT_ONES, lifter->width, source));
    res_x86_clear_flags(lifter);
    assign(lifter, RES_ZF, is_zero(lifter, lifter->width, source));
}

static void finish_manipulation(Lifter *lifter, Value result, Value carry) {
    res_x86_write(lifter, &lifter->operands[0], result);
    res_x86_forget_flags(lifter);
    assign(lifter, RES_CF, carry);
    assign(lifter, RES_ZF, is_zero(lifter, lifter->width, result));
    assign(lifter, RES_SF, is_negative(lifter, lifter->width, result));
    assign(lifter, RES_LESS, is_negative(lifter, lifter->width, result));
}

static void lift_and_not(Lifter *lifter) {
    Value a = invert(lifter, lifter->width, res_x86_read(lifter, &lifter->operands[1]));
    Value b = res_x86_read(lifter, &lifter->operands[2]);
    finish_manipulation(lifter, binary(lifter, RES_OP_AND, lifter->width, a, b), constant(0));
}

static void lift_isolate_lowest(Lifter *lifter) {
    unsigned width = lifter->width;
    Value a = res_x86_read(lifter, &lifter->operands[1]);
    Value negated = binary(lifter, RES_OP_SUB, width, constant(0), a);
    finish_manipulation(lifter, binary(lifter, RES_OP_AND, width, a, negated),
                        is_nonzero(lifter, width, a));
}

static void lift_reset_lowest(Lifter *lifter) {
    unsigned width = lifter->width;
    Value a = res_x86_read(lifter, &lifter->operands[1]);
    Value less_one = binary(lifter, RES_OP_SUB, width, a, constant(1));
    finish_manipulation(lifter, binary(lifter, RES_OP_AND, width, a, less_one),
                        is_zero(lifter, width, a));
}

static Value ones_from(Lifter *lifter, Value position) {
    return binary(lifter, RES_OP_SHL, lifter->width, constant(UINT64_MAX), position);
}

/* Not a ^ (a - 1): that would be unknown wherever a is, even above its lowest set bit. */
static void lift_mask_up_to_lowest(Lifter *lifter) {
    unsigned width = lifter->width;
    Value a = res_x86_read(lifter, &lifter->operands[1]);
    Value above = binary(lifter, RES_OP_SHL, width, constant(~UINT64_C(1)),
                         unary(lifter, RES_OP_TRAILING_ZEROS, width, a));
    finish_manipulation(lifter, invert(lifter, width, above), is_zero(lifter, width, a));
}

static Value keep_low(Lifter *lifter, Value a, Value count) {
    return binary(lifter, RES_OP_AND, lifter->width, a,
                  invert(lifter, lifter->width, ones_from(lifter, count)));
}

static void lift_zero_high(Lifter *lifter) {
    Value a = res_x86_read(lifter, &lifter->operands[1]);
    Value count = low_bits(lifter, 8, res_x86_read(lifter, &lifter->operands[2]));
    finish_manipulation(lifter, keep_low(lifter, a, count),
                        binary(lifter, RES_OP_BELOW, 8, constant(lifter->width - 1), count));
}

static void lift_extract_field(Lifter *lifter) {
    Value a = res_x86_read(lifter, &lifter->operands[1]);
    Value field = res_x86_read(lifter, &lifter->operands[2]);
    Value shifted = binary(lifter, RES_OP_SHR, lifter->width, a, low_bits(lifter, 8, field));
    finish_manipulation(lifter, keep_low(lifter, shifted, extract(lifter, 8, field, 8)),
                        constant(0));
    assign(lifter, RES_SF, unknown(lifter, 1));
    res_x86_set_overflow(lifter, constant(0));
}

static void lift_move_bits(Lifter *lifter) {
    Value a = res_x86_read(lifter, &lifter->operands[1]);
    Value places = res_x86_read(lifter, &lifter->operands[2]);
    res_x86_write(lifter, &lifter->operands[0],
                  binary(lifter, lifter->row->op, lifter->width, a, places));
}

static void lift_swap_bytes(Lifter *lifter) {
    unsigned count = lifter->decoded->visible_count;
    Value a = res_x86_read(lifter, &lifter->operands[count - 1]);
    bool undefined = count == 1 && lifter->width == 16;
    res_x86_write(lifter, &lifter->operands[0],
                  unary(lifter, undefined ? RES_IR_UNKNOWN : RES_OP_SWAP_BYTES, lifter->width, a));
}

static const Row rows[] = {
    {"bt", lift_bit_test, .op = RES_OP_COPY},
    {"bts", lift_bit_test, .op = RES_OP_OR},
    {"btr", lift_bit_test, .op = RES_OP_AND},
    {"btc", lift_bit_test, .op = RES_OP_XOR},
    {"bsf", lift_bit_scan, .op = RES_OP_TRAILING_ZEROS},
    {"bsr", lift_bit_scan, .op = RES_OP_LEADING_ZEROS},
    {"tzcnt", lift_count_zeros, .op = RES_OP_TRAILING_ZEROS},
    {"lzcnt", lift_count_zeros, .op = RES_OP_LEADING_ZEROS},
    {"popcnt", .lift = lift_count_ones},
    {"andn", .lift = lift_and_not},
    {"blsi", .lift = lift_isolate_lowest},
    {"blsr", .lift = lift_reset_lowest},
    {"blsmsk", .lift = lift_mask_up_to_lowest},
    {"bzhi", .lift = lift_zero_high},
    {"bextr", .lift = lift_extract_field},
    {"pdep", lift_move_bits, .op = RES_OP_SCATTER_BITS},
    {"pext", lift_move_bits, .op = RES_OP_GATHER_BITS},
    {"bswap movbe", .lift = lift_swap_bytes},
};

const Table res_x86_bits = {rows, .count = G_N_ELEMENTS(rows)};
