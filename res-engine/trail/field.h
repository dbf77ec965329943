/* The store that last set a bit-field.  One that sets a neighbour writes the same bytes. */
#pragma once

#include "trail/source.h"

typedef struct {
    ResSource source;
    ResGrade grade; /* of the whole way back to it */
    bool has_value;
    ResDatum value; /* what was shifted and masked into the field */
} ResFieldWrite;

/* For the bits in @mask of @bytes, which are at most 8 in memory. */
ResFieldWrite res_trail_field_write(ResTrail *trail, ResDatum bytes, uint64_t mask);
/* Those bits of @bits, moved down. */
ResBits res_field_bits(ResBits bits, uint64_t mask);
