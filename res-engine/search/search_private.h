/* The inside of a search. */
#pragma once

#include "search/follower.h"
#include "search/grades.h"

struct ResSearch {
    ResScene scene;
    ResHabits *habits;
    ResBeam beam; /* committed between calls */
    ResLoops loops;
    ResGrader grader;
    ResFollower *follower; /* if the thread has a ring */
    GPtrArray *conditions; /* that moves refer to */
    uint32_t assumed; /* the depth of the newest move that the user chose, or 0; all older ones rest
                         on it */
    uint32_t given;   /* moves that the core itself shows */
    uint64_t handed;  /* steps that the caller has seen, which must stay */
    uint64_t stage;   /* the steps that the next stage is to grade */
    unsigned stalls;  /* stages in a row at which the follower could not go on */
    bool guessing;    /* the moves after the graded ones are in a region that is still open */
    bool ended;
    ResStop end; /* why, if so */
};

/* The steps that are ready to be handed over. */
static inline uint64_t res_search_ready(const ResSearch *search) {
    const ResBeam *beam = &search->beam;
    return search->guessing ? beam->best->steps
                            : res_tree_at(&beam->tree, search->grader.depth)->steps;
}

/* Makes some more steps ready, or ends the search.  Splices go no further back than @most. */
void res_search_advance(ResSearch *search, ResBudget *budget, uint64_t most);
/* Whether the next stage is likely to follow breadcrumbs. */
bool res_search_is_guided(const ResSearch *search);
