/* The moves worth trying before the walker's place, and how likely each is before any evidence. */
#pragma once

#include "search/walker.h"

typedef struct {
    ResMoves moves;
    RES_VECTOR(double) probabilities;
    ResArrivals arrivals;
} ResPriors;

void res_priors_deinit(ResPriors *priors);
/* @context is what follows the place.  The walker is left as it was. */
void res_priors_find(ResPriors *priors, ResWalker *walker, ResHabits *habits,
                     const ResContext *context);
