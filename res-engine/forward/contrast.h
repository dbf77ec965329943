/* Finds what rests on invented secrets, by holding a run against one with other inventions.
 *
 * The replay follows an unknown value through instructions by itself.  This finds it where it has
 * passed through the kernel or the x87 unit, and where it has decided the steps. */
#pragma once

#include "forward/tape.h"

bool res_tape_has_inventions(const ResTape *tape);
/* Gives @tape doubts about the facts that @other tells otherwise.  False if their steps differ;
 * @steps is then about how many they have in common. */
bool res_tape_contrast(ResTape *tape, const ResTape *other, uint64_t *steps);
