/* A move: one way to go back from a place to an earlier one.  A history is a list of them. */
#pragma once

#include "search/condition.h"
#include "search/frames.h"
#include "snapshot/vector.h"
#include "suffix/suffix.h"

typedef struct ResSplice ResSplice;

typedef enum {
    RES_MOVE_RUN,     /* instructions of one block */
    RES_MOVE_SUMMARY, /* one summary step */
    RES_MOVE_SPLICE,  /* a run that was found going forward */
    /* The rest take no step. */
    RES_MOVE_PARTIAL, /* undoes as much as had run of the instruction that was stopped */
    RES_MOVE_SIGNAL,  /* undoes a signal's delivery, and what its handler did up to the place */
    RES_MOVE_ASSUME,  /* in the guessed layer, takes a condition to hold at the place */
} ResMoveKind;

typedef struct {
    ResPlace to;
    uint64_t steps;
    uint8_t kind;        /* ResMoveKind */
    uint8_t summary;     /* ResSummaryKind */
    uint16_t way;        /* of the condition */
    bool presumes_bound; /* a PLT jump at which lazy binding is possible, but taken not to have run
                          */
    union {
        const ResSplice *splice;
        const ResCondition *condition;
    };
} ResMove;

typedef RES_VECTOR(ResMove) ResMoves;

/* The instructions of @block before index @end. */
static inline ResMove res_move_run(const ResActivation *activation, const ResBlock *block,
                                   uint32_t end) {
    return (ResMove){.to = res_place_in(activation, block, 0), .steps = end, .kind = RES_MOVE_RUN};
}

static inline ResMove res_move_summary(ResPlace to, ResSummaryKind kind) {
    return (ResMove){.to = to, .steps = 1, .kind = RES_MOVE_SUMMARY, .summary = (uint8_t)kind};
}

/* The newest instruction of a run; the instruction where any other move begins. */
static inline const ResInstruction *res_move_last(const ResMove *move) {
    uint64_t later = move->kind == RES_MOVE_RUN ? move->steps - 1 : 0;
    return move->to.block->instructions[move->to.index + later];
}

/* Step @first of a run and the @count - 1 before it, where step 0 is the newest. */
static inline ResMove res_move_part(const ResMove *run, uint64_t first, uint64_t count) {
    ResMove part = *run;
    part.to = res_place_in(run->to.activation, run->to.block,
                           run->to.index + (uint32_t)(run->steps - first - count));
    part.steps = count;
    return part;
}
