/* Finds inputs that keep a run on its path up to one decision, and make that go another way. */
#pragma once

#include "repro/formula.h"

typedef enum {
    RES_DECISION_BRANCH,
    RES_DECISION_VALUE, /* an address or a count, which the run took as it was */
    RES_DECISION_PROBE, /* whether the failure would happen here; binds nothing after it */
} ResDecisionKind;

/* A place where the value of a node mattered. */
typedef struct {
    ResNodeId node;
    ResDecisionKind kind;
    /* These stand for the instruction, its nearest callers, what it tests, and the other way or
     * that taken. */
    uint64_t site, taken_site;
    bool is_in_runtime;
    uint32_t distance; /* from the other way to the failure */
} ResDecision;

typedef struct {
    const ResFormula *formula;
    const ResDecision *before; /* which must keep their values */
    uint32_t count;
    ResNodeId node;
    const uint64_t *avoided; /* the values that @node must not have */
    uint32_t avoided_count;
    bool keeps_lengths;
    bool is_quick; /* it only tries values, and does without Z3 */
} ResFlip;

typedef struct ResModelFinder ResModelFinder;

/* Cheap: Z3 starts at the first question that needs it.  @deadline is on the monotonic clock. */
ResModelFinder *res_model_finder_new(int64_t deadline);
void res_model_finder_free(ResModelFinder *finder);

/* The symbols to change, as ResAssignment; or NULL.  It changes as few as it can. */
GArray *res_flip_solve(ResModelFinder *finder, const ResFlip *flip);

/* For res_flip_solve: asks Z3 for @symbols, a list of ResAssignment, such that the nodes in @kept
 * have their values.  @varies marks the nodes that depend on them. */
bool res_model_finder_find(ResModelFinder *finder, const ResFlip *flip, const GArray *kept,
                           const bool *varies, GArray *symbols);
