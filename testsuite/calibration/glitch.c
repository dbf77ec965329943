#include "testsuite/calibration/glitch.h"

#include <Zydis/Zydis.h>
#include <stddef.h>

enum { GENERAL_COUNT = 16, RSP = 4 };

/* By its number in an instruction's encoding. */
static unsigned long long *general(struct user_regs_struct *r, unsigned number) {
    unsigned long long *const all[GENERAL_COUNT] = {
        &r->rax, &r->rcx, &r->rdx, &r->rbx, &r->rsp, &r->rbp, &r->rsi, &r->rdi,
        &r->r8,  &r->r9,  &r->r10, &r->r11, &r->r12, &r->r13, &r->r14, &r->r15};
    return all[number];
}

bool glitch_result(Tracee *tracee, const struct user_regs_struct *before, unsigned bit) {
    struct user_regs_struct old = *before;
    for (unsigned number = 0; number < GENERAL_COUNT; number++) {
        if (number == RSP || *general(&old, number) == *general(&tracee->regs, number))
            continue;
        *general(&tracee->regs, number) ^= UINT64_C(1) << bit;
        tracee_write_registers(tracee);
        return true;
    }
    return false;
}

bool glitch_memory(const Tracee *tracee, unsigned bit) {
    struct user_regs_struct regs = tracee->regs;
    const uint64_t code[] = {tracee_peek(tracee, regs.rip),
                             tracee_peek(tracee, regs.rip + sizeof(uint64_t))};
    ZydisDisassembledInstruction load;
    const ZydisDecodedOperand *source = &load.operands[1];
    if (!ZYAN_SUCCESS(
            ZydisDisassembleATT(ZYDIS_MACHINE_MODE_LONG_64, regs.rip, code, sizeof code, &load)) ||
        load.info.mnemonic != ZYDIS_MNEMONIC_MOV || source->type != ZYDIS_OPERAND_TYPE_MEMORY ||
        source->size != 64 || source->mem.index != ZYDIS_REGISTER_NONE ||
        ZydisRegisterGetClass(source->mem.base) != ZYDIS_REGCLASS_GPR64 ||
        load.info.attributes & ZYDIS_ATTRIB_HAS_SEGMENT)
        return false;
    uint64_t address =
        *general(&regs, source->mem.base - ZYDIS_REGISTER_RAX) + (uint64_t)source->mem.disp.value;
    tracee_poke(tracee, address, tracee_peek(tracee, address) ^ UINT64_C(1) << bit);
    return true;
}
