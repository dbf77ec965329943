/* Finds what a runtime keeps for each thread. */
#pragma once

#include "corefile/core.h"

/* The offset from the thread pointer that a module's ResImageLocator in @section gives, or 0 if
 * there is none.  One of another version adds a line to @warnings, unless that is NULL. */
int64_t res_locate_image(const ResCore *core, const char *section, GPtrArray *warnings);
void res_warn_of_version(GPtrArray *warnings, const ResModule *module, uint64_t version);
