/* Carries what the backward search proved over to a whole life. */
#pragma once

#include "suffix/suffix.h"

/* The steps of @life, with the proven steps and facts of @backward in their places.  @life must
 * have been checked.  NULL if they do not agree. */
ResSuffix *res_proofs_merge(ResSuffix *life, ResSuffix *backward);
