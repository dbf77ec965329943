/* The nearest schedule in which the failure does not happen. */
#pragma once

#include "reorder/trial.h"

typedef enum {
    RES_OUTCOME_PASSES,
    RES_OUTCOME_FAILS,
    RES_OUTCOME_RECURS,  /* the failing instruction succeeds, and its thread fails later */
    RES_OUTCOME_UNCLEAR, /* the order could not be run, or not far enough */
} ResOutcome;

typedef struct {
    ResTrial *trial; /* that avoids the failure; or NULL */
    unsigned tried;  /* how many pairs */
} ResAvoidance;

/* @interrupted may be NULL. */
void res_avoidance_init(ResAvoidance *avoidance, ResRecord *record, bool (*interrupted)(void));
void res_avoidance_deinit(ResAvoidance *avoidance);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ResAvoidance, res_avoidance_deinit)

/* What becomes of the failure if @pair is reversed, and nothing else. */
ResOutcome res_pair_outcome(ResRecord *record, ResPair pair);
/* The run with @pair reversed, if that avoids the failure; else NULL. */
ResTrial *res_pair_avoid(ResRecord *record, ResPair pair);
/* In a trial that avoids the failure, a thread that fails later; or RES_NO_MOVE. */
uint32_t res_trial_next_victim(const ResTrial *trial);
