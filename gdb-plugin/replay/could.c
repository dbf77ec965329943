/* The call behind res-could. */
#include "control.h"

#include "analysis/hypothesis.h"

/* Unless the user gives another limit. */
static const double SECONDS = 0.9;

/* How far the history goes on past what is assumed. */
enum { FURTHER_STEPS = 300 };

static bool may_go_on(void *report, uint64_t steps) {
    return !res_report_interrupted(report);
}

static void assume(Call *call, const ResCould *could, ResSearchLimits limits) {
    Session *session = call->session;
    if (!could->in_history) {
        limits.steps = FURTHER_STEPS;
        session_set_suffix(session, res_synthesis_extend(session->synthesis, &limits));
    }
    session_jump(session, MIN(could->position, res_suffix_steps(session->suffix)));
}

bool call_could(Call *call, GError **error) {
    Session *session = call->session;
    const json_t *places = json_object_get(call->arguments, "goals");
    g_autoptr(GPtrArray) conditions =
        g_ptr_array_new_with_free_func((GDestroyNotify)res_condition_free);
    g_autofree ResGoal *goals = g_new0(ResGoal, json_array_size(places));
    for (size_t i = 0; i < json_array_size(places); i++) {
        const json_t *place = json_array_get(places, i);
        const char *listing = json_string_value(json_object_get(place, "condition"));
        goals[i].pc = call_range(json_object_get(place, "range")).start;
        if (!listing)
            continue;
        if (!(goals[i].condition = res_condition_parse(listing, error)))
            return false;
        g_ptr_array_add(conditions, (gpointer)goals[i].condition);
        if (!res_goal_check(session->core, &goals[i], error))
            return false;
    }
    double seconds = json_number_value(json_object_get(call->arguments, "timeout"));
    const ResSearchLimits limits = {.seconds = seconds > 0 ? seconds : SECONDS,
                                    .progress = may_go_on,
                                    .context = &call->report};
    bool assumes = call_flag(call, "assume");
    ResCould could = res_could(
        res_synthesis_search(session->synthesis, res_core_thread(session->core, 0)->lwp),
        session->suffix, &(ResHypothesis){goals, json_array_size(places)}, assumes, &limits);
    assumes &= could.answer == RES_COULD_YES;
    if (assumes)
        assume(call, &could, limits);
    res_report_could(&call->report, session->core, &could, assumes);
    return true;
}
