/* The call behind res-screen. */
#include "control.h"

#include "schedule/synthesis.h"
#include "screen/screen.h"

static bool may_go_on(void *report, uint64_t steps) {
    return !res_report_interrupted(report);
}

bool call_screen(Call *call, GError **error) {
    ResSearchLimits limits = {.seconds =
                                  json_number_value(json_object_get(call->arguments, "timeout")),
                              .progress = may_go_on,
                              .context = &call->report};
    res_synthesis_choose_start(&limits, NULL, NULL, NULL);
    g_auto(ResScreening) screening = res_screen(call->session->code, &limits);
    res_report_screening(&call->report, call->session->core, &screening);
    json_object_set_new(call->result, "verdict", json_string(res_verdict_name(screening.verdict)));
    return true;
}
