/* Decides, from the newest step on, which steps of the best history are only guessed. */
#pragma once

#include "search/beam.h"

typedef struct {
    double budget;    /* the risk that may still be taken */
    uint32_t depth;   /* of the oldest move that has its grade */
    uint64_t trusted; /* likely steps that were walked beyond the first region */
    GPtrArray *regions;
    RES_VECTOR(ResAlternative) alternatives; /* newest first */
} ResGrader;

void res_grader_init(ResGrader *grader);
void res_grader_deinit(ResGrader *grader);

/* Whether evidence can still make a step likely. */
bool res_grader_trusts(const ResGrader *grader);

/* All of these need a committed beam. */

/* Takes the moves up to @depth as likely, or up to the first that is in real doubt.  Returns
 * whether there is such a one.   */
bool res_grader_accept(ResGrader *grader, ResBeam *beam, uint32_t depth);

/* Once every rival of the move in doubt has rejoined the history, makes a region of the moves up to
 * there, and drops those beyond, which rest on them.  False if the history is too short for that.
 */
bool res_grader_close(ResGrader *grader, ResBeam *beam);

/* Forgets what lies beyond @depth. */
void res_grader_rewind(ResGrader *grader, const ResTree *tree, uint32_t depth);
