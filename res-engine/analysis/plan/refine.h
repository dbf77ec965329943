/* Works out what little the next run should record, so that its core leads to the cause. */
#pragma once

#include "analysis/report.h"

/* Adds to the plan at @path, or makes one, and returns what changed; or NULL.  If the history has
 * reached the cause, the file is left alone. */
json_t *res_refine_plan(ResSuffix *suffix, const char *path, GError **error);
/* Prints that @outcome. */
void res_report_plan(const ResReport *report, json_t *outcome, const char *path);
