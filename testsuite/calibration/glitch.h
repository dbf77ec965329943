/* Flips one bit in a traced program, as faulty hardware would. */
#pragma once

#include "testsuite/calibration/tracee.h"

/* Each of these returns whether the instruction gave it the chance. */

/* In a register that has changed since @before, other than rsp. */
bool glitch_result(Tracee *tracee, const struct user_regs_struct *before, unsigned bit);
/* In the word that the next instruction loads. */
bool glitch_memory(const Tracee *tracee, unsigned bit);
