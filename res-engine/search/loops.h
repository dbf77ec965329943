/* Notices that the best history is going round a loop, and tries to splice in the rest of it. */
#pragma once

#include "search/beam.h"
#include "search/splice.h"

typedef struct {
    GPtrArray *splices;  /* owns all that a history may refer to */
    GHashTable *retries; /* for each block, how often a splice has failed there */
    uint64_t wasted;     /* steps run in vain */
    uint64_t spliced;
} ResLoops;

void res_loops_init(ResLoops *loops);
void res_loops_deinit(ResLoops *loops);

/* If it succeeds, the beam is committed to the splice. */
bool res_loops_try(ResLoops *loops, ResBeam *beam, ResSpliceLimits limits);
/* The same for a committed beam, in a loop or not. */
bool res_loops_force(ResLoops *loops, ResBeam *beam, ResSpliceLimits limits);

/* If the best history ends in rounds of a loop that earn it nothing, the node where they begin. */
const ResNode *res_loops_find_trap(const ResBeam *beam);

/* For a lost beam.  It gives up on a loop whose rounds all look alike, but a forward run may not.
 */
bool res_loops_rescue(ResLoops *loops, ResBeam *beam, ResSpliceLimits limits);
