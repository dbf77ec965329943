/* The registers that the kernel saves on the stack before it runs a signal handler. */
#include "corefile/private.h"
#include "corefile/unwind.h"

#include <signal.h>

static void read_vector_state(const ResCore *core, uint64_t address, ResRegisters *registers) {
    ResReader area = res_reader_at(core, address);
    res_fxsave_read(area, registers);
    struct _fpx_sw_bytes stated;
    ResReader software = res_reader_slice(area, RES_XSAVE_SOFTWARE_OFFSET, sizeof stated);
    if (!res_read_record(&software, &stated, sizeof stated) || stated.magic1 != FP_XSTATE_MAGIC1)
        return;
    ResXsaveLayout layout = core->has_xsave_layout
                                ? core->xsave_layout
                                : res_xsave_sized_layout(stated.xstate_size, false);
    res_xsave_read(res_reader_slice(area, 0, stated.xstate_size), stated.xstate_bv, &layout,
                   registers);
}

bool res_core_signal_context(ResCore *core, uint64_t context, ResRegisters *registers) {
    static const int places[RES_GENERAL_COUNT] = {
        REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    mcontext_t saved;
    if (res_core_read(core, context + offsetof(ucontext_t, uc_mcontext), sizeof saved, &saved) !=
        sizeof saved)
        return false;
    *registers = (ResRegisters){.pc = saved.gregs[REG_RIP]};
    for (size_t slot = 0; slot < RES_GENERAL_COUNT; slot++)
        registers->slots[slot] = res_bits_exact(saved.gregs[places[slot]]);
    res_registers_set_rflags(registers, saved.gregs[REG_EFL]);
    read_vector_state(core, (uintptr_t)saved.fpregs, registers);
    return true;
}
