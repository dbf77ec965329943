/* The answer of res-could. */
#pragma once

#include "analysis/report.h"
#include "could/could.h"
#include "schedule/intrusion.h"

/* With @assumed, the history has been changed to meet the hypothesis. */
void res_report_could(const ResReport *report, ResCore *core, const ResCould *could, bool assumed);
/* The same, for a preemption of thread @lwp. */
void res_report_preemption(const ResReport *report, ResCore *core, int lwp,
                           const ResIntrusion *intrusion, bool assumed);
