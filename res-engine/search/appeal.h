/* Second tries at a doubt, before it costs the history its grade. */
#pragma once

#include "search/loops.h"

typedef enum {
    RES_APPEAL_FAILED,
    RES_APPEAL_REFUTED, /* some of the rivals are gone */
    RES_APPEAL_SPLICED, /* the history is cut back to the doubt, and has a splice from there */
} ResAppeal;

/* About the move after @depth of a committed beam, which is left so. */
ResAppeal res_appeal(ResBeam *beam, uint32_t depth, ResLoops *loops, ResSpliceLimits limits);
