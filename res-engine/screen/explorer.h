/* Tries to rule out every path to a state, and keeps the paths that came to nothing. */
#pragma once

#include "search/budget.h"
#include "search/walker.h"

/* Moves of at most one step each, newest first.  The last one contradicts the core. */
typedef ResMoves ResDeadEnd;

typedef struct {
    ResWalker walker;
    ResBudget *budget;
    ResMoves path; /* to the walker's place */
    uint64_t work, work_limit;
    uint64_t fitting_steps; /* of the longest path that fit */
    bool keeps_dead_ends;
    RES_VECTOR(ResDeadEnd) dead_ends; /* the longest ones, longest first */
} ResExplorer;

/* Starts at the state of the @scene's thread.  Unless it @trusts_callees, it does not assume that
 * they preserve any register. */
void res_explorer_init(ResExplorer *explorer, ResScene *scene, ResBudget *budget,
                       bool trusts_callees);
void res_explorer_deinit(ResExplorer *explorer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ResExplorer, res_explorer_deinit)

/* Whether what was added to the walker @since fits the core.  If not, the caller undoes it. */
bool res_explorer_settle(ResExplorer *explorer, const ResSnapshotMark *since);
/* The same, for @move. */
bool res_explorer_take(ResExplorer *explorer, const ResMove *move);
/* Whether no execution ends in the walker's state, going by about @steps more steps.  It leaves the
 * walker at some earlier state that every execution would have passed. */
bool res_explorer_refutes(ResExplorer *explorer, uint64_t steps);
