/* The calls that only report.  The reports themselves are the engine's. */
#include "control.h"

#include "analysis/place.h"
#include "analysis/positions.h"

#include <inttypes.h>

static uint64_t rows_wanted(const Call *call) {
    return call_count(call, "count") ? call_count(call, "count") : RES_SCREENFUL;
}

bool call_suffix(Call *call, GError **error) {
    ResSuffix *suffix = call->session->suffix;
    if (!res_suffix_steps(suffix))
        return call_fail(error, "The history is empty: %s",
                         res_stop_explanation(res_suffix_stop(suffix)));
    ResPosition here = session_position(call->session), focus = here;
    if (!call_position(call, "from", &focus, error))
        return false;
    bool looks_ahead = !call_text(call, "from");
    uint64_t rows = rows_wanted(call);
    if (call_flag(call, "instructions")) {
        focus -= looks_ahead ? MIN(focus, rows / 2) : 0;
        const ResWindow window = {MAX(focus, 1), rows, here};
        res_report_earlier(&call->report, suffix,
                           res_report_steps(&call->report, suffix, window, RES_OLDEST_FIRST),
                           "res-suffix -instructions -from");
    } else {
        const ResTreeWindow window = {
            focus,          rows,         looks_ahead,       here, call->session->layer,
            call_lwp(call), !looks_ahead, "res-suffix -from"};
        res_report_tree(&call->report, suffix, window);
    }
    return true;
}

bool call_rwset(Call *call, GError **error) {
    ResSuffix *suffix = call->session->suffix;
    ResRwsetQuery query = {
        .rows = call->report.json && !call_count(call, "count") ? UINT64_MAX : rows_wanted(call),
        .with_temporaries = call_flag(call, "all"),
        .values = call->session->layer};
    if (!res_stretch_find(suffix, call_text(call, "from"), call_text(call, "to"),
                          call_text(call, "inside"), &query.stretch, error))
        return false;
    uint64_t more = res_report_rwset(&call->report, suffix, query);
    if (more && !call->report.json)
        fprintf(call->report.out, "%s more row%s: add -count %" PRIu64 "\n",
                res_count_text(more).text, res_plural(more), query.rows + more);
    return !res_report_interrupted(&call->report) || call_fail(error, "Interrupted");
}

bool call_alternatives(Call *call, GError **error) {
    ResWindow window = {.rows = rows_wanted(call)};
    if (!call_position(call, "from", &window.newest, error))
        return false;
    ResPosition next = res_report_alternatives(&call->report, call->session->suffix, window);
    if (next && !call->report.json)
        fprintf(call->report.out, "More: res-suffix -alternatives -from %" PRIu64 "\n", next);
    return true;
}
