/* Positions as users give them. */
#pragma once

#include "analysis/report.h"

/* Whether @text is a number, with or without commas, or "failure" or "cause". */
bool res_position_is_valid(const char *text);
/* Fails if the history has no such position. */
bool res_position_find(ResSuffix *suffix, const char *text, ResPosition *position, GError **error);
/* The steps of the innermost call that runs at position @call; or without that, those between two
 * positions in either order, which default to the start of the history and the core. */
bool res_stretch_find(ResSuffix *suffix, const char *from, const char *to, const char *call,
                      ResStretch *stretch, GError **error);
