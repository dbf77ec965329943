/* Everything that res-replay holds for one gdb.  The remote protocol and the res-* commands share
 * it. */
#pragma once

#include "schedule/synthesis.h"
#include "timeline.h"

/* What gdb's packets leave out about the command that is running.  The plugin supplies it. */
typedef struct {
    int lwp;       /* the selected thread */
    GArray *lines; /* ResRange, each an entry of gdb's line table; empty unless stepping by line */
    /* The next resumption goes straight to @destination.  gdb then updates its frames, displays and
     * front ends as it does for any stop. */
    bool jumps;
    ResPosition destination;
    bool reported_death; /* the fatal signal has been reported, and nothing has moved since */
    int idle_lwp;        /* a thread without history that was asked to move; or 0 */
    bool hides_watch;    /* it stopped at a watched write, with no value to show */
} Resumption;

typedef struct {
    ResCore *core; /* NULL until one is opened, and so are the code and the search */
    ResCode *code;
    ResSynthesis *synthesis;
    ResSuffix *suffix; /* NULL until one is synthesized or loaded */
    /* While @suffix is a schedule that did not happen: the history, and where gdb was in it. */
    ResSuffix *history;
    ResPosition history_position;
    ResGrade layer; /* whose values gdb is shown */
    Timeline *timeline;
    Resumption resumption;
} Session;

void session_init(Session *session);
void session_deinit(Session *session);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Session, session_deinit)

/* Each takes over its argument. */
void session_set_core(Session *session, ResCore *core);
void session_set_suffix(Session *session, ResSuffix *suffix);
/* Sets the history aside, shows @imagined in its place, and jumps to its start. */
void session_enter_imagined(Session *session, ResSuffix *imagined);
void session_leave_imagined(Session *session);
/* To be called once the layer has changed. */
void session_show(Session *session);

ResPosition session_position(const Session *session);
/* Takes effect when the plugin next resumes gdb, which it does as soon as the command is done. */
void session_jump(Session *session, ResPosition position);
/* Gives the thread that runs at the destination, and sees that it has a pc to be resumed from. */
int session_prepare_jump(Session *session);
/* NULL if the core has no such thread. */
const ResThread *session_thread(const Session *session, int lwp);
