/* Which events the text lists. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Oldest first: the events of @findings that matter, and those that its diagnosis names. */
json_t *res_schedule_rows(const json_t *findings);
/* The same, where each stretch of a thread's repeated events is one row: {"thread", "repeats"}. */
json_t *res_schedule_fold_rows(const json_t *findings, const json_t *rows);
