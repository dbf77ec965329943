/* Z3, for the conflicts that propagation misses. */
#pragma once

#include "snapshot/solver.h"

typedef struct ResSmt ResSmt;

/* Cheap: Z3 starts at the first question. */
ResSmt *res_smt_new(void);
void res_smt_free(ResSmt *smt);

/* True only if the constraints added since @since, with those related to them, have no solution.
 * The answer depends on a count of Z3's work, never on time. */
bool res_smt_refutes(ResSmt *smt, const ResSolver *solver, const ResSolverMark *since);
