/* The search for the best-supported history: a few candidates are extended side by side, ranked by
 * habits and evidence.  Every candidate that is dropped leaves a doubt. */
#pragma once

#include "search/doubts.h"
#include "search/priors.h"

typedef RES_VECTOR(ResNode *) ResNodes;

typedef struct {
    ResTree tree;
    ResHabits *habits;
    ResNodes candidates, next;
    ResNode *best;
    RES_VECTOR(ResDrop) drops; /* not yet compared with the settled history */
    ResDoubts doubts;
    GHashTable *states; /* the nodes since the last commit, by state */
    ResPriors priors;
    uint64_t horizon;
    uint64_t furthest; /* the most steps that a best candidate has had */
    unsigned stalls;   /* rounds in a row that left the best candidate as it was */
    unsigned revivals; /* since then */
    double floor;
    uint64_t work_limit;
    int64_t following; /* the microseconds spent on moves that breadcrumbs gave */
} ResBeam;

typedef enum {
    RES_BEAM_GOING,
    RES_BEAM_FINISHED, /* nothing comes before the best candidate */
    RES_BEAM_LOST,     /* no candidate fits the core; the best is the last that did */
} ResBeamStatus;

void res_beam_init(ResBeam *beam, ResScene *scene, ResHabits *habits);
void res_beam_deinit(ResBeam *beam);

/* Extends every candidate by a few steps. */
ResBeamStatus res_beam_advance(ResBeam *beam);

/* Puts the tree's walker on the best candidate. */
void res_beam_visit_best(ResBeam *beam);
/* Commits to the best candidate followed by @move, if that fits the core.  It is taken to settle
 * every doubt about the moves after @depth. */
bool res_beam_confirm(ResBeam *beam, const ResMove *move, uint32_t depth);

/* Makes the best candidate the only one, and puts the tree's walker on it. */
void res_beam_commit(ResBeam *beam);
/* The rest need a committed beam, and leave it so. */

/* Takes a history that fitted before, and keeps the doubts as they are. */
void res_beam_restart(ResBeam *beam, ResNode *node);
/* Cuts the history back to @depth moves. */
void res_beam_rewind(ResBeam *beam, uint32_t depth);
/* Adds @move, if it fits the core. */
bool res_beam_force(ResBeam *beam, const ResMove *move);
/* The same for a move that is sure, so that a conflict is blamed on guesses about later ones. */
bool res_beam_insist(ResBeam *beam, const ResMove *move);
/* Adds the moves of @region, which must outlive the beam, without relying on them. */
void res_beam_skip(ResBeam *beam, const ResRegion *region);
