/* From the best history to a graded suffix. */
#pragma once

#include "search/grades.h"
#include "search/prover.h"

/* The suffix is not yet checked, and may have fewer steps than @history. */
ResSuffix *res_assemble(const ResHistory *history, const ResGrader *grader);
