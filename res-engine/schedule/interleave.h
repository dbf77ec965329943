/* From strands to the turns that they take, and the schedule that describes those. */
#pragma once

#include "schedule/actions.h"
#include "schedule/turns.h"

typedef RES_VECTOR(ResBlur) ResBlurs;

/* Extends @turns to all the steps of @strands, and fills @blurs.  The caller owns the result. */
ResSchedule *res_interleave(const ResStrands *strands, unsigned preemption_bound, ResTurns *turns,
                            ResBlurs *blurs);

/* Places the actions that already have a turn before the horizon. */
void res_turns_follow(ResBoard *board, const ResTurns *turns);
/* Extends @turns to the actions that are placed. */
void res_turns_take(const ResStrands *strands, const ResActions *actions, ResTurns *turns);

/* Fills in the events and orderings of @schedule, from the actions that are placed on @board. */
void res_orderings_find(ResSchedule *schedule, const ResStrands *strands, const ResBoard *board,
                        const ResTurns *turns);
/* Then lists, newest first, where a replay must not rely on the order. */
void res_blurs_find(ResBlurs *blurs, const ResSchedule *schedule, const ResStrands *strands,
                    const ResBoard *board, const ResTurns *turns);
