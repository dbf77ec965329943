/* Holds the end of a run against the core, and learns from where they differ. */
#pragma once

#include "forward/guest.h"

typedef struct {
    ResRanges memory;   /* of which both know, and which differs */
    uint64_t bytes;     /* in all; there may be too many to list */
    uint32_t registers; /* a bit for each general one that differs */
} ResDifference;

/* Also recovers the secrets whose markers it finds, confirms those that are as in the core, and
 * suggests working directories. */
void res_guest_compare(ResGuest *guest, ResDifference *difference);
