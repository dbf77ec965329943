/* Finds what a runtime keeps for each thread. */
#pragma once

#include "corefile/core.h"
#include "crumbs/format.h"

/* The ResImageLocator in @section of @module; its offset is 0 if there is none.  One of a version
 * above @newest counts as none, and adds a line to @warnings unless that is NULL. */
ResImageLocator res_read_locator(const ResCore *core, const ResModule *module, const char *section,
                                 unsigned newest, GPtrArray *warnings);
void res_warn_of_version(GPtrArray *warnings, const ResModule *module, uint64_t version,
                         unsigned newest);
