/* From the best history to a graded suffix. */
#pragma once

#include "search/grades.h"
#include "search/pieces.h"

/* The suffix is not yet checked, and may have fewer steps than @history. */
ResSuffix *res_assemble(const ResHistory *history, const ResGrader *grader);

/* Adds the facts for where the loader may have bound a slot inside one of @pieces. */
void res_assemble_bindings(ResSuffix *suffix, const ResPieces *pieces);
/* Checks @suffix.  Outside the proven layer, a few conflicts are put down to stores through unknown
 * addresses. */
bool res_assemble_check(ResSuffix *suffix, ResConflict *conflict);
