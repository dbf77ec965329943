/* Moves between general registers, memory, the stack and the flags. */
#include "x86/lifter.h"

enum { MXCSR_STICKY_BITS = 6 };

static void lift_move(Lifter *lifter) {
    res_x86_write(lifter, &lifter->operands[0], res_x86_read(lifter, &lifter->operands[1]));
}

static void lift_zero_extend(Lifter *lifter) {
    const Operand *source = &lifter->operands[1];
    res_x86_write(lifter, &lifter->operands[0],
                  low_bits(lifter, source->size, res_x86_read(lifter, source)));
}

static void lift_sign_extend(Lifter *lifter) {
    const Operand *source = &lifter->operands[1];
    res_x86_write(lifter, &lifter->operands[0],
                  sign_extend(lifter, MIN(source->size, lifter->width),
                              res_x86_read(lifter, source), lifter->width));
}

static void lift_widen_accumulator(Lifter *lifter) {
    unsigned width = lifter->width;
    res_x86_write_register(lifter, RES_RAX, width,
                           sign_extend(lifter, width / 2, old_value(RES_RAX), width));
}

static void lift_spread_sign(Lifter *lifter) {
    unsigned width = lifter->width;
    res_x86_write_register(
        lifter, RES_RDX, width,
        binary(lifter, RES_OP_SAR, width, old_value(RES_RAX), constant(width - 1)));
}

static void lift_address(Lifter *lifter) {
    res_x86_write(lifter, &lifter->operands[0],
                  res_x86_effective_address(lifter, &lifter->operands[1], lifter->width));
}

static void lift_exchange(Lifter *lifter) {
    Value a = res_x86_read(lifter, &lifter->operands[0]);
    Value b = res_x86_read(lifter, &lifter->operands[1]);
    res_x86_write(lifter, &lifter->operands[0], b);
    res_x86_write(lifter, &lifter->operands[1], a);
}

static void lift_conditional_move(Lifter *lifter) {
    Value kept = res_x86_read(lifter, &lifter->operands[0]);
    Value moved = res_x86_read(lifter, &lifter->operands[1]);
    res_x86_write(lifter, &lifter->operands[0],
                  choose(lifter, lifter->width, res_x86_condition(lifter), moved, kept));
}

static void lift_set(Lifter *lifter) {
    res_x86_write(lifter, &lifter->operands[0], res_x86_condition(lifter));
}

void res_x86_push(Lifter *lifter, unsigned width, Value value) {
    Address top = {old_value(RES_RSP), -(uint64_t)(width / 8)};
    store(lifter, width, top, value);
    assign(lifter, RES_RSP, binary(lifter, RES_OP_ADD, 64, top.base, constant(top.offset)));
}

static Value pop_from(Lifter *lifter, ResRegister pointer) {
    Value value = load(lifter, lifter->width, (Address){old_value(pointer), 0});
    assign(lifter, RES_RSP,
           binary(lifter, RES_OP_ADD, 64, old_value(pointer), constant(lifter->width / 8)));
    return value;
}

static void lift_push(Lifter *lifter) {
    res_x86_push(lifter, lifter->width, res_x86_read(lifter, &lifter->operands[0]));
}

static void lift_pop(Lifter *lifter) {
    const Operand *destination = &lifter->operands[0];
    Value value = pop_from(lifter, RES_RSP);
    if (!is_memory(destination)) {
        res_x86_write(lifter, destination, value);
        return;
    }
    /* The address is formed with the new stack pointer. */
    Operand moved = *destination;
    if (moved.mem.base == ZYDIS_REGISTER_RSP || moved.mem.base == ZYDIS_REGISTER_ESP)
        moved.mem.disp.value += lifter->width / 8;
    store(lifter, lifter->width, res_x86_address(lifter, &moved), value);
}

static void lift_leave(Lifter *lifter) {
    res_x86_write_register(lifter, RES_RBP, lifter->width, pop_from(lifter, RES_RBP));
}

/* Where the flags lie in RFLAGS.  RES_LESS stands for OF. */
static const struct {
    ResRegister flag;
    unsigned position;
} flag_layout[] = {{RES_CF, 0}, {RES_PF, 2},  {RES_AF, 4},   {RES_ZF, 6},
                   {RES_SF, 7}, {RES_DF, 10}, {RES_LESS, 11}};

static Value pack_flags(Lifter *lifter, unsigned width, Value rest) {
    for (size_t i = 0; i < G_N_ELEMENTS(flag_layout) && flag_layout[i].position < width; i++) {
        ResRegister flag = flag_layout[i].flag;
        rest =
            insert(lifter, 1, rest, flag == RES_LESS ? res_x86_overflow(lifter) : old_value(flag),
                   flag_layout[i].position);
    }
    return rest;
}

