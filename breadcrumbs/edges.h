/* Records branches where their ways join again, since that is where a search that goes backward has
 * to choose. */
#pragma once

#include "breadcrumbs/marks.h"

/* Marks the edges of @function that tell how the terminators in the set @branches went.  Returns
 * whether there were any. */
bool cc_mark_edges(Marker *marker, LLVMValueRef function, GHashTable *branches);
