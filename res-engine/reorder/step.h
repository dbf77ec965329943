/* One step of a trial: an instruction, a modelled call, or a move that is copied from the record.
 */
#pragma once

#include "reorder/trial.h"

typedef struct {
    ResTrial *trial;
    uint32_t thread;
    ResRunner *runner;
    const ResRecordedMove *move; /* NULL off the record, and at its end */
    const ResInstruction *instruction;
    ResSummaryKind summary; /* what it turns out to be */
} ResRunStep;

typedef enum {
    RES_RUN_TAKEN,
    RES_RUN_WAITS,
    RES_RUN_YIELDS,  /* it waits, but has just let go of a lock */
    RES_RUN_STOPPED, /* the runner's state says why */
} ResRunResult;

ResRunResult res_trial_step(ResTrial *trial, uint32_t thread);

/* In sync.c: a call to one of the library's functions for threads; without @sync, to one that only
 * sleeps. */
ResRunResult res_run_sync_call(ResRunStep *step, const ResSyncModel *sync);

/* In reads.c: what a step finds in contested memory. */

/* Where a read has the same source as in the record, makes it find the same value. */
void res_run_prepare_reads(ResRunStep *step);
/* A ResObserver's callback, for a ResRunStep. */
bool res_run_note_access(void *step, const ResInstruction *by, ResRange range, bool writes);
/* Whether a free thread is about to poll in the same state as the last time. */
bool res_run_spins(ResRunStep *step);

/* In step.c: each of these changes the state, and notes a fact. */
void res_run_tell(ResTrial *trial, ResFact fact, bool after_step);
void res_run_set_register(ResRunStep *step, unsigned slot, ResBits bits);
void res_run_forget_vectors(ResRunStep *step);

static inline ResRunResult res_run_stop(ResRunStep *step, ResRunnerState state) {
    step->runner->state = state;
    return RES_RUN_STOPPED;
}