static void unpack_flags(Lifter *lifter, unsigned width, Value packed) {
    Value overflow = res_x86_overflow(lifter);
    for (size_t i = 0; i < G_N_ELEMENTS(flag_layout) && flag_layout[i].position < width; i++) {
        Value bit = extract(lifter, 1, packed, flag_layout[i].position);
        if (flag_layout[i].flag == RES_LESS)
            overflow = bit;
        else
            assign(lifter, flag_layout[i].flag, bit);
    }
    res_x86_set_overflow(lifter, overflow);
}

static void lift_push_flags(Lifter *lifter) {
    res_x86_push(lifter, lifter->width, pack_flags(lifter, 16, unknown(lifter, 32)));
}

static void lift_pop_flags(Lifter *lifter) {
    unpack_flags(lifter, 16, pop_from(lifter, RES_RSP));
}

static void lift_flags_to_ah(Lifter *lifter) {
    Value always_set = constant(2);
    assign(lifter, RES_RAX,
           insert(lifter, 8, old_value(RES_RAX), pack_flags(lifter, 8, always_set), 8));
}

static void lift_ah_to_flags(Lifter *lifter) {
    unpack_flags(lifter, 8, extract(lifter, 8, old_value(RES_RAX), 8));
}

static void lift_change_flag(Lifter *lifter) {
    unsigned flag = lifter->row->variant;
    ResOperator op = lifter->row->op;
    assign(lifter, flag, binary(lifter, op, 1, old_value(flag), constant(op != RES_OP_AND)));
}

static void lift_read_base(Lifter *lifter) {
    res_x86_write(lifter, &lifter->operands[0], old_value(lifter->row->variant));
}

static void lift_write_base(Lifter *lifter) {
    const Operand *source = &lifter->operands[0];
    assign(lifter, lifter->row->variant,
           low_bits(lifter, source->size, res_x86_read(lifter, source)));
}

static void lift_load_float_control(Lifter *lifter) {
    assign(lifter, RES_FLOAT_CONTROL,
           binary(lifter, RES_OP_AND, 32, res_x86_read(lifter, &lifter->operands[0]),
                  constant(~res_width_mask(MXCSR_STICKY_BITS))));
}

static void lift_store_float_control(Lifter *lifter) {
    res_x86_write(lifter, &lifter->operands[0],
                  insert(lifter, MXCSR_STICKY_BITS, old_value(RES_FLOAT_CONTROL),
                         unknown(lifter, MXCSR_STICKY_BITS), 0));
}

static const Row rows[] = {
    {"mov movnti", .lift = lift_move},
    {"movzx", .lift = lift_zero_extend},
    {"movsx movsxd", .lift = lift_sign_extend},
    {"cbw cwde cdqe", .lift = lift_widen_accumulator},
    {"cwd cdq cqo", .lift = lift_spread_sign},
    {"lea", .lift = lift_address},
    {"xchg", .lift = lift_exchange},
    {"cmovo cmovno cmovb cmovnb cmovz cmovnz cmovbe cmovnbe "
     "cmovs cmovns cmovp cmovnp cmovl cmovnl cmovle cmovnle",
     .lift = lift_conditional_move},
    {"seto setno setb setnb setz setnz setbe setnbe sets setns setp setnp setl setnl setle setnle",
     .lift = lift_set},
    {"push", .lift = lift_push},
    {"pop", .lift = lift_pop},
    {"leave", .lift = lift_leave},
    {"pushf pushfq", .lift = lift_push_flags},
    {"popf popfq", .lift = lift_pop_flags},
    {"lahf", .lift = lift_flags_to_ah},
    {"sahf", .lift = lift_ah_to_flags},
    {"clc", lift_change_flag, RES_OP_AND, .variant = RES_CF},
    {"stc", lift_change_flag, RES_OP_OR, .variant = RES_CF},
    {"cmc", lift_change_flag, RES_OP_XOR, .variant = RES_CF},
    {"cld", lift_change_flag, RES_OP_AND, .variant = RES_DF},
    {"std", lift_change_flag, RES_OP_OR, .variant = RES_DF},
    {"rdfsbase", lift_read_base, .variant = RES_FS_BASE},
    {"rdgsbase", lift_read_base, .variant = RES_GS_BASE},
    {"wrfsbase", lift_write_base, .variant = RES_FS_BASE},
    {"wrgsbase", lift_write_base, .variant = RES_GS_BASE},
    {"ldmxcsr vldmxcsr", .lift = lift_load_float_control},
    {"stmxcsr vstmxcsr", .lift = lift_store_float_control},
};

const Table res_x86_moves = {rows, .count = G_N_ELEMENTS(rows)};
