/* Makes one suffix of several strands, and takes one apart again. */
#pragma once

#include "schedule/interleave.h"

/* The suffix is checked.  If it fails that, NULL, and @sound is set to fewer steps that may pass.
 */
ResSuffix *res_weave(const ResStrands *strands, const ResTurns *turns, const ResBlurs *blurs,
                     uint64_t *sound);

/* The path of thread @lwp alone, with its grades and alternatives but no facts. */
ResSuffix *res_unweave(const ResSuffix *suffix, int lwp);
