/* Whether a pointer was used after the block that it points to had been freed. */
#pragma once

#include "trail/library.h"
#include "trail/source.h"

typedef struct {
    ResRange block;
    bool in_history; /* otherwise only the core shows that the block is free */
    ResCall call;
    ResGrade
        grade; /* never proven: a malloc that the history does not show may have come between */
} ResFreed;

/* @pointer is what was used, and @address what it was used to reach. */
bool res_trail_find_free(ResTrail *trail, ResDatum pointer, uint64_t address, ResFreed *freed);
