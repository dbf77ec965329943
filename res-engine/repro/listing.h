/* The content of a folder that is made up: the names of its files, one to a line. */
#pragma once

#include "corefile/core.h"

/* Those of its lines that can name a file, each once.  The caller frees them. */
GPtrArray *res_listing_names(GBytes *listing);
/* The listing as getdents gives it. */
GBytes *res_listing_entries(GBytes *listing);
/* From the entries that the core has in the @buffer of a call of getdents. */
GBytes *res_listing_in_buffer(const ResCore *core, ResRange buffer);
