/* What the opposite order of a race does, in the classes of Portend. */
#pragma once

#include "reorder/trial.h"

typedef enum {
    RES_RACE_BREAKS,
    RES_RACE_CHANGES,
    RES_RACE_SINGLE_ORDER,
    RES_RACE_HARMLESS,
    RES_RACE_NOT_RUN,
} ResRaceClass;

typedef struct {
    ResRaceClass class;
    unsigned orders; /* how many were run to the end */
} ResRaceVerdict;

/* Whether the later move's thread waits for the earlier, if only by polling. */
bool res_pair_has_single_order(ResRecord *record, ResPair pair);
ResRaceVerdict res_race_classify(ResRecord *record, ResPair pair);
