/* Where an instruction can go. */
#pragma once

#include "ir/ir.h"

/* Whether it is a jump, branch, call or return. */
static inline bool res_instruction_transfers(const ResInstruction *instruction) {
    return instruction->control == RES_CONTROL_JUMP || instruction->control == RES_CONTROL_BRANCH ||
           instruction->control == RES_CONTROL_CALL || instruction->control == RES_CONTROL_RETURN;
}

/* Whether it goes to RES_SLOT_TARGET. */
static inline bool res_instruction_is_computed(const ResInstruction *instruction) {
    return instruction->indirect || instruction->control == RES_CONTROL_RETURN;
}

/* Where it goes unless it is computed; for a branch, when taken. */
static inline uint64_t res_instruction_successor(const ResInstruction *instruction) {
    return res_instruction_transfers(instruction) ? instruction->target
                                                  : res_instruction_end(instruction);
}

/* Whether it may give something unknown although all that it reads is known to the CPU. */
static inline bool res_instruction_is_vague(const ResInstruction *instruction) {
    return !instruction->modelled ||
           (instruction->tests_overflow && !res_instruction_transfers(instruction));
}

/* By how much it deepens the stack of calls. */
static inline int res_instruction_depth(const ResInstruction *instruction) {
    return (instruction->control == RES_CONTROL_CALL) -
           (instruction->control == RES_CONTROL_RETURN);
}
