/* The calls behind res-could. */
#include "control.h"

#include "analysis/hypothesis.h"
#include "could/preempt.h"

/* Unless the user gives another limit. */
static const double SECONDS = 0.9;

/* How far the history goes on past what is assumed. */
enum { FURTHER_STEPS = 300 };

static bool may_go_on(void *report, uint64_t steps) {
    return !res_report_interrupted(report);
}

static void assume(Call *call, ResCould *could, ResSearchLimits limits) {
    Session *session = call->session;
    if (!could->in_history) {
        limits.steps = FURTHER_STEPS;
        session_set_suffix(session, res_synthesis_extend(session->synthesis, &limits));
        could->position = res_suffix_own_step(session->suffix, call_lwp(call), could->own_step);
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
    ResSearch *search = res_synthesis_search(session->synthesis, call_lwp(call));
    if (!search)
        return call_fail(error, "LWP %d has no history; select another thread", call_lwp(call));
    ResCould could = res_could(search, session->suffix,
                               &(ResHypothesis){goals, json_array_size(places)}, assumes, &limits);
    assumes &= could.answer == RES_COULD_YES;
    if (assumes)
        assume(call, &could, limits);
    res_report_could(&call->report, session->core, &could, assumes);
    return true;
}

static ResRanges places_of(const Call *call, const char *name) {
    const json_t *list = json_object_get(call->arguments, name);
    ResRanges places = {0};
    for (size_t i = 0; i < json_array_size(list); i++)
        res_ranges_add(&places, call_range(json_array_get(list, i)));
    return places;
}

bool call_preempted(Call *call, GError **error) {
    Session *session = call->session;
    g_auto(ResRanges) from = places_of(call, "start");
    g_auto(ResRanges) to = places_of(call, "end");
    const ResPreemptionQuery query = {call_lwp(call), &from, &to, call_flag(call, "line")};
    bool assumes = call_flag(call, "assume");
    ResIntrusion intrusion;
    if (!res_could_preempt(res_synthesis_passes(session->synthesis), session->suffix, &query,
                           assumes, &intrusion, error))
        return false;
    if (assumes && intrusion.kind == RES_INTRUSION_POSSIBLE)
        session_set_suffix(
            session, res_synthesis_extend(session->synthesis, &(ResSearchLimits){.steps = 1}));
    if (assumes && intrusion.kind <= RES_INTRUSION_POSSIBLE && intrusion.lwp)
        session_jump(session, MIN(intrusion.position, res_suffix_steps(session->suffix)));
    res_report_preemption(&call->report, session->core, query.lwp, &intrusion, assumes);
    return true;
}
