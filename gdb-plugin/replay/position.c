/* The calls that go with moving through the history: before a resumption, and after a stop. */
#include "control.h"

#include "analysis/place.h"
#include "analysis/style.h"

bool call_values(Call *call, GError **error) {
    Session *session = call->session;
    const char *name = call_text(call, "grade");
    for (ResGrade grade = 0; grade < RES_GRADE_COUNT; grade++)
        if (g_strcmp0(name, res_grade_name(grade)) == 0)
            session->layer = grade;
    if (session->suffix)
        session_show(session);
    return true;
}

bool call_resume(Call *call, GError **error) {
    Resumption *resumption = &call->session->resumption;
    resumption->lwp = (int)call_count(call, "lwp");
    resumption->reported_death = false;
    resumption->idle_lwp = 0;
    resumption->hides_watch = false;
    const json_t *lines = json_object_get(call->arguments, "lines");
    g_array_set_size(resumption->lines, (unsigned)json_array_size(lines));
    for (size_t i = 0; i < json_array_size(lines); i++)
        g_array_index(resumption->lines, ResRange, i) = call_range(json_array_get(lines, i));
    return true;
}

static void print_position(const ResReport *report, const Session *session) {
    Moment moment = view_moment(timeline_view(session->timeline));
    const ResSegment *segment = res_suffix_segment_at(session->suffix, moment.position);
    if (!segment) {
        fputs("[at the core]\n", report->out);
        return;
    }
    g_autoptr(GString) line = g_string_new(NULL);
    int lwp = timeline_stopped_lwp(session->timeline);
    /* A thread that has just taken a step is where its next one begins, or else as in the core. */
    ResPosition own = res_suffix_step_from(session->suffix, lwp, moment.position);
    segment = res_suffix_segment_at(session->suffix,
                                    own ? own : res_suffix_step_before(session->suffix, lwp, 0));
    g_string_printf(line, "[%s step%s back, ", res_count_text(moment.position).text,
                    res_plural(moment.position));
    if (segment->grade == RES_GUESSED)
        res_style_append(report, line, RES_STYLE_HIGHLIGHT, "GUESSED: other paths fit as well");
    else
        g_string_append(line, res_grade_name(segment->grade));
    if (res_suffix_thread_count(session->suffix) > 1)
        g_string_append_printf(line, "; LWP %d", lwp);
    if (moment.entry)
        g_string_append(line, "; inside a summary");
    else if (own && segment->summary != RES_SUMMARY_NONE)
        g_string_append_printf(line, "; next is a summary of %s",
                               res_summary_text(segment->summary));
    if (session->layer == RES_GUESSED)
        g_string_append(line, "; guessed values are shown");
    res_style_print(report, g_string_append_c(line, ']'));
}

static void print_imagined_position(const ResReport *report, const Session *session) {
    ResPosition start = res_suffix_steps(session->suffix), end = res_suffix_end(session->suffix),
                here = session_position(session);
    g_autoptr(GString) line = g_string_new("[");
    res_style_append(report, line, RES_STYLE_HIGHLIGHT, "THIS DID NOT HAPPEN");
    g_string_append_printf(line, ": other schedule, after step %s of %s; LWP %d]",
                           res_count_text(start - here).text, res_count_text(start - end).text,
                           timeline_stopped_lwp(session->timeline));
    res_style_print(report, line);
    if (session->resumption.idle_lwp)
        fprintf(report->out, "LWP %d takes no step in it.\n", session->resumption.idle_lwp);
    else if (here == end)
        fputs("It was run no further. res-schedule -back returns to the history.\n", report->out);
}

bool call_where(Call *call, GError **error) {
    const Session *session = call->session;
    FILE *out = call->report.out;
    if (session->history) {
        print_imagined_position(&call->report, session);
        return true;
    }
    print_position(&call->report, session);
    Moment moment = view_moment(timeline_view(session->timeline));
    ResStop stop = res_suffix_stop(session->suffix);
    if (session->resumption.hides_watch)
        fputs("A watched value is written here, and is not known. "
              "`set res values guessed` shows guesses.\n",
              out);
    if (session->resumption.idle_lwp)
        fprintf(out, "LWP %d has no history; thread 1 has.\n", session->resumption.idle_lwp);
    else if (moment.position == res_suffix_steps(session->suffix) && !moment.entry)
        fprintf(out, "No earlier steps: %s.%s\n", res_stop_explanation(stop),
                res_stop_is_final(stop) ? "" : " Run res-synth again to go further back.");
    else if (moment.position && !moment.entry &&
             !res_suffix_step_before(session->suffix, timeline_stopped_lwp(session->timeline),
                                     moment.position))
        fputs("This thread has no earlier steps; others have.\n", out);
    return true;
}
