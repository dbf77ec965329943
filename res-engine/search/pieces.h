/* The best history, cut so that each piece has one grade. */
#pragma once

#include "search/prover.h"

typedef struct {
    ResMove move;
    ResPosition after; /* the steps that are newer */
    ResGrade grade;
    const ResRegisterSet *rival_registers; /* if guessed; may be NULL */
} ResPiece;

typedef RES_VECTOR(ResPiece) ResPieces;

void res_pieces_cut(ResPieces *pieces, const ResTree *tree, const ResSpans *proven,
                    const ResGuessedSpans *guessed);

/* Takes @walker, of the likely layer and at the core, back over @pieces without relying on those
 * that are guessed.  Pieces that it cannot get past become guessed. */
void res_pieces_walk(ResPieces *pieces, ResWalker *walker, const ResSnapshot *best);
