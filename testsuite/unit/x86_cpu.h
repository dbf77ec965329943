/* Runs one instruction on this CPU, by single-stepping between two signal handlers. */
#pragma once

#include "testsuite/unit/x86_state.h"

/* Installs the handlers, which replace cmocka's until the end of the test. */
void cpu_start(void);

/* Both lie below 2 GiB, where 32-bit addresses reach them. */
uint64_t cpu_code_address(void);
uint64_t cpu_memory_address(void);
uint64_t cpu_fs_base(void);

/* Returns 0, or the signal that the instruction raised.  The registers that this CPU lacks end up
 * unknown.  With @repeats, steps until the pc moves. */
int cpu_run(State *state, const uint8_t *bytes, size_t length, bool repeats);
