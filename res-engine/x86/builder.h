/* Collects what one instruction does, and turns that into a short list of operations.
 *
 * A register always reads as it was before the instruction, and assignments take effect together at
 * its end.  So no lifter needs to care whether operands overlap, or in which order it writes. */
#pragma once

#include "ir/ir.h"

#include <glib.h>

typedef enum { VALUE_NONE, VALUE_CONSTANT, VALUE_REGISTER, VALUE_RESULT } ValueKind;

typedef struct {
    ValueKind kind;
    unsigned bits;   /* all above these are zero */
    uint64_t number; /* the constant, the register's slot or the index of the node */
} Value;

/* An operation whose place in the order, and whose slots, are still open. */
typedef struct {
    uint8_t code, width;
    ResSlot out; /* the register that takes the result, or RES_SLOT_NONE */
    Value args[3];
    uint64_t offset; /* of a load or store */
} Node;

typedef struct {
    GArray *nodes;
    Value assigned[RES_SLOT_TEMPORARY0];
} Builder;

#define NO_VALUE ((Value){VALUE_NONE, 0, 0})

void res_builder_init(Builder *builder);
void res_builder_deinit(Builder *builder);

/* Any code but a load or store.  Folds constants and identities. */
Value res_builder_apply(Builder *builder, unsigned code, unsigned width, Value a, Value b, Value c);
Value res_builder_load(Builder *builder, unsigned width, Value base, uint64_t offset, Value bytes);
void res_builder_store(Builder *builder, unsigned width, Value base, uint64_t offset, Value value,
                       Value bytes);

/* A g_malloc'ed instruction with only its operations filled in. */
ResInstruction *res_builder_finish(Builder *builder);

static inline Value constant(uint64_t number) {
    return (Value){VALUE_CONSTANT, number ? 64 - (unsigned)__builtin_clzll(number) : 0, number};
}

static inline Value old_value(unsigned slot) {
    return (Value){VALUE_REGISTER, res_register_is_flag(slot) ? 1 : 64, slot};
}

static inline bool same_value(Value a, Value b) {
    return a.kind == b.kind && a.number == b.number;
}
