/* Rules out ways of going back, on a walker of the proven layer. */
#pragma once

#include "search/walker.h"
#include "snapshot/smt.h"

typedef struct {
    ResWalker *walker;
    ResSmt *smt;
    uint64_t work, work_limit; /* steps undone */
    unsigned questions;        /* put to Z3 */
    ResWalkerMark fork;
    bool locates;      /* goes by single instructions, so as to tell which one conflicts */
    uint64_t conflict; /* where the latest move that did not fit began */
} ResRefuter;

void res_refuter_init(ResRefuter *refuter, ResWalker *walker);
void res_refuter_deinit(ResRefuter *refuter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ResRefuter, res_refuter_deinit)

/* From now on it puts no question to Z3. */
void res_refuter_spare_solver(ResRefuter *refuter);

/* Moves the walker.  Unless that fits the core, the caller undoes it. */
bool res_refuter_take(ResRefuter *refuter, const ResMove *move);
/* Appends the moves before the walker's place, and returns whether they are all that there are. */
bool res_refuter_choices(const ResRefuter *refuter, ResMoves *moves);
/* Whether no execution ends in @move and then the walker's state.  The walker stays as it is. */
bool res_refuter_refutes(ResRefuter *refuter, const ResMove *move);
/* The same for @condition holding in the walker's state, or with NULL, for that state itself. */
bool res_refuter_refutes_state(ResRefuter *refuter, const ResCondition *condition);
