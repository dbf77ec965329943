/* How much of each thing a core may have.  docs/cores.md states these. */
#pragma once

#include <stdint.h>

enum {
    RES_MAX_THREADS = 1 << 16,
    RES_MAX_MAPPINGS = 1 << 20, /* the highest vm.max_map_count that distributions set */
    RES_MAX_MODULES = 1 << 14,
    RES_MAX_FRAMES = 1 << 20, /* twice what a stack of 8 MiB holds */
    RES_MAX_UNPACKED_GIB = 256,
};
