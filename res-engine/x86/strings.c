/* movs, stos, lods, cmps and scas. */
#include "x86/lifter.h"

static void decline_unusual_addressing(Lifter *lifter) {
    const ZydisDecodedInstruction *instruction = &lifter->decoded->instruction;
    if (instruction->address_width != 64 ||
        instruction->attributes & (ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS))
        lifter->declined = true;
}

/* How many elements the instruction covers; negative if it goes down in memory. */
static Value signed_count(Lifter *lifter) {
    decline_unusual_addressing(lifter);
    Value count = constant(1);
    if (has_repeat_prefix(lifter)) {
        count = old_value(RES_RCX);
        assign(lifter, RES_RCX, constant(0));
    }
    return choose(lifter, 64, old_value(RES_DF), binary(lifter, RES_OP_SUB, 64, constant(0), count),
                  count);
}

static void advance(Lifter *lifter, ResRegister pointer, Value count) {
    Value bytes = binary(lifter, RES_OP_SHL, 64, count,
                         constant((uint64_t)__builtin_ctz(lifter->row->width / 8)));
    assign(lifter, pointer, binary(lifter, RES_OP_ADD, 64, old_value(pointer), bytes));
}

static Address at(ResRegister pointer) {
    return (Address){old_value(pointer), 0};
}

static void lift_copy(Lifter *lifter) {
    unsigned width = lifter->row->width;
    Value count = signed_count(lifter);
    if (has_repeat_prefix(lifter))
        ternary(lifter, RES_IR_MOVE, width, old_value(RES_RDI), old_value(RES_RSI), count);
    else
        store(lifter, width, at(RES_RDI), load(lifter, width, at(RES_RSI)));
    advance(lifter, RES_RSI, count);
    advance(lifter, RES_RDI, count);
}

static void lift_fill(Lifter *lifter) {
    unsigned width = lifter->row->width;
    Value count = signed_count(lifter);
    if (has_repeat_prefix(lifter))
        ternary(lifter, RES_IR_FILL, width, old_value(RES_RDI), old_value(RES_RAX), count);
    else
        store(lifter, width, at(RES_RDI), old_value(RES_RAX));
    advance(lifter, RES_RDI, count);
}

/* The IR has no loop for the repeated forms of the instructions that only read. */
static Value read_next(Lifter *lifter, ResRegister pointer) {
    if (has_repeat_prefix(lifter))
        lifter->declined = true;
    advance(lifter, pointer, signed_count(lifter));
    return load(lifter, lifter->row->width, at(pointer));
}

static void lift_load(Lifter *lifter) {
    res_x86_write_register(lifter, RES_RAX, lifter->row->width, read_next(lifter, RES_RSI));
}

static void lift_compare(Lifter *lifter) {
    unsigned width = lifter->row->width;
    Value a = lifter->row->variant == RES_RSI ? read_next(lifter, RES_RSI) : old_value(RES_RAX);
    Value b = read_next(lifter, RES_RDI);
    res_x86_set_compare_flags(lifter, width, a, b, binary(lifter, RES_OP_SUB, width, a, b));
}

static const Row rows[] = {
    {"movsb", lift_copy, .width = 8},
    {"movsw", lift_copy, .width = 16},
    {"movsd", lift_copy, .width = 32},
    {"movsq", lift_copy, .width = 64},
    {"stosb", lift_fill, .width = 8},
    {"stosw", lift_fill, .width = 16},
    {"stosd", lift_fill, .width = 32},
    {"stosq", lift_fill, .width = 64},
    {"lodsb", lift_load, .width = 8},
    {"lodsw", lift_load, .width = 16},
    {"lodsd", lift_load, .width = 32},
    {"lodsq", lift_load, .width = 64},
    {"cmpsb", lift_compare, .width = 8, .variant = RES_RSI},
    {"cmpsw", lift_compare, .width = 16, .variant = RES_RSI},
    {"cmpsd", lift_compare, .width = 32, .variant = RES_RSI},
    {"cmpsq", lift_compare, .width = 64, .variant = RES_RSI},
    {"scasb", lift_compare, .width = 8, .variant = RES_RAX},
    {"scasw", lift_compare, .width = 16, .variant = RES_RAX},
    {"scasd", lift_compare, .width = 32, .variant = RES_RAX},
    {"scasq", lift_compare, .width = 64, .variant = RES_RAX},
};

const Table res_x86_strings = {rows, .count = G_N_ELEMENTS(rows)};
