/* Runs a process again and again, with what each run teaches, until one ends in the core. */
#pragma once

#include "forward/compare.h"
#include "forward/life.h"

typedef struct {
    ResGuest *guest;
    ResDifference difference;
} ResOutcome;

typedef struct {
    ResWorld world;
    const ResLifeOptions *options;
    int64_t deadline, polishing_deadline; /* in microseconds */
    bool stopped;
    unsigned runs;
    /* A late point on which no choice but the first two has a bearing, for as long as the world
     * learns nothing; or NULL. */
    ResGuest *resumable;
    uint8_t resumable_choices[RES_CHOICE_FOLDER + 1];
    ResOutcome best;
    uint8_t best_choices[RES_CHOICE_COUNT];
} ResTrial;

/* The caller has set its world, its options and its deadlines.  Afterwards it has a best run. */
void res_trial_search(ResTrial *trial);
bool res_trial_matches(const ResTrial *trial);
/* The best run once more, with other values for the secrets that it had to invent. */
ResGuest *res_trial_run_contrary(ResTrial *trial);
void res_trial_deinit(ResTrial *trial);
