/* Runs the IR forward on concrete values, in which unknown bits propagate. */
#pragma once

#include "ir/code.h"
#include "ir/memory.h"

typedef struct ResMachine ResMachine;

/* Each callback may be NULL, and returns false to stop the run after this instruction. */
typedef struct {
    /* After each jump, call and return, and each branch whether taken or not. */
    bool (*transfer)(void *context, const ResInstruction *from, uint64_t to);
    /* Before each access to a known address. */
    bool (*access)(void *context, const ResInstruction *by, ResRange range, bool writes);
    void *context;
} ResObserver;

typedef enum {
    RES_HALT_LIMIT,           /* ran as many steps as asked */
    RES_HALT_OBSERVER,        /* a callback said so */
    RES_HALT_BREAKPOINT,      /* pc is the breakpoint, after at least one step */
    RES_HALT_SYSCALL,         /* pc is at a system call, not yet run */
    RES_HALT_UNKNOWN_CONTROL, /* pc is at a transfer whose outcome is unknown, not yet run */
    RES_HALT_VAGUE,           /* if asked for: pc is at a vague instruction, not yet run */
    RES_HALT_FAULT,           /* pc is at a trap, no instruction, or an access that would fault */
} ResHalt;

typedef struct {
    uint64_t steps;          /* completed instructions */
    uint64_t unknown_stores; /* writes to an unknown address or extent; they changed nothing */
} ResRunCounts;

/* The value that one operation of a step gave or stored, and where it touched memory. */
typedef struct {
    const ResIrOp *op;
    ResBits args[3], result;
    ResBits address; /* of a load, store, move, fill or clobber */
} ResOpValues;

/* Takes over @memory.  @code must outlive the result. */
ResMachine *res_machine_new(ResCode *code, const ResRegisters *registers, ResMemory *memory);
void res_machine_free(ResMachine *machine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResMachine, res_machine_free)

/* Makes res_machine_run leave vague instructions (see control.h) to its caller. */
void res_machine_halt_if_vague(ResMachine *machine);

/* The live state, which the caller may change between runs. */
ResRegisters *res_machine_registers(ResMachine *machine);
ResMemory *res_machine_memory(ResMachine *machine);

/* Runs at most @limit steps and adds to @counts.  @breakpoint is an address or 0, and @observer
 * may be NULL.  Registers are exact when it returns, but not during a callback. */
ResHalt res_machine_run(ResMachine *machine, uint64_t limit, uint64_t breakpoint,
                        const ResObserver *observer, ResRunCounts *counts);

/* Sets @to to where the run goes after the transfer @from, for which the machine computed the
 * address @outcome.  Returns false to stop the run there. */
typedef bool ResSteer(void *context, const ResInstruction *from, ResBits outcome, uint64_t *to);

/* Runs steps that are known to have run: @steer decides each transfer, no access faults, and a
 * system call just runs its operations.  RES_HALT_FAULT means that there is no instruction at pc.
 */
ResHalt res_machine_follow(ResMachine *machine, uint64_t limit, ResSteer *steer, void *context,
                           const ResObserver *observer, ResRunCounts *counts);
