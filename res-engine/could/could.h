/* Tests a hypothesis against the core: could this instruction have run, with this condition? */
#pragma once

#include "search/condition.h"
#include "search/search.h"

typedef struct {
    uint64_t pc;
    const ResCondition *condition; /* just before it runs; or NULL */
} ResGoal;

/* Why a condition has no value. */
typedef enum { RES_FAULT_NONE, RES_FAULT_DIVISION, RES_FAULT_MEMORY } ResFault;
const char *res_fault_text(ResFault fault);
/* Fails if a part of its condition has no value in any state. */
bool res_goal_check(ResCore *core, const ResGoal *goal, GError **error);

/* That any one of the goals was met before the failure. */
typedef struct {
    const ResGoal *goals;
    size_t count;
} ResHypothesis;

typedef enum { RES_COULD_YES, RES_COULD_NO, RES_COULD_UNDECIDED } ResAnswer;

/* A stretch, up to the failure, in which the hypothesis is proven not to have held. */
typedef struct {
    uint64_t steps; /* it has at least this many */
    uint64_t since; /* the instruction that it begins with */
    bool whole;     /* that is where main, or the thread's function, begins */
    /* Where the way that came nearest contradicts the core; 0 if the code has no way to a goal. */
    uint64_t conflict;
    int lwp;           /* the one thread that it is about; 0 if the process never had another */
    bool by_condition; /* there, it is the condition that does */
} ResExclusion;

typedef struct {
    ResAnswer answer;
    ResExclusion exclusion; /* unless the history itself meets a goal */
    ResFault fault; /* the history has the goal at @position, where its condition has no value */
    /* The rest are for a yes. */
    ResPosition position;
    uint64_t pc;
    ResGrade grade;
    bool in_history;   /* it is met in the history as it stands */
    ResPosition fork;  /* otherwise, the newest step at which the other one may differ */
    uint64_t own_step; /* and @position, counted in the steps of the thread that was searched */
} ResCould;

/* @suffix has the latest history that @search has handed over, and those of any other threads; a
 * goal counts in these only where @suffix has it.  With @assumes, a yes that is not in the
 * history becomes part of it, and the caller goes on with res_search_extend. */
ResCould res_could(ResSearch *search, ResSuffix *suffix, const ResHypothesis *hypothesis,
                   bool assumes, const ResSearchLimits *limits);
