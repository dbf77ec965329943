/* The moves that can come before a place. */
#pragma once

#include "search/move.h"
#include "search/scene.h"

/* These append to @moves, and return whether every execution takes one of those appended. */

/* A returned call is offered as its summary.  @r11 tells whether lazy binding may just have run.
 * Where an open jump may land in mid-block, a @thorough caller gets one instruction at a time. */
bool res_choices_before(ResScene *scene, ResPlace place, ResBits r11, bool thorough,
                        ResMoves *moves);
/* The ways out of the call that @summary stands for, taking it to have gone to @routine, or if that
 * is NULL, where it always goes. */
bool res_choices_of_exit(ResScene *scene, const ResMove *summary, const ResRoutine *routine,
                         ResMoves *moves);
bool res_choices_of_callee(const ResActivation *callee, ResMoves *moves);

/* The move that ends in the jump or return at @from, which the code alone does not show to lead to
 * @place.  False if it cannot. */
bool res_choice_from(ResScene *scene, ResPlace place, uint64_t from, ResMove *move);

/* A summary back to the nearest instruction that is sure to have run before @place.  If there is
 * none, says why in @stop. */
bool res_choice_of_foothold(ResScene *scene, ResPlace place, ResMove *move, ResStop *stop);
/* The only move that the code shows, or else the foothold.  False unless that takes a step. */
bool res_choice_of_sure_move(ResScene *scene, ResPlace place, ResBits r11, ResMove *move);
/* The block that every way to @place in its activation passes through whole, or NULL. */
const ResBlock *res_choices_dominator(ResScene *scene, ResPlace place);
/* Whether code outside the routine of @activation may have jumped to the start of @block. */
bool res_choices_open_to_outside(ResScene *scene, const ResActivation *activation,
                                 const ResBlock *block);
