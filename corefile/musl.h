/* musl's own records.  Their symbols are hidden, so they are found from a thread. */
#pragma once

#include "corefile/core.h"

/* The address of the byte that the first pthread_create sets, and that nothing clears; or 0 if the
 * process shows no musl of version 1.2.1 or later. */
uint64_t res_core_musl_thread_flag(const ResCore *core);
