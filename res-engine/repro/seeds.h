/* What the core still holds of the inputs.  Each list is of GBytes, the likeliest first. */
#pragma once

#include "repro/replica.h"

/* What the core has where a run read to, cut in each of the ways that a buffer leaves open. */
GPtrArray *res_seeds_in_buffer(const ResCore *core, ResRange buffer);
/* The texts in the core's stacks and heaps that @replica, which had no input, does not have. */
GPtrArray *res_seeds_in_memory(ResReplica *replica);
/* At which programs split their arguments and variables, the likeliest first. */
#define RES_SEPARATORS ",=: /;.-\t@|+&#\n"

/* @parent with each zero inside a damaged string replaced by @filler. */
ResScenario *res_seeds_mend_strings(const ResStage *stage, const ResScenario *parent, char filler);

/* The changes to its inputs, as ResAssignment, that leave what @replica has computed from single
 * bytes as it is in the core.  For values of several bytes it adds a probe to the decisions. */
GArray *res_seeds_imitate(ResReplica *replica);
