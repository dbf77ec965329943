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
