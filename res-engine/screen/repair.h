/* Finds the one small glitch that would let a path fit the core after all. */
#pragma once

#include "screen/explorer.h"
#include "screen/screen.h"

typedef struct {
    ResFinding finding; /* without words */
    bool is_exact;      /* otherwise only the bits that differ are known, and not the values */
    uint64_t position;
    unsigned rivals; /* other places where a glitch of as many bits would do */
} ResRepair;

/* Tries the dead ends of @explorer, whose walker is back where they begin. */
bool res_repair_find(ResExplorer *explorer, ResRepair *repair);
