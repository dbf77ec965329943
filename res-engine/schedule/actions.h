/* Sets out the newest actions of some strands on a board. */
#pragma once

#include "schedule/board.h"
#include "schedule/roster.h"
#include "schedule/strand.h"

typedef struct {
    ResStrand *const *strands;
    uint32_t count;
    const ResRanges *contested;
} ResStrands;

typedef struct {
    ResBoard board;
    ResWalker walker; /* has the board's solver */
    ResRanges unordered;
    struct {
        ResPosition after, oldest;
    } walked[RES_MAX_STRANDS]; /* by thread, which steps of the walk are its own */
    bool is_cut;               /* some strand has more actions than the board */
} ResActions;

/* With the layer RES_LIKELY, guessed steps and summaries say only what they may have written. */
ResActions *res_actions_new(const ResStrands *strands, ResGrade layer);
void res_actions_free(ResActions *actions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResActions, res_actions_free)

/* Step @position of the walk, as one of @thread's own; 0 if it is another's. */
static inline ResPosition res_actions_own_step(const ResActions *actions, uint32_t thread,
                                               ResPosition position) {
    ResPosition after = actions->walked[thread].after;
    return after < position && position <= actions->walked[thread].oldest ? position - after : 0;
}

typedef RES_VECTOR(ResEvent) ResEvents;

/* Appends the events that the calls of @strand make, newest first, with its own positions. */
void res_strand_list_sync_events(const ResStrand *strand, ResEvents *events);
