#include "could/private.h"

ResCould res_could(ResSearch *search, ResSuffix *suffix, const ResHypothesis *hypothesis,
                   bool assumes, const ResSearchLimits *limits) {
    ResBudget budget = res_budget_new(limits, NULL, NULL);
    ResCould could = {.answer = RES_COULD_YES};
    bool observed = res_could_observe(suffix, hypothesis, &budget, &could);
    if (observed && could.grade != RES_GUESSED)
        return could;
    g_autoptr(ResReach) reach = res_reach_new(&search->scene, hypothesis);
    could.exclusion = res_could_exclude(search, reach, &budget);
    /* A guessed step is no reason to doubt a proof. */
    if (could.exclusion.whole)
        could.answer = RES_COULD_NO;
    else if (!(observed && could.position > could.exclusion.steps) &&
             !res_could_steer(search, reach, assumes, &budget, &could))
        could.answer = could.exclusion.conflict || could.exclusion.steps >= res_suffix_steps(suffix)
                           ? RES_COULD_NO
                           : RES_COULD_UNDECIDED;
    if (could.answer == RES_COULD_NO && could.fault)
        could.answer = RES_COULD_UNDECIDED;
    else if (could.answer == RES_COULD_YES)
        could.fault = RES_FAULT_NONE;
    return could;
}
