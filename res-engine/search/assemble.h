/* From the best history to a graded suffix. */
#pragma once

#include "search/beam.h"

/* For a committed @beam, whose first @given moves need no proof.  The suffix is not yet checked. */
ResSuffix *res_assemble(ResBeam *beam, uint32_t given);
