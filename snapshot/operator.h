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
    RES_OP_PACKED_ADD,
    RES_OP_PACKED_SUB,
    RES_OP_PACKED_MUL,
    RES_OP_PACKED_MUL_HIGH,
    RES_OP_PACKED_MUL_HIGH_SIGNED,
    RES_OP_PACKED_BELOW, /* all ones where a < b, unsigned */
    RES_OP_PACKED_LESS,  /* the same, signed */
    RES_OP_PACKED_MIN,
    RES_OP_PACKED_MAX,
    RES_OP_PACKED_MIN_SIGNED,
    RES_OP_PACKED_MAX_SIGNED,
    /* These five take elements of at most 32 bits. */
    RES_OP_PACKED_ADD_SATURATE,
    RES_OP_PACKED_SUB_SATURATE,
    RES_OP_PACKED_ADD_SATURATE_SIGNED,
    RES_OP_PACKED_SUB_SATURATE_SIGNED,
    RES_OP_PACKED_AVERAGE, /* unsigned, rounded up */
    /* Every element of a is shifted by all of b. */
    RES_OP_PACKED_SHL,
    RES_OP_PACKED_SHR,
    RES_OP_PACKED_SAR,
    RES_OP_PACKED_INTERLEAVE, /* elements from the low halves of a and b in turn; w is below 64 */
    /* The signed elements of a, then of b, saturated to w/2 bits; w is 16 or 32. */
    RES_OP_PACKED_NARROW,
    RES_OP_PACKED_NARROW_SIGNED,
    /* Byte i is the byte of b:a that byte i of c names, or 0 if that has its top bit set. */
    RES_OP_PACKED_SHUFFLE,
    RES_OP_SCATTER_BITS, /* the low bits of a, moved to where b has ones */
    RES_OP_GATHER_BITS,  /* the bits of a where b has ones, moved to the low end */
    /* Floats of 32 or 64 bits, with SSE's rules for NaN.  The last argument is all of
     * RES_FLOAT_CONTROL: the result is unknown unless its RES_FLOAT_MODE_BITS are known zero. */
    RES_OP_FLOAT_ADD,
    RES_OP_FLOAT_SUB,
    RES_OP_FLOAT_MUL,
    RES_OP_FLOAT_DIVIDE,
    RES_OP_FLOAT_MIN,
    RES_OP_FLOAT_MAX,
    RES_OP_FLOAT_COMPARE,      /* a ResFloatOrder */
    RES_OP_FLOAT_ROUND,        /* a, made whole in the ResFloatRounding b */
    RES_OP_FLOAT_TO_INTEGER,   /* a, as the nearest integer of b bits, or the lowest if none fits */
    RES_OP_FLOAT_TRUNCATE,     /* the same, toward zero */
    RES_OP_FLOAT_FROM_INTEGER, /* all of a, signed */
    RES_OP_FLOAT_RESIZE,       /* a, as a float of the other width */
    RES_OP_FLOAT_SQRT,
    /* a * b + c in the default mode, rounded once.  Unknown where that is NaN. */
    RES_OP_FLOAT_MUL_ADD,
    RES_OP_COUNT,
} ResOperator;

/* The bits of MXCSR that change results: rounding, flush to zero and denormals are zero. */
enum { RES_FLOAT_MODE_BITS = 0xe040 };

/* Bits 0, 1 and 2 are what a comparison leaves in CF, ZF and PF. */
typedef enum {
    RES_FLOAT_GREATER = 0,
    RES_FLOAT_LESS = 1,
    RES_FLOAT_EQUAL = 2,
    RES_FLOAT_UNORDERED = 7,
} ResFloatOrder;

typedef enum {
    RES_ROUND_NEAREST,
    RES_ROUND_DOWN,
    RES_ROUND_UP,
    RES_ROUND_TOWARD_ZERO,
} ResFloatRounding;

unsigned res_operator_arity(ResOperator op);
const char *res_operator_name(ResOperator op);

/* Every bit that it reports as known holds for all values of the unknown argument bits. */
ResBits res_operator_apply(ResOperator op, unsigned width, ResBits a, ResBits b, ResBits c);
