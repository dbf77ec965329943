/* The registers of a thread, as a flat array of 64-bit slots.  x87 state is not among them. */
#pragma once

#include "corefile/bits.h"

enum { RES_GENERAL_COUNT = 16, RES_MASK_COUNT = 8, RES_VECTOR_COUNT = 32, RES_VECTOR_LANES = 8 };

typedef enum {
    /* In gdb's order. */
    RES_RAX,
    RES_RBX,
    RES_RCX,
    RES_RDX,
    RES_RSI,
    RES_RDI,
    RES_RBP,
    RES_RSP,
    RES_R8,
    RES_R9,
    RES_R10,
    RES_R11,
    RES_R12,
    RES_R13,
    RES_R14,
    RES_R15,
    RES_FS_BASE,
    RES_GS_BASE,
    /* Each flag is 0 or 1.  RES_LESS is SF xor OF, kept in place of OF so that a signed branch
     * after a comparison is one operator on the compared values. */
    RES_CF,
    RES_PF,
    RES_AF,
    RES_ZF,
    RES_SF,
    RES_LESS,
    RES_DF,
    /* MXCSR with its six sticky exception bits cleared; those are not tracked. */
    RES_FLOAT_CONTROL,
    RES_MASK0,
    RES_VECTOR0 = RES_MASK0 + RES_MASK_COUNT,
    RES_REGISTER_COUNT = RES_VECTOR0 + RES_VECTOR_COUNT * RES_VECTOR_LANES,
} ResRegister;

/* Lane 0 holds the lowest eight bytes. */
static inline ResRegister res_vector_lane(unsigned vector, unsigned lane) {
    return (ResRegister)(RES_VECTOR0 + vector * RES_VECTOR_LANES + lane);
}

static inline bool res_register_is_flag(unsigned slot) {
    return slot >= RES_CF && slot <= RES_DF;
}

typedef struct {
    uint64_t pc;
    ResBits slots[RES_REGISTER_COUNT];
} ResRegisters;

/* "rax", "zf", "k1", "zmm3.2". */
const char *res_register_name(ResRegister slot);
/* Converts between the flag slots and RFLAGS, of which the other bits are unknown. */
void res_registers_set_rflags(ResRegisters *registers, uint64_t rflags);
ResBits res_registers_rflags(const ResRegisters *registers);
