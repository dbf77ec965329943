/* What the tables of instructions are written with.  docs/instructions.md shows how. */
#pragma once

#include "x86/builder.h"
#include "x86/decode.h"

typedef struct Lifter Lifter;

typedef struct {
    /* Mnemonics as Zydis spells them, with spaces between.  In a table of vector instructions each
     * also stands for its form with a leading "v". */
    const char *names;
    void (*lift)(Lifter *lifter);
    ResOperator op;
    unsigned width;   /* of an element, in bits */
    unsigned variant; /* up to @lift */
} Row;

typedef struct {
    const Row *rows;
    size_t count;
    bool vector;   /* for instructions on vector or mask registers */
    bool maskable; /* each element of the result needs only the same element of the sources */
} Table;

typedef struct {
    Value base;
    uint64_t offset;
} Address;

struct Lifter {
    Builder builder;
    const Decoded *decoded;
    const Operand *operands;
    const Row *row;
    unsigned width;           /* of the operation, in bits */
    uint64_t end;             /* the address of the next instruction */
    bool declined;            /* set by a row that does not cover this form */
    const Operand *addressed; /* the operand that @address belongs to */
    Address address;
    /* These end up in the ResInstruction. */
    ResControl control;
    uint64_t target;
    bool tests_overflow;
    bool padding;
};

/* NULL-terminated. */
extern const Table *const res_x86_tables[];
extern const Table res_x86_arithmetic, res_x86_shifts, res_x86_bits, res_x86_moves, res_x86_strings,
    res_x86_control, res_x86_packed, res_x86_elements, res_x86_shuffles, res_x86_masks,
    res_x86_text, res_x86_floats;

/* For an instruction without a row: makes unknown all that it may write. */
void res_x86_forget(Lifter *lifter);

/* ---- Operations ---- */

static inline Value ternary(Lifter *lifter, unsigned code, unsigned width, Value a, Value b,
                            Value c) {
    return res_builder_apply(&lifter->builder, code, width, a, b, c);
}

static inline Value binary(Lifter *lifter, unsigned code, unsigned width, Value a, Value b) {
    return ternary(lifter, code, width, a, b, NO_VALUE);
}

static inline Value unary(Lifter *lifter, unsigned code, unsigned width, Value a) {
    return ternary(lifter, code, width, a, NO_VALUE, NO_VALUE);
}

static inline Value unknown(Lifter *lifter, unsigned width) {
    return unary(lifter, RES_IR_UNKNOWN, width, NO_VALUE);
}

static inline Value low_bits(Lifter *lifter, unsigned width, Value a) {
    return unary(lifter, RES_OP_COPY, width, a);
}

static inline Value extract(Lifter *lifter, unsigned width, Value a, unsigned position) {
    return binary(lifter, RES_OP_EXTRACT, width, a, constant(position));
}

static inline Value insert(Lifter *lifter, unsigned width, Value whole, Value part,
                           unsigned position) {
    return ternary(lifter, RES_OP_INSERT, width, whole, part, constant(position));
}

static inline Value sign_extend(Lifter *lifter, unsigned width, Value a, unsigned new_width) {
    return binary(lifter, RES_OP_SIGN_EXTEND, width, a, constant(new_width));
}

static inline Value choose(Lifter *lifter, unsigned width, Value condition, Value then,
                           Value otherwise) {
    return ternary(lifter, RES_OP_SELECT, width, condition, then, otherwise);
}

static inline Value invert(Lifter *lifter, unsigned width, Value a) {
    return binary(lifter, RES_OP_XOR, width, a, constant(res_width_mask(width)));
}

static inline Value is_zero(Lifter *lifter, unsigned width, Value a) {
    return binary(lifter, RES_OP_EQUAL, width, a, constant(0));
}

static inline Value is_nonzero(Lifter *lifter, unsigned width, Value a) {
    return binary(lifter, RES_OP_BELOW, width, constant(0), a);
}

static inline Value is_negative(Lifter *lifter, unsigned width, Value a) {
    return binary(lifter, RES_OP_LESS, width, a, constant(0));
}

