/* The actions of several threads, and the rules by which they can be placed one before another.
 *
 * Actions are placed from the core backward.  Memory is divided into cells.  Each holds the term
 * that later actions, or the core, found there; a write must agree with that, and then frees the
 * cell. */
#pragma once

#include "snapshot/solver.h"
#include "suffix/schedule.h"

typedef struct {
    uint32_t cell;
    ResTerm value; /* 0 if a write may have left anything */
    bool writes;
} ResCellUse;

typedef struct {
    uint32_t thread;
    ResEvent event;                /* its positions count the thread's own steps */
    uint32_t first_use, use_count; /* latest first */
    uint32_t object;               /* for all but an access: an index of objects */
    bool exclusive;                /* of a lock: the section that it begins or ends is */
    bool counts;                   /* of a notification or a wait: it is a semaphore's */
    bool hidden;                   /* it stands for what a summary may have done */
    bool guessed;
    bool excused; /* it need not agree with later actions */
} ResAction;

/* Action @earlier can be placed only once @later is. */
typedef struct {
    uint32_t earlier, later;
} ResPrecedence;

typedef struct {
    uint32_t first, count; /* its actions, newest first */
    uint32_t placed;
} ResLane;

typedef struct {
    int32_t *where, before;
} ResBoardChange;

typedef struct {
    ResSolver *solver;
    RES_VECTOR(ResAction) actions;
    RES_VECTOR(ResCellUse) uses;
    RES_VECTOR(ResLane) lanes; /* by thread */
    RES_VECTOR(ResPrecedence) precedences;
    RES_VECTOR(ResPrecedence) hints; /* that seldom fail to hold, and so guide a search */
    /* By cell: its term or 0, and one more than the earliest action that found it. */
    RES_VECTOR(int32_t) terms, finders;
    RES_VECTOR(int32_t) counters; /* by object: what a semaphore holds */
    /* By object and thread: its holds on a lock, and how many of those are exclusive. */
    RES_VECTOR(int32_t) holds, exclusive_holds;
    RES_VECTOR(uint32_t) order; /* the actions placed, newest first */
    RES_VECTOR(ResBoardChange) changes;
    uint64_t agreements; /* a hash of which terms were made to agree */
} ResBoard;

typedef struct {
    ResSolverMark solver;
    uint32_t order, changes;
    uint64_t agreements;
} ResBoardMark;

void res_board_deinit(ResBoard *board);
/* Once every action is there: works out who holds each lock in the core. */
void res_board_set_up(ResBoard *board);

ResBoardMark res_board_mark(ResBoard *board);
void res_board_undo(ResBoard *board, const ResBoardMark *mark);

/* NULL if all of them are placed. */
static inline ResAction *res_board_next(const ResBoard *board, uint32_t thread) {
    const ResLane *lane = &board->lanes.items[thread];
    return lane->placed < lane->count ? &board->actions.items[lane->first + lane->placed] : NULL;
}

static inline bool res_board_is_placed(const ResBoard *board, uint32_t action) {
    const ResLane *lane = &board->lanes.items[board->actions.items[action].thread];
    return action < lane->first + lane->placed;
}

/* Places the next action of @thread.  If that does not fit, the board must be undone. */
bool res_board_place(ResBoard *board, uint32_t thread);
bool res_board_fits(ResBoard *board, uint32_t thread);
/* One more than the earliest placed action that used the memory of @action; 0 if none has. */
uint32_t res_board_finder(const ResBoard *board, const ResAction *action);
/* Places it, and excuses it if it does not fit.  Returns what was its finder. */
uint32_t res_board_force(ResBoard *board, uint32_t thread);
/* Forces the next action of @leader's thread, if that is no older than @leader, which is another
 * board's.  Returns it or NULL, and sets @finder as res_board_force gives it. */
const ResAction *res_board_catch_up(ResBoard *board, const ResAction *leader, uint32_t *finder);
/* How many of the placed actions are excused, though their steps are no guesses. */
unsigned res_board_count_misfits(const ResBoard *board);
/* The same for any two boards from which the same ways lead on. */
uint64_t res_board_hash(const ResBoard *board);
/* The action that is the same event as @action of another board, or UINT32_MAX. */
uint32_t res_board_find(const ResBoard *board, const ResAction *action);
