/* Transfers of control, and instructions that change nothing. */
#include "x86/lifter.h"

enum { IGNORES_ZF, WHILE_ZF, UNTIL_ZF };
enum { IN_USE, PADDING };

static bool has_prefix(const Lifter *lifter, uint8_t prefix) {
    const ZydisDecodedInstruction *instruction = &lifter->decoded->instruction;
    for (unsigned i = 0; i < instruction->raw.prefix_count; i++)
        if (instruction->raw.prefixes[i].value == prefix)
            return true;
    return false;
}

/* Far transfers have no place in a Linux process.  Nor have those with a prefix for 16 bits, which
 * AMD obeys and Intel ignores, unless REX.W overrides it as in calls to __tls_get_addr. */
static void begin_transfer(Lifter *lifter, ResControl control) {
    const ZydisDecodedInstruction *instruction = &lifter->decoded->instruction;
    bool narrow = has_prefix(lifter, 0x66) && !instruction->raw.rex.W;
    lifter->control = control;
    if (instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR || narrow)
        lifter->declined = true;
}

static void transfer_to_operand(Lifter *lifter, ResControl control) {
    const Operand *target = &lifter->operands[0];
    begin_transfer(lifter, control);
    if (target->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        lifter->target = lifter->end + target->imm.value.u;
    else if (!lifter->declined)
        assign(lifter, RES_SLOT_TARGET, res_x86_read(lifter, target));
}

static void lift_jump(Lifter *lifter) {
    transfer_to_operand(lifter, RES_CONTROL_JUMP);
}

static void lift_call(Lifter *lifter) {
    transfer_to_operand(lifter, RES_CONTROL_CALL);
    res_x86_push(lifter, 64, constant(lifter->end));
}

static void lift_return(Lifter *lifter) {
    uint64_t released = 8 + (lifter->decoded->visible_count ? lifter->operands[0].imm.value.u : 0);
    begin_transfer(lifter, RES_CONTROL_RETURN);
    assign(lifter, RES_SLOT_TARGET, load(lifter, 64, (Address){old_value(RES_RSP), 0}));
    assign(lifter, RES_RSP, binary(lifter, RES_OP_ADD, 64, old_value(RES_RSP), constant(released)));
}

static void branch_if(Lifter *lifter, Value condition) {
    transfer_to_operand(lifter, RES_CONTROL_BRANCH);
    assign(lifter, RES_SLOT_CONDITION, condition);
}

static void lift_branch(Lifter *lifter) {
    branch_if(lifter, res_x86_condition(lifter));
}

static void lift_branch_if_no_count(Lifter *lifter) {
    branch_if(lifter, is_zero(lifter, lifter->row->width, old_value(RES_RCX)));
}

static void lift_loop(Lifter *lifter) {
    unsigned width = lifter->decoded->instruction.address_width;
    Value count = binary(lifter, RES_OP_SUB, width, old_value(RES_RCX), constant(1));
    Value again = is_nonzero(lifter, width, count);
    if (lifter->row->variant == WHILE_ZF)
        again = binary(lifter, RES_OP_AND, 1, again, old_value(RES_ZF));
    else if (lifter->row->variant == UNTIL_ZF)
        again = binary(lifter, RES_OP_AND, 1, again, invert(lifter, 1, old_value(RES_ZF)));
    /* On AMD, a repeat prefix changes the condition. */
    if (has_prefix(lifter, 0xf2) || has_prefix(lifter, 0xf3))
        again = unknown(lifter, 1);
    assign(lifter, RES_RCX, count);
    branch_if(lifter, again);
}

static void lift_system_call(Lifter *lifter) {
    lifter->control = RES_CONTROL_SYSCALL;
    assign(lifter, RES_RCX, constant(lifter->end));
    assign(lifter, RES_RAX, unknown(lifter, 64));
    assign(lifter, RES_R11, unknown(lifter, 64));
}

static void lift_nothing(Lifter *lifter) {
    lifter->padding = lifter->row->variant == PADDING;
}

/* With REX.B, AMD runs this as the xchg whose opcode it borrows. */
static void lift_pause(Lifter *lifter) {
    if (!lifter->decoded->instruction.raw.rex.B)
        return;
    assign(lifter, RES_RAX, unknown(lifter, 64));
    assign(lifter, RES_R8, unknown(lifter, 64));
}

static void lift_trap(Lifter *lifter) {
    lifter->control = RES_CONTROL_TRAP;
    lifter->padding = lifter->row->variant == PADDING;
}

static const Row rows[] = {
    {"jmp", .lift = lift_jump},
    {"call", .lift = lift_call},
    {"ret", .lift = lift_return},
    {"jo jno jb jnb jz jnz jbe jnbe js jns jp jnp jl jnl jle jnle", .lift = lift_branch},
    {"jecxz", lift_branch_if_no_count, .width = 32},
    {"jrcxz", lift_branch_if_no_count, .width = 64},
    {"loop", lift_loop, .variant = IGNORES_ZF},
    {"loope", lift_loop, .variant = WHILE_ZF},
    {"loopne", lift_loop, .variant = UNTIL_ZF},
    {"syscall", .lift = lift_system_call},
    {"nop", lift_nothing, .variant = PADDING},
    {"pause", .lift = lift_pause},
    {"endbr32 endbr64 lfence mfence sfence", .lift = lift_nothing},
    {"prefetch prefetchw prefetchnta prefetcht0 prefetcht1 prefetcht2", .lift = lift_nothing},
    {"int3", lift_trap, .variant = PADDING},
    {"ud0 ud1 ud2 hlt int1", .lift = lift_trap},
};

const Table res_x86_control = {rows, .count = G_N_ELEMENTS(rows)};
