/* The three ways to an answer. */
#pragma once

#include "could/reach.h"
#include "search/search_private.h"

/* Looks for the best-graded step of @suffix at which a goal is known to be met. */
bool res_could_observe(ResSuffix *suffix, const ResHypothesis *hypothesis, ResBudget *budget,
                       ResCould *could);
ResExclusion res_could_exclude(ResSearch *search, ResReach *reach, ResBudget *budget);
/* Looks for another history that meets a goal. */
bool res_could_steer(ResSearch *search, ResReach *reach, bool assumes, ResBudget *budget,
                     ResCould *could);
