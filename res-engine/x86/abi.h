/* The System V calling convention, and Linux's for system calls. */
#pragma once

#include "corefile/registers.h"

enum { RES_ABI_ARGUMENT_COUNT = 6, RES_ABI_RED_ZONE = 128, RES_ABI_WORD = 8 };

/* From the thread pointer. */
enum { RES_ABI_CANARY_OFFSET = 0x28 };

/* Whether a callee leaves @slot as it found it.  rsp is not counted. */
static inline bool res_abi_is_preserved(unsigned slot) {
    return slot == RES_RBX || slot == RES_RBP || (slot >= RES_R12 && slot <= RES_GS_BASE) ||
           slot == RES_DF || slot == RES_FLOAT_CONTROL;
}

/* Whether lazy binding leaves @slot alone: the loader saves all that may hold an argument. */
static inline bool res_abi_survives_binding(unsigned slot) {
    if (slot >= RES_VECTOR0)
        return slot < res_vector_lane(8, 0) && (slot - RES_VECTOR0) % RES_VECTOR_LANES < 2;
    return slot < RES_GENERAL_COUNT ? slot != RES_R10 && slot != RES_R11
                                    : res_abi_is_preserved(slot);
}

static inline ResRegister res_abi_argument(unsigned index) {
    static const ResRegister arguments[] = {RES_RDI, RES_RSI, RES_RDX, RES_RCX, RES_R8, RES_R9};
    return arguments[index];
}

static inline ResRegister res_abi_syscall_argument(unsigned index) {
    return index == 3 ? RES_R10 : res_abi_argument(index);
}
