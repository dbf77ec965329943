/* How far back in the code a goal lies, counted in blocks.  It errs toward there being a way. */
#pragma once

#include "could/could.h"
#include "search/move.h"
#include "search/scene.h"

typedef struct ResReach ResReach;

/* From FAR on, the way is through code that could be anything, such as an indirect call's. */
enum { RES_REACH_FAR = 1 << 20, RES_REACH_NEVER = 1 << 30 };

/* @hypothesis must outlive the result. */
ResReach *res_reach_new(ResScene *scene, const ResHypothesis *hypothesis);
void res_reach_free(ResReach *reach);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResReach, res_reach_free)

const ResHypothesis *res_reach_hypothesis(const ResReach *reach);
/* NULL unless a goal is at @pc. */
const ResGoal *res_reach_goal_at(const ResReach *reach, uint64_t pc);
/* Shortens @move, if it is a run, to begin at the newest goal in it. */
void res_reach_cut(const ResReach *reach, ResMove *move);

/* Whether a goal may be in @block before instruction @end, or on an edge to it, such as a call. */
bool res_reach_in_block(ResReach *reach, const ResBlock *block, uint32_t end);
/* Hidden in @move, if it is a summary. */
uint32_t res_reach_in_move(ResReach *reach, const ResMove *move);
/* Before @place, in the same call. */
uint32_t res_reach_before(ResReach *reach, ResPlace place);
/* In @move, or before it in the same call. */
uint32_t res_reach_of_move(ResReach *reach, const ResMove *move);
