/* The parts of the findings that come from running other orders. */
#pragma once

#include "analysis/schedule/events.h"
#include "reorder/bug.h"

/* Each gives JSON's null if there is none. */
json_t *res_diagnosis_json(ResEventNamer *namer, const ResRecord *record, const ResBug *bug);
json_t *res_projection_json(ResEventNamer *namer, const ResTrial *trial, const ResBug *bug);
/* What each thread of the core waits for, where that is a lock or another thread. */
/* For the core's thread @index. */
json_t *res_wait_json(ResEventNamer *namer, const ResRecord *record, int index);
json_t *res_waits_json(ResEventNamer *namer, const ResRecord *record);
