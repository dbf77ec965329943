/* Activations: the calls that a history passes through, live in the core or long returned. */
#pragma once

#include "corefile/unwind.h"
#include "flow/flow.h"

typedef struct ResFrames ResFrames;
typedef struct ResActivation ResActivation;

enum { RES_RETURNED = -1, RES_ORPHAN = -2 };

/* Interned, so that equal ones are the same object.  One call has an activation for each routine
 * that it is taken to have passed through. */
struct ResActivation {
    const ResRoutine *routine; /* NULL where there is no code */
    const ResRoutine *called;  /* where its call leads, if that cannot vary */
    /* If it has returned, its caller and the block that ends in its call. */
    const ResActivation *caller;
    const ResBlock *call;
    uint64_t entry_sp; /* 0 if unknown, and if it has returned */
    int32_t live;      /* the number of its frame in the core, or RES_RETURNED or RES_ORPHAN */
    int32_t depth;     /* one more than its caller's */
};

/* Whether they are the same call, in whichever routine. */
static inline bool res_activations_alike(const ResActivation *a, const ResActivation *b) {
    return a->live == b->live && a->caller == b->caller && a->call == b->call;
}

/* The moment just before an instruction.  Where there is no code, @block is NULL. */
typedef struct {
    const ResActivation *activation;
    const ResBlock *block;
    uint32_t index;
    uint64_t pc;
} ResPlace;

static inline ResPlace res_place_in(const ResActivation *activation, const ResBlock *block,
                                    uint32_t index) {
    return (ResPlace){activation, block, index, block->instructions[index]->address};
}

static inline ResPlace res_place_at_last(const ResActivation *activation, const ResBlock *block) {
    return res_place_in(activation, block, block->count - 1);
}

/* @flow and @registers must outlive the result. */
ResFrames *res_frames_new(ResCode *code, ResFlow *flow, const ResRegisters *registers);
void res_frames_free(ResFrames *frames);

/* Where the live @call through a pointer, made at @sp, is known to have gone; or NULL. */
typedef const ResRoutine *ResCalleeFinder(void *context, const ResInstruction *call, ResBits sp);
void res_frames_set_finder(ResFrames *frames, ResCalleeFinder *finder, void *context);

/* NULL above the last frame that can be trusted.  Valid until the next call. */
const ResFrame *res_frames_live(ResFrames *frames, int32_t number);
/* Where live frame @number is: before its call, or where it was stopped. */
ResPlace res_frames_live_place(ResFrames *frames, int32_t number);

typedef enum {
    RES_CALLER_CALL,
    RES_CALLER_SIGNAL, /* it is a handler, and the caller is what the signal interrupted */
    RES_CALLER_STARTUP,
    RES_CALLER_UNKNOWN,
} ResCallerKind;

/* Sets @place for a call or a signal. */
ResCallerKind res_frames_caller(ResFrames *frames, const ResActivation *activation,
                                ResPlace *place);

/* The routine of main, if @activation is the frame that start-up code made for it; else NULL. */
const ResRoutine *res_frames_main(ResFrames *frames, const ResActivation *activation);

/* The activation, since returned, that the call at @call began. */
const ResActivation *res_frames_callee(ResFrames *frames, ResPlace call);
/* The same, where it is known to have gone to @called. */
const ResActivation *res_frames_call_of(ResFrames *frames, ResPlace call, const ResRoutine *called);
/* One that has just returned to nowhere, from a call that left no trace. */
const ResActivation *res_frames_orphan(ResFrames *frames, const ResRoutine *routine,
                                       uint64_t entry_sp);
/* The same call as @activation, running @routine. */
const ResActivation *res_frames_within(ResFrames *frames, const ResActivation *activation,
                                       const ResRoutine *routine);
/* The instruction at @pc, run by the same call as @activation. */
ResPlace res_frames_locate(ResFrames *frames, const ResActivation *activation, uint64_t pc);
