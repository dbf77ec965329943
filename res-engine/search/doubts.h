/* Doubts: where a history that was dropped differs from the one that was kept. */
#pragma once

#include "search/tree.h"

typedef struct {
    ResAlternative alternative; /* its oldest step is 0 if it was not seen to rejoin */
    ResMove move;               /* its first; with no steps if there is no one rival */
    uint32_t fork;              /* the depth of the last node that the two share */
    bool calls;                 /* it may write below the stack pointer */
    ResRegisterSet registers;   /* that it writes and does not restore */
} ResDoubt;

typedef RES_VECTOR(ResDoubt) ResDoubts;

typedef struct {
    ResNode *loser;
    ResNode *merged; /* the node that it lost to, if they came to the same state; else NULL */
    double lag;      /* in bits, behind the best of its time */
} ResDrop;

/* Compares each of the @count @drops, which are oldest first, with the trail of @tree. */
void res_doubts_add(ResDoubts *doubts, const ResTree *tree, const ResDrop *drops, uint32_t count);

/* Adds the registers that @move writes, unless they are saved by a call that lies wholly between
 * two places, of which the deeper is at @depth. */
void res_register_set_note_move(ResRegisterSet *set, const ResMove *move, int32_t depth);
