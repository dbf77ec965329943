/* The one meaning of a machine instruction: a short list of operations, run in order.
 *
 * Operations name slots: the registers, two outputs that steer control, and temporaries that live
 * for one instruction.  Flags are written by operations of their own, so that whoever runs the IR
 * can skip those that nothing reads. */
#pragma once

#include "corefile/registers.h"
#include "snapshot/operator.h"

enum { RES_IR_TEMPORARY_COUNT = 512, RES_MAX_INSTRUCTION_LENGTH = 15 };

typedef uint16_t ResSlot;
enum {
    RES_SLOT_CONDITION = RES_REGISTER_COUNT, /* of a branch: 1 if taken, else 0 */
    RES_SLOT_TARGET,                         /* of a return, or an indirect jump or call */
    RES_SLOT_TEMPORARY0,
    RES_SLOT_IMMEDIATE = RES_SLOT_TEMPORARY0 + RES_IR_TEMPORARY_COUNT, /* reads as .immediate */
    RES_SLOT_NONE,
    RES_SLOT_COUNT,
};

/* Codes below RES_OP_COUNT are the pure operators; these are the rest. */
enum {
    /* out = w unknown bits.  Its arguments, if any, are what the result depends on. */
    RES_IR_UNKNOWN = RES_OP_COUNT,
    /* out = the w bits at a + immediate.  With b, only bytes whose bit in b is set are read, and
     * the others are 0. */
    RES_IR_LOAD,
    /* The w bits at a + immediate = b.  With c, only bytes whose bit in c is set are written.
     * Here and in a load, a missing a counts as 0, and no argument is RES_SLOT_IMMEDIATE. */
    RES_IR_STORE,
    /* c elements of w bits, one at a time, from b to a.  A negative c goes down in memory. */
    RES_IR_MOVE,
    /* The same, but each element is the value b. */
    RES_IR_FILL,
    /* The b bytes at a become unknown.  Without a and b, all writable memory does. */
    RES_IR_CLOBBER,
};

/* An argument or output that is not used is RES_SLOT_NONE. */
typedef struct {
    uint8_t code, width;
    ResSlot out, args[3];
    uint64_t immediate;
} ResIrOp;

typedef enum {
    RES_CONTROL_NEXT,
    RES_CONTROL_JUMP,
    RES_CONTROL_BRANCH,
    RES_CONTROL_CALL,    /* the operations push the return address */
    RES_CONTROL_RETURN,  /* the operations pop it into RES_SLOT_TARGET */
    RES_CONTROL_SYSCALL, /* the operations cover registers; memory is left to the models */
    RES_CONTROL_TRAP,    /* raises a signal: ud2, hlt, int3 */
} ResControl;

typedef struct {
    uint64_t address;
    uint64_t target; /* of a direct jump, branch or call */
    uint8_t length;
    uint8_t control;     /* ResControl */
    bool indirect;       /* goes to RES_SLOT_TARGET */
    bool repeats;        /* a signal can stop it part of the way through */
    bool atomic;         /* no other thread comes between its read and its write */
    bool modelled;       /* false if its outputs are merely forgotten */
    bool padding;        /* a no-op or trap of the kind that aligns code */
    bool tests_overflow; /* which cannot be told where a multiplication left the sign undefined */
    uint16_t op_count;
    ResIrOp ops[];
} ResInstruction;

static inline uint64_t res_instruction_end(const ResInstruction *instruction) {
    return instruction->address + instruction->length;
}
