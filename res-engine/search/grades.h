/* Decides which steps of the best history are only guessed. */
#pragma once

#include "search/beam.h"

typedef struct {
    ResMoment span;
    ResRegisterSet registers; /* that the rivals write */
} ResGuessedSpan;

/* Newest first; they do not overlap. */
typedef RES_VECTOR(ResGuessedSpan) ResGuessedSpans;

/* Fills @spans for a committed @beam, whose doubts it sorts newest first. */
void res_grades_find(ResBeam *beam, ResGuessedSpans *spans);
