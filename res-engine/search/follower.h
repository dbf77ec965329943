/* Takes a history back for as long as breadcrumbs leave only one way, which needs no beam.
 *
 * It reasons as the prover does, so that the prover can bear out its steps.  A step that is only
 * likely would end the proof behind any summary; so a call that left no breadcrumbs, and that
 * cannot be proven from end to end, is summarised whole. */
#pragma once

#include "search/budget.h"

typedef struct ResFollower ResFollower;

ResFollower *res_follower_new(void);
void res_follower_free(ResFollower *follower);

/* Whether the ring has more to say about what came before @walker. */
bool res_follower_has_guide(const ResWalker *walker);

/* Adds moves to the committed @beam until it has @steps, or there is a choice.  The first @given
 * of its moves need no proof.  Returns whether it added any. */
bool res_follower_advance(ResFollower *follower, ResBeam *beam, uint32_t given, uint64_t steps,
                          ResBudget *budget);
