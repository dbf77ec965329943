#include "corefile/expression.h"

#include <dwarf.h>

enum { STACK_SIZE = 16 };

const ResRegister res_dwarf_registers[RES_GENERAL_COUNT] = {
    RES_RAX, RES_RDX, RES_RCX, RES_RBX, RES_RSI, RES_RDI, RES_RBP, RES_RSP,
    RES_R8,  RES_R9,  RES_R10, RES_R11, RES_R12, RES_R13, RES_R14, RES_R15};

typedef struct {
    uint64_t items[STACK_SIZE];
    size_t depth;
    bool failed;
} Stack;

static void push(Stack *stack, ResBits bits) {
    if (stack->depth == STACK_SIZE || !res_bits_is_exact(bits))
        stack->failed = true;
    else
        stack->items[stack->depth++] = bits.value;
}

static uint64_t pop(Stack *stack) {
    stack->failed |= !stack->depth;
    return stack->depth ? stack->items[--stack->depth] : 0;
}

static ResBits plus(ResBits bits, uint64_t offset) {
    return res_bits_is_exact(bits) ? res_bits_exact(bits.value + offset) : RES_BITS_UNKNOWN;
}

static ResBits register_plus(const ResFrame *frame, uint64_t number, uint64_t offset) {
    if (number == RES_DWARF_RETURN_ADDRESS)
        return res_bits_exact(frame->pc + offset);
    if (number >= RES_GENERAL_COUNT)
        return RES_BITS_UNKNOWN;
    return plus(frame->general[res_dwarf_registers[number]], offset);
}

static ResBits load(const ResState *state, uint64_t address, uint64_t size) {
    return size - 1 < sizeof(uint64_t) ? plus(res_state_load(state, address, (unsigned)size), 0)
                                       : RES_BITS_UNKNOWN;
}

static ResBits combine(unsigned atom, uint64_t left, uint64_t right) {
    switch (atom) {
    case DW_OP_plus: return res_bits_exact(left + right);
    case DW_OP_minus: return res_bits_exact(left - right);
    case DW_OP_mul: return res_bits_exact(left * right);
    case DW_OP_and: return res_bits_exact(left & right);
    case DW_OP_or: return res_bits_exact(left | right);
    case DW_OP_xor: return res_bits_exact(left ^ right);
    case DW_OP_shl: return res_bits_exact(right < 64 ? left << right : 0);
    case DW_OP_shr: return res_bits_exact(right < 64 ? left >> right : 0);
    case DW_OP_eq: return res_bits_exact(left == right);
    case DW_OP_ne: return res_bits_exact(left != right);
    case DW_OP_ge: return res_bits_exact((int64_t)left >= (int64_t)right);
    case DW_OP_gt: return res_bits_exact((int64_t)left > (int64_t)right);
    case DW_OP_le: return res_bits_exact((int64_t)left <= (int64_t)right);
    case DW_OP_lt: return res_bits_exact((int64_t)left < (int64_t)right);
    default: return RES_BITS_UNKNOWN;
    }
}

/* Pops the operands of @op, and returns what it pushes. */
static ResBits apply(const ResOperands *operands, const Dwarf_Op *op, Stack *stack) {
    const ResFrame *frame = operands->frame;
    unsigned atom = op->atom;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return res_bits_exact(atom - DW_OP_lit0);
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        return res_bits_exact(op->number);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return register_plus(frame, atom - DW_OP_breg0, op->number);
    switch (atom) {
    case DW_OP_bregx: return register_plus(frame, op->number, op->number2);
    case DW_OP_call_frame_cfa: return operands->cfa;
    case DW_OP_fbreg: return plus(operands->frame_base, op->number);
    case DW_OP_addr: return res_bits_exact(operands->bias + op->number);
    case DW_OP_neg: return res_bits_exact(-pop(stack));
    case DW_OP_not: return res_bits_exact(~pop(stack));
    case DW_OP_plus_uconst: return res_bits_exact(pop(stack) + op->number);
    case DW_OP_deref: return load(operands->state, pop(stack), sizeof(uint64_t));
    case DW_OP_deref_size: return load(operands->state, pop(stack), op->number);
    case DW_OP_dup:
        return stack->depth ? res_bits_exact(stack->items[stack->depth - 1]) : RES_BITS_UNKNOWN;
    default: {
        uint64_t right = pop(stack);
        return combine(atom, pop(stack), right);
    }
    }
}

/* The operands of any other operation do not matter, since evaluation stops there. */
static Dwarf_Op read_op(ResReader *bytes) {
    Dwarf_Op op = {.atom = res_read_unsigned(bytes, 1)};
    unsigned atom = op.atom;
    if (atom >= DW_OP_const1u && atom <= DW_OP_const8s) {
        /* Each size comes unsigned, then signed. */
        unsigned form = atom - DW_OP_const1u, size = 1U << form / 2;
        op.number =
            form % 2 ? (uint64_t)res_read_signed(bytes, size) : res_read_unsigned(bytes, size);
    } else if (atom == DW_OP_consts || (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)) {
        op.number = (uint64_t)res_read_sleb128(bytes);
    } else if (atom == DW_OP_constu || atom == DW_OP_plus_uconst || atom == DW_OP_bregx) {
        op.number = res_read_uleb128(bytes);
        op.number2 = atom == DW_OP_bregx ? (uint64_t)res_read_sleb128(bytes) : 0;
    } else if (atom == DW_OP_deref_size) {
        op.number = res_read_unsigned(bytes, 1);
    } else if (atom == DW_OP_addr) {
        op.number = res_read_unsigned(bytes, sizeof(uint64_t));
    }
    return op;
}

size_t res_expression_decode(ResReader bytes, Dwarf_Op *ops, size_t capacity) {
    size_t count = 0;
    while (bytes.left && count < capacity)
        ops[count++] = read_op(&bytes);
    return bytes.left || bytes.failed ? 0 : count;
}

ResBits res_expression_value(const ResOperands *operands, const Dwarf_Op *ops, size_t count) {
    Stack stack = {0};
    for (size_t i = 0; i < count && !stack.failed; i++) {
        if (ops[i].atom == DW_OP_drop)
            pop(&stack);
        else
            push(&stack, apply(operands, &ops[i], &stack));
    }
    uint64_t value = pop(&stack);
    return stack.failed ? RES_BITS_UNKNOWN : res_bits_exact(value);
}

ResBits res_expression_contents(const ResOperands *operands, const Dwarf_Op *ops, size_t count) {
    if (count == 1 && ops[0].atom == DW_OP_regx)
        return register_plus(operands->frame, ops[0].number, 0);
    if (count && ops[count - 1].atom == DW_OP_stack_value)
        return res_expression_value(operands, ops, count - 1);
    ResBits address = res_expression_value(operands, ops, count);
    return res_bits_is_exact(address) ? load(operands->state, address.value, sizeof(uint64_t))
                                      : RES_BITS_UNKNOWN;
}
