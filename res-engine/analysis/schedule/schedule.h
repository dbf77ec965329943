/* The answer of res-schedule.  It is worked out once as JSON, from which text and graph are drawn.
 */
#pragma once

#include "analysis/report.h"

/* Fails if the process never had a second thread.  All text in it is safe for a terminal. */
json_t *res_schedule_findings(const ResReport *report, ResSuffix *suffix, GError **error);
/* The schedule of the findings' projection, as an imagined suffix that must not outlive @history.
 */
ResSuffix *res_schedule_other(const ResReport *report, ResSuffix *history, GError **error);

/* As JSON, or as text with the newest @rows events; for 0, a few rows with repeats folded. */
void res_report_schedule(const ResReport *report, json_t *findings, uint64_t rows);
void res_report_schedule_graph(const ResReport *report, const json_t *findings);
