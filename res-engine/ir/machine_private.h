/* The inside of a ResMachine, and its two ways to run.
 *
 * The walker runs one instruction's IR as it stands, and defines what it means.  The interpreter
 * runs whole compiled blocks, and leaves everything out of the ordinary to the walker. */
#pragma once

#include "ir/control.h"
#include "ir/journal.h"
#include "ir/memory_private.h"

/* Takes the results that go nowhere, so that RES_SLOT_NONE always reads as 0. */
enum { RES_SLOT_DISCARD = RES_SLOT_COUNT };

struct ResMachine {
    union {
        ResRegisters registers;
        struct {
            uint64_t pc;
            ResBits slots[RES_SLOT_DISCARD + 1];
        };
    };
    ResCode *code;
    ResMemory *memory;
    bool halts_if_vague;
    ResJournal journal; /* of the instruction being walked, in case it cannot complete */
};

/* The settings and the progress of one run. */
typedef struct {
    uint64_t limit, breakpoint;
    ResObserver observer;
    ResSteer *steer;
    void *steer_context;
    bool guarded;        /* accesses and divisions can fault */
    ResJournal *journal; /* where the walker notes its changes, or NULL */

    ResRunCounts counts;
    bool stopped; /* by a callback */
    /* The accesses that the observer saw in a block that was then taken back, and whether it asked
     * to stop at the last of them.  It must not see them again. */
    unsigned seen_accesses;
    bool stop_after_seen;
} ResRun;

/* Runs the operations of @instruction, and leaves the pc alone.  False at a fault. */
bool res_machine_walk(ResMachine *machine, const ResInstruction *instruction, ResRun *run);
/* Fills one of @values for each operation, and changes nothing. */
void res_machine_inspect(ResMachine *machine, const ResInstruction *instruction,
                         ResOpValues *values);

/* Runs whole blocks while it can.  Returns how many steps must be walked before it can go on. */
unsigned res_machine_interpret(ResMachine *machine, ResRun *run);

/* An access to a known address is about to happen.  False if it faults. */
bool res_run_access(ResRun *run, ResMemory *memory, const ResInstruction *by, ResRange range,
                    bool writes);
/* A move, fill or clobber.  False if it faults. */
bool res_run_bulk(ResRun *run, ResMemory *memory, const ResInstruction *by,
                  const ResOpValues *values);

static inline bool res_is_division(unsigned code) {
    return code == RES_OP_DIVIDE || code == RES_OP_REMAINDER || code == RES_OP_DIVIDE_SIGNED ||
           code == RES_OP_REMAINDER_SIGNED;
}

bool res_division_faults(const ResOpValues *values, unsigned width);

/* Where @instruction goes, now that its operations have run. */
static inline ResBits res_machine_outcome(const ResMachine *machine,
                                          const ResInstruction *instruction) {
    if (instruction->control == RES_CONTROL_BRANCH) {
        ResBits condition = machine->slots[RES_SLOT_CONDITION];
        if (!(condition.known & 1))
            return RES_BITS_UNKNOWN;
        return res_bits_exact(condition.value & 1 ? instruction->target
                                                  : res_instruction_end(instruction));
    }
    if (res_instruction_is_computed(instruction))
        return machine->slots[RES_SLOT_TARGET];
    return res_bits_exact(res_instruction_successor(instruction));
}

/* Moves the pc past @instruction, whose operations have run.  False if nothing says where to. */
static inline bool res_machine_complete(ResMachine *machine, const ResInstruction *instruction,
                                        ResRun *run) {
    if (!res_instruction_transfers(instruction)) {
        machine->pc = res_instruction_end(instruction);
        return true;
    }
    ResBits outcome = res_machine_outcome(machine, instruction);
    if (run->steer) {
        if (!run->steer(run->steer_context, instruction, outcome, &machine->pc))
            run->stopped = true;
    } else if (res_bits_is_exact(outcome)) {
        machine->pc = outcome.value;
    } else {
        return false;
    }
    if (run->observer.transfer &&
        !run->observer.transfer(run->observer.context, instruction, machine->pc))
        run->stopped = true;
    return true;
}
