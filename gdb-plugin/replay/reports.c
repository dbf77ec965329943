/* The calls that only report.  The reports themselves are the engine's. */
#include "control.h"

#include "analysis/place.h"

#include <inttypes.h>

/* A screenful. */
enum { DEFAULT_ROWS = 20 };

bool call_suffix(Call *call, GError **error) {
    ResSuffix *suffix = call->session->suffix;
    if (!res_suffix_steps(suffix))
        return call_fail(error, "The history is empty: %s",
                         res_stop_explanation(res_suffix_stop(suffix)));
    bool by_step = call_flag(call, "instructions");
    uint64_t rows = call_count(call, "count");
    ResWindow window = {.newest = call_count(call, "from"),
                        .rows = rows ? rows : DEFAULT_ROWS,
                        .marked = session_position(call->session)};
    if (!call_check_position(call, window.newest, error))
        return false;
    if (!window.newest && by_step)
        window.newest = window.marked - MIN(window.marked, window.rows / 2);
    else if (!window.newest)
        window.newest = res_lines_after(&call->report, suffix, window.marked, window.rows / 2);
    window.newest = MAX(window.newest, 1);

    ResPosition oldest = by_step ? res_report_steps(&call->report, suffix, window, RES_OLDEST_FIRST)
                                 : res_report_lines(&call->report, suffix, window);
    uint64_t earlier = res_suffix_steps(suffix) - oldest;
    if (earlier && !call->report.json)
        fprintf(call->report.out, "%s earlier step%s: res-suffix %s-from %" PRIu64 "\n",
                res_count_text(earlier).text, res_plural(earlier), by_step ? "-instructions " : "",
                oldest + 1);
    return true;
}

bool call_alternatives(Call *call, GError **error) {
    uint64_t rows = call_count(call, "count");
    const ResWindow window = {.newest = call_count(call, "from"),
                              .rows = rows ? rows : DEFAULT_ROWS};
    if (!call_check_position(call, window.newest, error))
        return false;
    ResPosition next = res_report_alternatives(&call->report, call->session->suffix, window);
    if (next && !call->report.json)
        fprintf(call->report.out, "More: res-suffix -alternatives -from %" PRIu64 "\n", next);
    return true;
}
