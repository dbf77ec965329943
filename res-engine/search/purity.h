/* Code that writes no memory but its own stack frames, whichever way it runs. */
#pragma once

#include "search/scene.h"

/* Of @block and all that it calls. */
bool res_block_is_pure(ResScene *scene, const ResBlock *block);
