/* The checkpoints of a whole life in its file, each as what was written since the one before. */
#pragma once

#include "corefile/reader.h"
#include "suffix/suffix.h"

void res_waypoints_encode(GString *out, const ResSuffix *suffix);
/* @suffix must have its segments and facts.  False if the bytes are not valid. */
bool res_waypoints_decode(ResReader *reader, ResSuffix *suffix);