/* The last assignment to a slot is the one that counts. */
static inline void assign(Lifter *lifter, unsigned slot, Value value) {
    lifter->builder.assigned[slot] = value;
}

/* What the instruction has assigned to @slot so far, or else its old value. */
static inline Value new_value(const Lifter *lifter, unsigned slot) {
    Value value = lifter->builder.assigned[slot];
    return value.kind == VALUE_NONE ? old_value(slot) : value;
}

static inline Value load(Lifter *lifter, unsigned width, Address address) {
    return res_builder_load(&lifter->builder, width, address.base, address.offset, NO_VALUE);
}

static inline void store(Lifter *lifter, unsigned width, Address address, Value value) {
    res_builder_store(&lifter->builder, width, address.base, address.offset, value, NO_VALUE);
}

/* ---- Operands ---- */

static inline bool is_memory(const Operand *operand) {
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
}

static inline ZydisRegisterClass register_class(const Operand *operand) {
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? ZydisRegisterGetClass(operand->reg.value)
                                                        : ZYDIS_REGCLASS_INVALID;
}

static inline bool is_general(const Operand *operand) {
    return register_class(operand) >= ZYDIS_REGCLASS_GPR8 &&
           register_class(operand) <= ZYDIS_REGCLASS_GPR64;
}

static inline bool is_vector(const Operand *operand) {
    return register_class(operand) >= ZYDIS_REGCLASS_XMM &&
           register_class(operand) <= ZYDIS_REGCLASS_ZMM;
}

static inline bool is_mask(const Operand *operand) {
    return register_class(operand) == ZYDIS_REGCLASS_MASK;
}

static inline bool is_legacy(const Lifter *lifter) {
    return lifter->decoded->instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
}

static inline bool is_masked(const Lifter *lifter) {
    ZydisRegister mask = lifter->decoded->instruction.avx.mask.reg;
    return mask >= ZYDIS_REGISTER_K1 && mask <= ZYDIS_REGISTER_K7;
}

static inline bool has_embedded_broadcast(const Lifter *lifter) {
    const ZydisDecodedInstructionAvx *avx = &lifter->decoded->instruction.avx;
    return avx->broadcast.mode != ZYDIS_BROADCAST_MODE_INVALID && !avx->broadcast.is_static;
}

static inline bool has_repeat_prefix(const Lifter *lifter) {
    return (lifter->decoded->instruction.attributes &
            (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)) != 0;
}

/* Of a general or mask register, or of lane 0 of a vector register. */
ResRegister res_x86_slot(ZydisRegister name);
Address res_x86_address(Lifter *lifter, const Operand *operand);
/* The low @width bits of the address within its segment, as lea gives them. */
Value res_x86_effective_address(Lifter *lifter, const Operand *operand, unsigned width);

/* At most 64 bits.  A register comes whole, since operators ignore the bits above their width. */
Value res_x86_read(Lifter *lifter, const Operand *operand);
/* To memory, or a general or mask register. */
void res_x86_write(Lifter *lifter, const Operand *operand, Value value);
/* Keeps the rest of the register if @width is 8 or 16, and clears it otherwise. */
void res_x86_write_register(Lifter *lifter, ResRegister slot, unsigned width, Value value);

void res_x86_push(Lifter *lifter, unsigned width, Value value);

/* ---- Flags ---- */

/* ZF, SF and PF. */
void res_x86_set_result_flags(Lifter *lifter, unsigned width, Value result);
/* All six, as after a - b. */
void res_x86_set_compare_flags(Lifter *lifter, unsigned width, Value a, Value b, Value difference);
void res_x86_forget_flags(Lifter *lifter);
void res_x86_clear_flags(Lifter *lifter);
Value res_x86_overflow(Lifter *lifter);
/* Must follow any assignment to SF. */
void res_x86_set_overflow(Lifter *lifter, Value overflow);
/* The condition in the opcode of a jcc, setcc or cmovcc. */
Value res_x86_condition(Lifter *lifter);
