#include "could/private.h"
#include "suffix/schedule.h"

ResCould res_could(ResSearch *search, ResSuffix *suffix, const ResHypothesis *hypothesis,
                   bool assumes, const ResSearchLimits *limits) {
    ResBudget budget = res_budget_new(limits, NULL, NULL);
    ResCould could = {.answer = RES_COULD_YES};
    bool observed = res_could_observe(suffix, hypothesis, &budget, &could);
    if (observed && could.grade != RES_GUESSED)
        return could;
    int lwp = search->scene.thread->lwp;
    if (observed && res_suffix_segment_at(suffix, could.position)->lwp != lwp)
        return could;
    g_autoptr(ResReach) reach = res_reach_new(&search->scene, hypothesis);
    could.exclusion = res_could_exclude(search, reach, &budget);
    could.exclusion.lwp = res_suffix_schedule(suffix) ? lwp : 0;
    /* A guessed step is no reason to doubt a proof. */
    if (could.exclusion.whole) {
        could.answer = RES_COULD_NO;
    } else if (observed &&
               res_suffix_own_steps(suffix, lwp, could.position) > could.exclusion.steps) {
        could.answer = RES_COULD_YES;
    } else if (res_could_steer(search, reach, assumes, &budget, &could)) {
        ResPosition newer = res_suffix_own_step(suffix, lwp, could.fork - 1);
        could.own_step = could.position;
        could.position += newer - (could.fork - 1);
        could.fork = newer + 1;
    } else {
        bool is_covered = could.exclusion.steps >= res_suffix_own_steps(suffix, lwp, UINT64_MAX);
        could.answer = could.exclusion.conflict || is_covered ? RES_COULD_NO : RES_COULD_UNDECIDED;
    }
    if (could.answer == RES_COULD_NO && could.fault)
        could.answer = RES_COULD_UNDECIDED;
    else if (could.answer == RES_COULD_YES)
        could.fault = RES_FAULT_NONE;
    return could;
}
