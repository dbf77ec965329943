/* The text of source files, each read once. */
#pragma once

#include "corefile/symbols.h"

typedef struct ResSources ResSources;

ResSources *res_sources_new(void);
void res_sources_free(ResSources *sources);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResSources, res_sources_free)

/* @line without its indentation, safe for a terminal; NULL if it cannot be read.  The caller frees
 * it. */
char *res_sources_text(ResSources *sources, const ResLine *line);
