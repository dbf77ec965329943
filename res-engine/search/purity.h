/* Code that writes no memory but its own stack frames, whichever way it runs. */
#pragma once

#include "search/scene.h"

/* Of @block and all that it calls. */
bool res_block_is_pure(ResScene *scene, const ResBlock *block);
/* Whether @instruction reads its function's own frame by name, and not through a pointer. */
bool res_instruction_reads_frame(ResScene *scene, const ResInstruction *instruction);
