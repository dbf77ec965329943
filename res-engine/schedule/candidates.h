/* When no order explains what the failing thread read, another thread may have gone another way. */
#pragma once

#include "schedule/strand.h"

/* Replaces some of the @count @strands by their next candidates, where those explain more.  @limits
 * are for each search. */
void res_candidates_try(ResStrand **strands, uint32_t count, const ResRanges *contested,
                        unsigned preemption_bound, const ResSearchLimits *limits);
