/* Branches that decided what ran, and what they compared. */
#pragma once

#include "trail/source.h"

/* Moves @position back to the latest branch of its frame that could have avoided its step. */
bool res_trail_find_decision(ResTrail *trail, ResPosition *position);
/* Moves @position back to the latest branch of its frame. */
bool res_trail_find_branch(ResTrail *trail, ResPosition *position);

/* The operation whose two operands decided the branch at @position. */
bool res_trail_find_comparison(ResTrail *trail, ResPosition position, ResSource *comparison);
