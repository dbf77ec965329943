/* The pure operators that expressions and the IR are made of.
 *
 * Each takes up to three 64-bit arguments a, b and c, and a width w in bits (1 to 64).  Unless it
 * says otherwise, it looks at the low w bits of each argument and gives w bits, zero-extended. */
#pragma once

#include "corefile/bits.h"

typedef enum {
    RES_OP_COPY,        /* a */
    RES_OP_SIGN_EXTEND, /* a, extended to b bits; b is a constant */
    RES_OP_EXTRACT,     /* the w bits of all of a from bit b up; b is a constant */
    RES_OP_INSERT,      /* all of a, with the w bits from bit c up replaced by b; c is a constant */
    RES_OP_SELECT,      /* bit 0 of a ? b : c */
    RES_OP_ADD,
    RES_OP_SUB,
    RES_OP_MUL,
    RES_OP_AND,
    RES_OP_OR,
    RES_OP_XOR,
    /* The count is all of b, and may be w or more. */
    RES_OP_SHL,
    RES_OP_SHR,
    RES_OP_SAR,
    RES_OP_ROTATE_LEFT,
    /* These give 0 or 1. */
    RES_OP_EQUAL,
    RES_OP_BELOW,        /* a < b, unsigned */
    RES_OP_LESS,         /* a < b, signed */
    RES_OP_SUM_NEGATIVE, /* a + b < 0, signed and without wrapping */
    RES_OP_EVEN_PARITY,  /* of a */
    RES_OP_MUL_HIGH,
    RES_OP_MUL_HIGH_SIGNED,
    /* The 2w-bit number a:b divided by c.  Unknown where the CPU would fault. */
    RES_OP_DIVIDE,
    RES_OP_REMAINDER,
    RES_OP_DIVIDE_SIGNED,
    RES_OP_REMAINDER_SIGNED,
    RES_OP_TRAILING_ZEROS, /* w for 0 */
    RES_OP_LEADING_ZEROS,  /* w for 0 */
    RES_OP_COUNT_ONES,
    RES_OP_SWAP_BYTES,
    /* Packed: all 64 bits, as elements of w bits. */
    RES_OP_PACKED_EQUAL, /* all ones where equal */
    RES_OP_PACKED_SIGNS, /* bit i is the sign of element i of a */
    RES_OP_PACKED_MASK,  /* element i is all ones if bit i of a is set */
    /* The solver reasons about the operators above; the rest it only evaluates. */
    RES_OP_COUNT,
} ResOperator;

unsigned res_operator_arity(ResOperator op);
const char *res_operator_name(ResOperator op);

/* Every bit that it reports as known holds for all values of the unknown argument bits. */
ResBits res_operator_apply(ResOperator op, unsigned width, ResBits a, ResBits b, ResBits c);
