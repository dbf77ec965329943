/* The instructions that have no semantics in the IR, for a run in which nothing may stay unknown:
 * x87, saving and restoring vector state, and asking about the CPU. */
#pragma once

#include "ir/machine.h"

enum { RES_X87_COUNT = 8 };

/* MXCSR, as a program and a signal's handler begin with it. */
enum { RES_DEFAULT_FLOAT_CONTROL = 0x1f80 };

typedef struct {
    long double stack[RES_X87_COUNT];
    uint8_t used; /* a bit for each register */
    unsigned top;
    uint16_t control, status; /* the latter without the top */
} ResX87;

/* Sets eax, ebx, ecx and edx in @answer. */
typedef void ResCpuid(void *context, uint32_t leaf, uint32_t subleaf, uint32_t answer[4]);

typedef struct {
    ResX87 x87;
    GHashTable *saved; /* by the address of its area, the ResRegisters that xsave put there */
    uint64_t xcr0;
    ResCpuid *cpuid;
    void *context;
} ResUnit;

void res_unit_init(ResUnit *unit, uint64_t xcr0, ResCpuid *cpuid, void *context);
void res_unit_deinit(ResUnit *unit);

/* Runs @instruction on @machine, whose pc it is at.  Sets @touched to the memory that its IR makes
 * unknown.  False, changing nothing, for an instruction that is not known here either. */
bool res_unit_run(ResUnit *unit, ResMachine *machine, const ResCore *core,
                  const ResInstruction *instruction, ResRange *touched);

/* The bytes that xsave needs for the components in @mask: in its compact form, or else the
 * standard. */
uint64_t res_xsave_size(uint64_t mask, bool compact);

/* Its mnemonic. */
const char *res_unit_name(const ResCore *core, const ResInstruction *instruction);
