/* The first moves back from a core, which the signal and the live frames decide. */
#pragma once

#include "search/move.h"
#include "search/scene.h"

/* Appends them to @moves.  Returns false if the last is only the best reading of the core. */
bool res_start_moves(ResScene *scene, ResMoves *moves);
