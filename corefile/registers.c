#include "corefile/registers.h"

#include <glib.h>

enum { SIGN_BIT = 7, OVERFLOW_BIT = 11 };

static const struct {
    ResRegister slot;
    unsigned bit;
} plain_flags[] = {{RES_CF, 0}, {RES_PF, 2},        {RES_AF, 4},
                   {RES_ZF, 6}, {RES_SF, SIGN_BIT}, {RES_DF, 10}};

const char *res_register_name(ResRegister slot) {
    static const char *const names[RES_MASK0] = {
        "rax", "rbx", "rcx", "rdx", "rsi", "rdi",  "rbp", "rsp",     "r8",
        "r9",  "r10", "r11", "r12", "r13", "r14",  "r15", "fs_base", "gs_base",
        "cf",  "pf",  "af",  "zf",  "sf",  "less", "df",  "mxcsr"};
    if (slot < RES_MASK0)
        return names[slot];
    char name[24];
    if (slot < RES_VECTOR0)
        g_snprintf(name, sizeof name, "k%u", slot - RES_MASK0);
    else
        g_snprintf(name, sizeof name, "zmm%u.%u", (slot - RES_VECTOR0) / RES_VECTOR_LANES,
                   (slot - RES_VECTOR0) % RES_VECTOR_LANES);
    return g_intern_string(name);
}

void res_registers_set_rflags(ResRegisters *registers, uint64_t rflags) {
    for (size_t i = 0; i < G_N_ELEMENTS(plain_flags); i++)
        registers->slots[plain_flags[i].slot] = res_bits_exact(rflags >> plain_flags[i].bit & 1);
    registers->slots[RES_LESS] = res_bits_exact((rflags >> SIGN_BIT ^ rflags >> OVERFLOW_BIT) & 1);
}

ResBits res_registers_rflags(const ResRegisters *registers) {
    ResBits sign = registers->slots[RES_SF], less = registers->slots[RES_LESS];
    uint64_t known = sign.known & less.known & 1;
    ResBits rflags = {((sign.value ^ less.value) & known) << OVERFLOW_BIT, known << OVERFLOW_BIT};
    for (size_t i = 0; i < G_N_ELEMENTS(plain_flags); i++) {
        ResBits flag = registers->slots[plain_flags[i].slot];
        rflags.value |= (flag.value & 1) << plain_flags[i].bit;
        rflags.known |= (flag.known & 1) << plain_flags[i].bit;
    }
    return rflags;
}
