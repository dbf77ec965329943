/* One run of the recorded threads on the concrete machine, with two moves in the other order.
 *
 * The thread of the earlier move is held back, outside its critical sections, until the later move
 * is done.  Apart from that, moves keep their recorded order.  A thread that leaves its recorded
 * path, or comes to its end, is free: it runs on by itself for a while. */
#pragma once

#include "reorder/conflicts.h"
#include "reorder/locks.h"

typedef enum {
    RES_DELAY_NONE,  /* the recorded order, from the same start */
    RES_DELAY_BRIEF, /* until the later move is done */
    RES_DELAY_LONG,  /* until no other thread can run */
} ResDelay;

typedef struct {
    /* Without a later move, the earlier is a read that waits for a write beyond the record. */
    ResPair pair;
    ResDelay delay;
    bool runs_on;      /* past the end of the record */
    bool runs_briefly; /* and then each thread gets only one turn */
    bool flips_flag; /* if what the earlier move overwrote is not known, it is taken to be 0 or 1 */
    bool has_favourite;
    uint32_t favourite; /* the thread that goes first, once all are past the pair */
} ResPlan;

typedef enum {
    RES_RUNNER_READY,
    RES_RUNNER_DONE,   /* it has run as far as was asked */
    RES_RUNNER_ASLEEP, /* in a wait or system call whose end is not in the record */
    RES_RUNNER_SPINS,  /* it has come back to the same state, and only another thread can help */
    RES_RUNNER_LOST,   /* what it does next is not known */
    RES_RUNNER_FAILED,
} ResRunnerState;

typedef struct {
    ResRegisters registers, initial;
    ResRunnerState state;
    uint32_t next; /* its next move, while it is on the record */
    uint64_t turn; /* the thread with the lowest runs first */
    bool is_free;
    bool strayed;     /* it left the record before the end, or gave a call other arguments */
    bool saw_change;  /* it has read something else than in the record */
    bool saw_unknown; /* it has read a value that the history does not show, for the order's sake */
    bool polls;       /* it has come back to the same state, and will spin once it holds no lock */
    uint64_t awaited; /* the lock that it is blocked on, or 0 */
    uint32_t free_steps, slice_steps, slices;
    ResRanges written;
    /* Where it first read a change, and the digest of its state when it was last there. */
    uint64_t poll_pc, poll_digest;
} ResRunner;

typedef struct {
    uint32_t thread;
    uint32_t move; /* RES_NO_MOVE off the record */
    uint64_t pc;
    ResSummaryKind summary;
} ResTrialStep;

/* An access to contested memory. */
typedef struct {
    uint32_t step;
    ResRange range;
    bool writes;
    bool differs; /* it may read, or write, something else than in the record */
    /* Who wrote it last: a move before the start, or else the number of moves plus the index of an
     * access; or RES_NO_MOVE. */
    uint32_t writer;
} ResTrialAccess;

typedef struct {
    ResRecord *record;
    ResPlan plan;
    uint32_t start; /* the first move that it runs */
    ResMemory *first_memory;
    ResMachine *machine;
    ResRunner *runners;
    ResHolds holds;
    ResWriters *writers;

    RES_VECTOR(ResTrialStep) steps;
    /* What the steps' instructions do not account for.  A fact's position is the number of steps
     * before it; one about registers is of the thread that took the last of those. */
    ResFactList facts;
    RES_VECTOR(ResTrialAccess) accesses;
    uint32_t assumed;  /* steps whose outcome is not known, and was taken to be good or recorded */
    uint32_t reversal; /* the step by which the order was reversed, or RES_NO_MOVE */
    bool blocked;      /* the later move's thread waited for the one that was held back */
} ResTrial;

ResTrial *res_trial_run(ResRecord *record, ResPlan plan);
void res_trial_free(ResTrial *trial);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResTrial, res_trial_free)

/* Whether @thread failed, or ended in a cycle of waits for locks. */
bool res_trial_breaks(const ResTrial *trial, uint32_t thread);
/* The step that ran @move, or RES_NO_MOVE. */
uint32_t res_trial_step_of(const ResTrial *trial, uint32_t move);
/* The access that wrote what @read found; NULL if that was written before the start. */
const ResTrialAccess *res_trial_source(const ResTrial *trial, const ResTrialAccess *read);

/* The run as an imagined suffix, of which every step is guessed.  It must not outlive the history.
 */
ResSuffix *res_trial_suffix(const ResTrial *trial);
/* The position in that suffix just before @step. */
ResPosition res_trial_position(const ResTrial *trial, uint32_t step);
