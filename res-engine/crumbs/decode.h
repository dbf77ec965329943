/* From the words of a ring to the entries that can be believed. */
#pragma once

#include "crumbs/rings.h"

/* The caller sets the result's memory, and frees its entries. */
ResRing res_ring_decode(const ResCrumbs *crumbs, const ResRingImage *image);
