/* The third pass: finds an order of the actions in which each read sees the latest write, locks
 * exclude, and the end is the core.  Thread 0 is the one that failed. */
#pragma once

#include "schedule/board.h"

typedef struct {
    unsigned bound; /* on preemptions */
    /* The rest are results. */
    unsigned preemptions, switches_found, switches;
} ResOrder;

/* Places as many more actions as it can, those of thread 0 first, with no needless switch. */
void res_order_search(ResOrder *order, ResBoard *board);

/* Sets the preemptions and switches to those of the actions that are placed. */
void res_order_count(ResOrder *order, const ResBoard *board);

typedef enum { RES_ORDER_FOUND, RES_ORDER_NONE, RES_ORDER_UNDECIDED } ResOrderOutcome;

/* Tries up to @work placements, with any number of preemptions, for an order in which each thread
 * has as many actions placed as @goals says.  They stay on the board only if it is found. */
ResOrderOutcome res_order_reach(ResBoard *board, const uint32_t *goals, uint64_t work);
/* Raises @goals to take in @action. */
void res_order_require(const ResBoard *board, uint32_t action, uint32_t *goals);

/* Whether an order is ruled out in which action @earlier comes after @later, and thread 0's first
 * @goal actions have their places.  Nothing may be placed yet. */
bool res_order_is_forced(ResBoard *board, uint32_t earlier, uint32_t later, uint32_t goal);
