/* The answer of res-could. */
#pragma once

#include "analysis/report.h"
#include "could/could.h"

/* With @assumed, the history has been changed to meet the hypothesis. */
void res_report_could(const ResReport *report, ResCore *core, const ResCould *could, bool assumed);
