/* The best history, cut so that each piece has one grade. */
#pragma once

#include "search/prover.h"

/* At @position, in @layer and the better ones, nothing is known of what came into @range. */
typedef struct {
    ResPosition position;
    ResRange range;
    ResGrade layer;
} ResBlur;

/* In the guessed layer, the access of step @position that is @offset from its @base. */
typedef struct {
    ResPosition position;
    uint64_t base, offset;
    bool writes;
} ResAddressHint;

typedef RES_VECTOR(ResAddressHint) ResAddressHints;

typedef struct {
    ResMove move;
    ResPosition after; /* the steps that are newer */
    ResGrade grade;
    const ResRegion *region; /* if it is guessed, and its region is closed */
    /* Where threads take turns: whose piece it is, and what happens just after it. */
    ResScene *scene;
    const ResBlur *blurs;
    uint32_t blur_count;
    const ResAddressHints *hints; /* of any piece's steps; or NULL */
} ResPiece;

typedef RES_VECTOR(ResPiece) ResPieces;

void res_pieces_cut(ResPieces *pieces, const ResHistory *history, const ResSpans *proven);

/* Adds a piece for each handler that @walker has found to have run and returned. */
void res_pieces_interrupt(ResPieces *pieces, const ResWalker *walker);

/* Takes @walker from the core back over @pieces, and returns how many it got past.  The likely
 * layer skips those that are guessed. */
uint32_t res_pieces_walk(const ResPieces *pieces, ResWalker *walker);
