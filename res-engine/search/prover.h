/* Proves steps of the best history, by ruling out everything else that could have come before. */
#pragma once

#include "search/grades.h"

typedef RES_VECTOR(ResMoment) ResSpans;

/* Takes @walker, of the proven layer and at the core, back along the trail of @tree, and appends
 * what it proves to @proven.  The first @given moves need no proof. */
void res_prove(ResWalker *walker, const ResTree *tree, uint32_t given,
               const ResGuessedSpans *guessed, ResSpans *proven);
