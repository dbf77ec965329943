/* Chooses the threads that get a history.  Of those that sleep in the same place, a few stand for
 * all. */
#pragma once

#include "corefile/core.h"

enum { RES_MAX_STRANDS = 24 };

typedef struct {
    ResCore *core;
    GArray *crowds; /* by thread, a uint64_t that is the same for those that sleep alike; else 0 */
    GArray *chosen; /* of size_t, the indexes of threads; the one that was signalled first */
} ResRoster;

void res_roster_init(ResRoster *roster, ResCore *core);
void res_roster_deinit(ResRoster *roster);

/* Each of these does nothing where there is no room. */
void res_roster_choose(ResRoster *roster, size_t index);
/* Also chooses those that sleep like thread @index. */
void res_roster_widen(ResRoster *roster, size_t index);
