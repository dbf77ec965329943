/* The call behind res-schedule. */
#include "control.h"

#include "analysis/place.h"
#include "analysis/schedule/schedule.h"

static bool enter(Call *call, GError **error) {
    Session *session = call->session;
    if (session->history)
        return call_fail(error, "This is the other schedule already; res-schedule -back leaves it");
    ResSuffix *other = res_schedule_other(&call->report, session->suffix, error);
    if (!other)
        return false;
    session_enter_imagined(session, other);
    uint64_t steps = res_suffix_steps(other) - res_suffix_end(other);
    if (call->report.json)
        res_report_object(&call->report,
                          json_pack("{s:b, s:I}", "happened", false, "steps", (json_int_t)steps));
    else
        fputs("Switched to a schedule that did not happen, at the point where it leaves the "
              "history.\nEvery step and value in it is a guess. res-schedule -back returns.\n",
              call->report.out);
    return true;
}

static bool leave(Call *call, GError **error) {
    if (!call->session->history)
        return call_fail(error, "This is the history already; res-schedule -switch leaves it");
    session_leave_imagined(call->session);
    if (call->report.json)
        res_report_object(&call->report, json_pack("{s:b}", "happened", true));
    return true;
}

bool call_schedule(Call *call, GError **error) {
    const Session *session = call->session;
    if (call_flag(call, "switch"))
        return enter(call, error);
    if (call_flag(call, "back"))
        return leave(call, error);
    g_autoptr(json_t) findings = res_schedule_findings(
        &call->report, session->history ? session->history : session->suffix, error);
    if (!findings)
        return false;
    if (call_flag(call, "dot")) {
        res_report_schedule_graph(&call->report, findings);
        return true;
    }
    res_report_schedule(&call->report, findings, call_count(call, "count"));
    if (!call->report.json && !session->history &&
        json_is_object(json_object_get(findings, "projection")))
        fputs("\nres-schedule -switch steps through the schedule that did not happen.\n",
              call->report.out);
    return true;
}
