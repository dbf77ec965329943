/* What each of the three passes over the threads found. */
#pragma once

#include "analysis/report.h"

/* NULL if the process never had a second thread. */
json_t *res_passes_json(const ResSuffix *suffix);
