/* Vector operands, as lanes of 64 bits. */
#pragma once

#include "x86/lifter.h"

/* Most shuffles work within blocks of 128 bits. */
enum { LANE_BITS = 64, BLOCK_BITS = 128, BLOCK_LANES = 2 };

typedef struct {
    Value lanes[RES_VECTOR_LANES];
} Vector;

typedef struct {
    Vector a, b;
} Sources;

/* Every lane is @lane. */
Vector res_x86_uniform(Value lane);
/* A lane full of the low @width bits of @element. */
Value res_x86_replicate(Lifter *lifter, unsigned width, Value element);

/* How many lanes the widest vector register that the instruction names has. */
unsigned res_x86_lane_count(const Lifter *lifter);
/* The last operand but for an immediate, or the one that comes @before places earlier.  That finds
 * the sources of both the legacy and the VEX form. */
const Operand *res_x86_source(const Lifter *lifter, unsigned before);

/* Memory is zero beyond the operand's size, and where the write mask leaves elements out. */
Vector res_x86_read_vector(Lifter *lifter, const Operand *operand);
Sources res_x86_read_sources(Lifter *lifter);
/* For horizontal operations: a has the first of each pair of neighbours, and b the second. */
Sources res_x86_read_neighbours(Lifter *lifter);
/* To the first operand, under the write mask.  Clears the rest of a register as VEX does. */
void res_x86_write_vector(Lifter *lifter, Vector vector);
/* One bit for each element, to the mask register that is the first operand. */
void res_x86_write_mask(Lifter *lifter, Value bits);

/* Bits above @width may be anything. */
Value res_x86_element(Lifter *lifter, const Vector *vector, unsigned width, unsigned index);
void res_x86_set_element(Lifter *lifter, Vector *vector, unsigned width, unsigned index,
                         Value element);
/* Applies @op to each pair of lanes. */
Vector res_x86_map(Lifter *lifter, ResOperator op, unsigned width, Vector a, Vector b);
/* The bits of @then where @mask has ones, and of @otherwise elsewhere. */
Vector res_x86_blend(Lifter *lifter, Vector mask, Vector then, Vector otherwise);
/* The sign of each element, one bit apiece. */
Value res_x86_signs(Lifter *lifter, unsigned width, Vector vector);
/* The reverse: each element is all ones if its bit is set. */
Vector res_x86_spread(Lifter *lifter, unsigned width, Value bits);

static inline Vector zero_vector(void) {
    return res_x86_uniform(constant(0));
}

static inline Vector invert_vector(Lifter *lifter, Vector vector) {
    return res_x86_map(lifter, RES_OP_XOR, LANE_BITS, vector,
                       res_x86_uniform(constant(UINT64_MAX)));
}

static inline unsigned element_count(const Lifter *lifter, unsigned width) {
    return res_x86_lane_count(lifter) * LANE_BITS / width;
}

static inline const Operand *last_operand(const Lifter *lifter) {
    return &lifter->operands[lifter->decoded->visible_count - 1];
}

static inline unsigned immediate_byte(const Lifter *lifter) {
    return (uint8_t)last_operand(lifter)->imm.value.u;
}
