/* Writes the core of a traced process, laid out as the kernel would.
 *
 * The kernel's own goes wherever core_pattern says, and gdb 13's lacks the AVX-512 registers. */
#pragma once

#include "testsuite/calibration/tracee.h"

/* Exits on failure. */
void dump_core(const Tracee *tracee, const siginfo_t *signal, const char *path);
