/* How the process failed, as far as the core shows it without any history. */
#pragma once

#include "corefile/unwind.h"
#include "ir/machine.h"

typedef enum {
    RES_FAILURE_NONE,   /* it was dumped while it ran */
    RES_FAILURE_SENT,   /* a signal from another process, the terminal or a limit */
    RES_FAILURE_RAISED, /* a signal that it sent to itself, other than by abort */
    RES_FAILURE_ACCESS, /* an instruction could not read or write memory */
    RES_FAILURE_JUMP,   /* a call, jump or return to where there is no code */
    RES_FAILURE_STACK,  /* it ran out of stack */
    RES_FAILURE_DIVISION,
    RES_FAILURE_TRAP, /* any other fault of an instruction */
    RES_FAILURE_ABORT,
} ResFailureKind;

/* What glibc said before it aborted. */
typedef enum {
    RES_ABORT_SILENT,
    RES_ABORT_ASSERTION,
    RES_ABORT_CANARY,
    RES_ABORT_FORTIFY, /* a checked function was asked to overflow its buffer */
    RES_ABORT_DOUBLE_FREE,
    RES_ABORT_INVALID_FREE,
    RES_ABORT_HEAP,
    RES_ABORT_OTHER,
} ResAbortKind;

enum { RES_ABORT_MESSAGE_SIZE = 512 };

typedef struct {
    ResFailureKind kind;
    /* Those of the first failure, if a handler has run since and ended the process. */
    int signal;
    ResRegisters registers;
    bool handled;
    unsigned live_handlers; /* how many signal frames are still on the stack */

    /* For a fault of an instruction: which operation, and its values. */
    unsigned op;
    ResOpValues values;
    uint64_t address; /* that could not be reached */
    bool writes;
    unsigned alignment; /* unless 0, the address is only not a multiple of this */

    ResAbortKind abort;
    char message[RES_ABORT_MESSAGE_SIZE]; /* untrusted */
} ResFailure;

ResFailure res_failure_read(ResCode *code);
