#include "ir/block.h"

#include "ir/machine_private.h"

typedef struct {
    const ResInstruction *instructions[RES_BLOCK_MAX_STEPS];
    unsigned count;
} Extent;

typedef struct {
    ResIrOp ir;
    uint8_t step;
} Draft;

static bool is_plain_access(const ResIrOp *op) {
    ResSlot mask = op->args[op->code == RES_IR_LOAD ? 1 : 2];
    return mask == RES_SLOT_NONE &&
           (op->width == 8 || op->width == 16 || op->width == 32 || op->width == 64);
}

static bool is_compilable(const ResInstruction *instruction) {
    if (instruction->control == RES_CONTROL_SYSCALL || instruction->control == RES_CONTROL_TRAP ||
        res_instruction_is_vague(instruction))
        return false;
    for (unsigned i = 0; i < instruction->op_count; i++) {
        const ResIrOp *op = &instruction->ops[i];
        bool accesses = op->code == RES_IR_LOAD || op->code == RES_IR_STORE;
        if (accesses ? !is_plain_access(op) : op->code > RES_IR_UNKNOWN)
            return false;
    }
    return true;
}

static void find_extent(ResCode *code, uint64_t address, Extent *extent) {
    unsigned ops = 0;
    for (extent->count = 0; extent->count < RES_BLOCK_MAX_STEPS;) {
        const ResInstruction *instruction = res_code_at(code, address);
        if (!instruction || !is_compilable(instruction))
            return;
        ops += instruction->op_count;
        if (ops >= RES_BLOCK_MAX_OPS)
            return;
        extent->instructions[extent->count++] = instruction;
        if (res_instruction_transfers(instruction))
            return;
        address = res_instruction_end(instruction);
    }
}

/* Flags across blocks */

static unsigned flag_bit(unsigned slot) {
    return res_register_is_flag(slot) ? 1U << (slot - RES_CF) : 0;
}

/* The flags that the block at @address sets before it reads them. */
static unsigned flags_dead_at(ResCode *code, uint64_t address) {
    Extent extent;
    find_extent(code, address, &extent);
    unsigned read = 0, dead = 0;
    for (unsigned step = 0; step < extent.count; step++) {
        for (unsigned i = 0; i < extent.instructions[step]->op_count; i++) {
            const ResIrOp *op = &extent.instructions[step]->ops[i];
            read |= flag_bit(op->args[0]) | flag_bit(op->args[1]) | flag_bit(op->args[2]);
            dead |= flag_bit(op->out) & ~read;
        }
    }
    return dead;
}

static unsigned flags_dead_after(ResCode *code, const ResInstruction *last) {
    if (res_instruction_is_computed(last))
        return 0;
    unsigned dead = flags_dead_at(code, res_instruction_successor(last));
    if (dead && last->control == RES_CONTROL_BRANCH)
        dead &= flags_dead_at(code, res_instruction_end(last));
    return dead;
}

/* Leaving operations out */

static bool can_fault(const ResIrOp *op) {
    return op->code == RES_IR_LOAD || op->code == RES_IR_STORE || res_is_division(op->code);
}

/* How many low bits of @op's result can be other than a known zero. */
static unsigned result_width(const ResIrOp *op) {
    switch (op->code) {
    case RES_OP_EQUAL:
    case RES_OP_BELOW:
    case RES_OP_LESS:
    case RES_OP_SUM_NEGATIVE:
    case RES_OP_EVEN_PARITY: return 1;
    case RES_OP_COPY:
    case RES_OP_EXTRACT:
    case RES_OP_SELECT:
    case RES_OP_ADD:
    case RES_OP_SUB:
    case RES_OP_MUL:
    case RES_OP_AND:
    case RES_OP_OR:
    case RES_OP_XOR:
    case RES_OP_SHL:
    case RES_OP_SHR:
    case RES_OP_SAR:
    case RES_OP_ROTATE_LEFT:
    case RES_IR_LOAD: return op->width;
    default: return 64;
    }
}

