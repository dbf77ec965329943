#pragma once

#include "corefile/core.h"

/* glibc's last words, or "".  They are untrusted, and belong to the core. */
const char *res_core_abort_message(ResCore *core);
