/* Whose steps come in which order, and the positions that this gives them. */
#pragma once

#include "schedule/roster.h"
#include "snapshot/vector.h"
#include "suffix/suffix.h"

typedef struct {
    uint32_t thread;
    ResPosition after;    /* the steps of all threads that are newer */
    ResPosition from, to; /* it has the thread's own steps after the one, up to the other */
} ResTurn;

typedef struct {
    RES_VECTOR(ResTurn) list;        /* newest first */
    uint64_t taken[RES_MAX_STRANDS]; /* by thread */
    uint64_t steps;
    ResPosition horizon; /* older steps are in no particular order */
} ResTurns;

/* Adds the steps of @thread up to its own step @to, unless it has them. */
void res_turns_add(ResTurns *turns, uint32_t thread, ResPosition to);
/* Keeps only the newest @steps. */
void res_turns_cut(ResTurns *turns, uint64_t steps);

/* The position of @thread's own step @step, or UINT64_MAX. */
ResPosition res_turns_position(const ResTurns *turns, uint32_t thread, ResPosition step);
/* The turn that holds @position, which must be a step's. */
const ResTurn *res_turns_at(const ResTurns *turns, ResPosition position);

static inline ResPosition res_turn_oldest(const ResTurn *turn) {
    return turn->after + turn->to - turn->from;
}
