/* Events as text, in a column for each thread. */
#pragma once

#include "analysis/report.h"

/* @rows holds the events to print.  Their orderings are indexes of @all, which may be NULL if they
 * have none. */
void res_print_columns(const ResReport *report, const json_t *rows, const json_t *all,
                       bool marks_guesses);
