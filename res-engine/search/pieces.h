/* The best history, cut so that each piece has one grade. */
#pragma once

#include "search/prover.h"

typedef struct {
    ResMove move;
    ResPosition after; /* the steps that are newer */
    ResGrade grade;
    const ResRegion *region; /* if it is guessed, and its region is closed */
} ResPiece;

typedef RES_VECTOR(ResPiece) ResPieces;

void res_pieces_cut(ResPieces *pieces, const ResHistory *history, const ResSpans *proven);

/* Takes @walker from the core back over @pieces, and returns how many it got past.  The likely
 * layer skips those that are guessed. */
uint32_t res_pieces_walk(const ResPieces *pieces, ResWalker *walker);
