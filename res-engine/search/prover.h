/* Proves steps of the best history, by ruling out everything else that could have come before. */
#pragma once

#include "search/tree.h"

/* The newest @steps of a tree's trail. */
typedef struct {
    const ResTree *tree;
    uint64_t steps;
    uint32_t given;  /* moves that need no proof */
    uint32_t graded; /* moves after these are guessed, as are those in a region */
} ResHistory;

static inline bool res_history_guesses(const ResHistory *history, const ResNode *node) {
    return node->region || node->depth > history->graded;
}

/* Finds the oldest jump through each PLT slot that was only presumed to be bound. */
void res_history_find_bindings(const ResHistory *history);

/* The move that a history claims for @node. */
ResMove res_history_move(const ResNode *node);

typedef RES_VECTOR(ResMoment) ResSpans;

/* Takes @walker, of the proven layer and at the core, back along @history, and appends what it
 * proves to @proven. */
void res_prove(ResWalker *walker, const ResHistory *history, ResSpans *proven);
