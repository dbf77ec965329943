#include "session.h"

#include "x86/x86.h"

void session_init(Session *session) {
    *session = (Session){.layer = RES_LIKELY,
                         .timeline = timeline_new(),
                         .resumption.lines = g_array_new(FALSE, FALSE, sizeof(ResRange))};
}

void session_deinit(Session *session) {
    g_array_unref(session->resumption.lines);
    timeline_free(session->timeline);
    g_clear_pointer(&session->synthesis, res_synthesis_free);
    g_clear_pointer(&session->suffix, res_suffix_free);
    g_clear_pointer(&session->history, res_suffix_free);
    g_clear_pointer(&session->code, res_code_free);
    g_clear_pointer(&session->core, res_core_free);
}

void session_set_core(Session *session, ResCore *core) {
    session->core = core;
    session->code = res_code_new(core, res_x86_lift);
    session->synthesis = res_synthesis_new(session->code);
}

void session_set_suffix(Session *session, ResSuffix *suffix) {
    timeline_show(session->timeline, suffix, session->layer);
    g_clear_pointer(&session->suffix, res_suffix_free);
    session->suffix = suffix;
}

/* An imagined suffix has only guessed values, and whoever switches to it has asked for them. */
void session_show(Session *session) {
    timeline_show(session->timeline, session->suffix,
                  session->history ? RES_GUESSED : session->layer);
}

/* The two have no position in common but the core, where every thread has a pc to jump from. */
static void jump_from_core(Session *session, ResPosition position) {
    session_show(session);
    view_seek(timeline_view(session->timeline), (Moment){0});
    session_jump(session, position);
}

void session_enter_imagined(Session *session, ResSuffix *imagined) {
    session->history = session->suffix;
    session->history_position = session_position(session);
    session->suffix = imagined;
    jump_from_core(session, res_suffix_steps(imagined));
}

void session_leave_imagined(Session *session) {
    ResSuffix *imagined = session->suffix;
    session->suffix = g_steal_pointer(&session->history);
    jump_from_core(session, session->history_position);
    res_suffix_free(imagined);
}

ResPosition session_position(const Session *session) {
    return view_moment(timeline_view(session->timeline)).position;
}

void session_jump(Session *session, ResPosition position) {
    session->resumption.jumps = true;
    session->resumption.destination = position;
}

int session_prepare_jump(Session *session) {
    const ResSegment *segment =
        res_suffix_segment_at(session->suffix, session->resumption.destination);
    int lwp = segment ? segment->lwp : res_core_thread(session->core, 0)->lwp;
    ResPosition here = session_position(session);
    if (here && !res_suffix_step_before(session->suffix, lwp, here - 1))
        view_seek(timeline_view(session->timeline), (Moment){0});
    return lwp;
}

const ResThread *session_thread(const Session *session, int lwp) {
    for (size_t i = 0; i < res_core_thread_count(session->core); i++)
        if (res_core_thread(session->core, i)->lwp == lwp)
            return res_core_thread(session->core, i);
    return NULL;
}
