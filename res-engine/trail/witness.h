/* What breadcrumbs say of an instruction that a history does not show, such as one in a callback.
 */
#pragma once

#include "crumbs/rings.h"
#include "trail/trail.h"

typedef enum {
    RES_WITNESS_SILENT, /* no site tells */
    RES_WITNESS_RAN,
    RES_WITNESS_UNSEEN, /* no ring has its site, but they do not hold all that ran */
    RES_WITNESS_NEVER_RAN,
} ResWitness;

/* If it ran, sets @age to the number of newer entries in its thread's ring. */
ResWitness res_trail_witness(ResTrail *trail, ResCrumbs *crumbs, uint64_t pc, uint32_t *age);
