/* One attempt at a splice: a forward run from a walker's state to a later state of the same. */
#pragma once

#include "search/splice.h"

typedef struct {
    ResRegisters registers;
    uint32_t access; /* the snapshot's earliest at that time */
} ResLanding;

ResLanding res_landing_here(const ResWalker *walker);

/* NULL unless the run reaches @landing, and at one time only. */
ResSplice *res_rerun(const ResWalker *walker, const ResLanding *landing, ResSpliceLimits *limits);