/* Whether @op only passes on all of what @producer gave. */
static bool passes_on(const ResIrOp *op, const ResIrOp *producer) {
    return op->code == RES_OP_COPY && op->args[0] == producer->out &&
           producer->code != RES_IR_STORE && result_width(producer) <= op->width;
}

/* Fills @drafts with the operations that matter, last first, and returns their number. */
static unsigned select_ops(const Extent *extent, unsigned dead_flags, Draft *drafts) {
    bool live[RES_SLOT_COUNT];
    for (unsigned slot = 0; slot < RES_SLOT_COUNT; slot++)
        live[slot] = slot < RES_SLOT_TEMPORARY0 && !(flag_bit(slot) & dead_flags);
    unsigned count = 0;
    bool is_last_use = false; /* the latest draft is the last to read its first argument */
    for (unsigned step = extent->count; step-- > 0;) {
        for (unsigned i = extent->instructions[step]->op_count; i-- > 0;) {
            ResIrOp op = extent->instructions[step]->ops[i];
            if (!can_fault(&op) && (op.out == RES_SLOT_NONE || !live[op.out]))
                continue;
            live[op.out] = false;
            if (is_last_use && passes_on(&drafts[count - 1].ir, &op))
                op.out = drafts[--count].ir.out;
            is_last_use = !live[op.args[0]];
            live[op.args[0]] = live[op.args[1]] = live[op.args[2]] = true;
            drafts[count++] = (Draft){op, (uint8_t)step};
        }
    }
    return count;
}

/* Encoding */

static uint16_t slot_offset(ResSlot slot) {
    return (uint16_t)(slot * sizeof(ResBits));
}

static ResBlockOp encode(const Draft *draft) {
    const ResIrOp *op = &draft->ir;
    unsigned code = op->code;
    if (code == RES_IR_LOAD || code == RES_IR_STORE)
        code = (code == RES_IR_LOAD ? RES_BLOCK_LOAD1 : RES_BLOCK_STORE1) +
               g_bit_nth_lsf(op->width / 8, -1);
    ResSlot out = op->out == RES_SLOT_NONE ? RES_SLOT_DISCARD : op->out;
    return (ResBlockOp){.code = (uint8_t)code,
                        .width = op->width,
                        .step = draft->step,
                        .out = slot_offset(out),
                        .a = slot_offset(op->args[0]),
                        .b = slot_offset(op->args[1]),
                        .c = slot_offset(op->args[2]),
                        .immediate = op->immediate,
                        .mask = res_width_mask(op->width)};
}

ResBlock *res_block_compile(ResCode *code, uint64_t address) {
    Extent extent;
    find_extent(code, address, &extent);
    const ResInstruction *last = extent.count ? extent.instructions[extent.count - 1] : NULL;
    unsigned dead_flags = last ? flags_dead_after(code, last) : 0;
    Draft drafts[RES_BLOCK_MAX_OPS];
    unsigned count = select_ops(&extent, dead_flags, drafts);

    ResBlock *block = g_malloc(sizeof *block + (count + 1) * sizeof(ResBlockOp) +
                               extent.count * sizeof(ResInstruction *));
    *block = (ResBlock){.address = address,
                        .size = last ? res_instruction_end(last) - address : 0,
                        .steps = extent.count,
                        .op_count = count,
                        .lazy = dead_flags != 0,
                        .last = last,
                        .instructions = (const ResInstruction **)&block->ops[count + 1]};
    for (unsigned i = 0; i < count; i++)
        block->ops[i] = encode(&drafts[count - 1 - i]);
    block->ops[count] = (ResBlockOp){.code = RES_BLOCK_END};
    for (unsigned step = 0; step < extent.count; step++)
        block->instructions[step] = extent.instructions[step];
    return block;
}
