/* The packets that resume the target, and the stop replies that answer them. */
#include "requests.h"

#include "suffix/schedule.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

/* The protocol numbers signals in its own way. */
enum { GDB_SIGNAL_NONE = 0, GDB_SIGNAL_INT = 2, GDB_SIGNAL_TRAP = 5 };

static int gdb_signal(int signal) {
    enum { FIRST_REALTIME = 32, LAST_REALTIME = 64, GDB_32 = 77, GDB_33 = 45, GDB_64 = 78 };
    static const uint8_t numbers[FIRST_REALTIME] = {
        [SIGHUP] = 1,   [SIGINT] = 2,    [SIGQUIT] = 3,  [SIGILL] = 4,   [SIGTRAP] = 5,
        [SIGABRT] = 6,  [SIGFPE] = 8,    [SIGKILL] = 9,  [SIGBUS] = 10,  [SIGSEGV] = 11,
        [SIGSYS] = 12,  [SIGPIPE] = 13,  [SIGALRM] = 14, [SIGTERM] = 15, [SIGURG] = 16,
        [SIGSTOP] = 17, [SIGTSTP] = 18,  [SIGCONT] = 19, [SIGCHLD] = 20, [SIGTTIN] = 21,
        [SIGTTOU] = 22, [SIGIO] = 23,    [SIGXCPU] = 24, [SIGXFSZ] = 25, [SIGVTALRM] = 26,
        [SIGPROF] = 27, [SIGWINCH] = 28, [SIGUSR1] = 30, [SIGUSR2] = 31, [SIGPWR] = 32};
    if (signal < 0 || signal > LAST_REALTIME)
        return GDB_SIGNAL_NONE;
    if (signal < FIRST_REALTIME)
        return numbers[signal];
    if (signal == FIRST_REALTIME || signal == LAST_REALTIME)
        return signal == FIRST_REALTIME ? GDB_32 : GDB_64;
    return GDB_33 + signal - (FIRST_REALTIME + 1);
}

/* None for SIGTRAP, which gdb would take for the end of a step, and step again; nor in a schedule
 * that avoids the failure. */
static int fatal_signal(const Session *session) {
    int signal = gdb_signal(res_core_process(session->core)->signal);
    return signal == GDB_SIGNAL_TRAP || session->history ? GDB_SIGNAL_NONE : signal;
}

static void reply_stop(Remote *remote, int lwp, int signal, const char *reason, GString *reply) {
    remote->general_lwp = lwp;
    g_string_append_printf(reply, "T%02x%sthread:", signal, reason);
    reply_append_thread(remote, lwp, reply);
    g_string_append_c(reply, ';');
    reply_append_frame_registers(remote, reply);
}

void request_stop_reason(Remote *remote, const char *arguments, GString *reply) {
    Session *session = remote->session;
    reply_stop(remote, timeline_lwp(session->timeline), fatal_signal(session), "", reply);
}

/* gdb resumes a thread @alone to step it over a breakpoint.  Told then that the history is over, it
 * hangs at the next resumption; so it gets a stop without a reason. */
static void reply_exhausted(Remote *remote, int lwp, bool backward, bool alone, GString *reply) {
    if (alone)
        reply_stop(remote, lwp, GDB_SIGNAL_NONE, "", reply);
    else
        reply_stop(remote, lwp, GDB_SIGNAL_TRAP, backward ? "replaylog:begin;" : "replaylog:end;",
                   reply);
}

/* The signal comes once for each command: where `handle` says nostop, gdb would resume for ever. */
static void reply_death(Remote *remote, int lwp, bool alone, GString *reply) {
    Session *session = remote->session;
    if (fatal_signal(session) && !session->resumption.reported_death)
        reply_stop(remote, lwp, fatal_signal(session), "", reply);
    else
        reply_exhausted(remote, lwp, false, alone, reply);
    session->resumption.reported_death = true;
}

static bool is_readable(View *view, ResRange range) {
    size_t size = range.end - range.start;
    g_autofree uint8_t *bytes = g_malloc(size);
    return view_read(view, range.start, size, bytes) == size;
}

/* gdb takes two unreadable values to be the same, and would go on past such a write.  Most writes
 * that race are such, since their order is a guess. */
static bool gdb_would_miss(const Session *session, ResWatch watch, bool backward) {
    View *view = timeline_view(session->timeline);
    Moment here = view_moment(view);
    const ResEvent *write = res_suffix_contested_write(session->suffix, here.position + !backward);
    if (watch.kinds != RES_WATCH_WRITE || !write ||
        !res_range_overlaps(write->range, watch.range) || is_readable(view, watch.range))
        return false;
    view_seek(view, (Moment){write->position - backward, 0});
    bool misses = !is_readable(view, watch.range);
    view_seek(view, here);
    return misses;
}

static void reply_watch(Remote *remote, int lwp, ResWatch watch, bool backward, GString *reply) {
    remote->session->resumption.hides_watch = gdb_would_miss(remote->session, watch, backward);
    if (remote->session->resumption.hides_watch) {
        reply_stop(remote, lwp, GDB_SIGNAL_NONE, "", reply);
        return;
    }
    const char *name = watch.kinds == RES_WATCH_WRITE  ? "watch"
                       : watch.kinds == RES_WATCH_READ ? "rwatch"
                                                       : "awatch";
    g_autofree char *reason = g_strdup_printf("%s:%" PRIx64 ";", name, watch.range.start);
    reply_stop(remote, lwp, GDB_SIGNAL_TRAP, reason, reply);
}

static bool is_interrupted(void *packets) {
    return packets_interrupted(packets);
}

/* The signal is part of a summary that ends in the core.  Told of a plain step, gdb would not say
 * why `next` has ended in another frame. */
static bool has_stepped_to_death(const Session *session) {
    const ResSegment *last = res_suffix_segment_at(session->suffix, 1);
    return session_position(session) == 0 && fatal_signal(session) &&
           (last->summary == RES_SUMMARY_DEATH || last->summary == RES_SUMMARY_SIGNAL);
}

/* @lwp is the thread that steps, or that is resumed @alone; else 0. */
static void resume(Remote *remote, Motion motion, int lwp, bool alone, GString *reply) {
    Timeline *timeline = remote->session->timeline;
    Resumption *resumption = &remote->session->resumption;
    if (resumption->jumps) {
        resumption->jumps = false;
        view_seek(timeline_view(timeline), (Moment){resumption->destination, 0});
        /* gdb would announce a trap in any other thread than the one that it steps. */
        int signal = !lwp || lwp == timeline_lwp(timeline) ? GDB_SIGNAL_TRAP : GDB_SIGNAL_NONE;
        reply_stop(remote, timeline_lwp(timeline), signal, "", reply);
        return;
    }
    if (lwp != timeline_lwp(timeline) && session_thread(remote->session, lwp) &&
        !res_suffix_step_before(remote->session->suffix, lwp, 0)) {
        resumption->idle_lwp = lwp;
        reply_exhausted(remote, lwp, motion.backward, alone, reply);
        return;
    }

    if (motion.stepping && !session_thread(remote->session, lwp))
        lwp = timeline_stopped_lwp(timeline);
    motion.lwp = lwp;
    motion.alone = alone;
    motion.interrupted = is_interrupted;
    motion.context = remote->packets;
    ResWatch watch;
    MoveEnd end = timeline_move(timeline, &motion, &watch);
    lwp = timeline_stopped_lwp(timeline);
    resumption->reported_death &= end == MOVE_EXHAUSTED;
    if (end == MOVE_STEPPED && has_stepped_to_death(remote->session))
        end = MOVE_EXHAUSTED;
    switch (end) {
    case MOVE_STEPPED: reply_stop(remote, lwp, GDB_SIGNAL_TRAP, "", reply); break;
    case MOVE_BREAKPOINT: reply_stop(remote, lwp, GDB_SIGNAL_TRAP, "swbreak:;", reply); break;
    case MOVE_WATCH: reply_watch(remote, lwp, watch, motion.backward, reply); break;
    case MOVE_INTERRUPTED: reply_stop(remote, lwp, GDB_SIGNAL_INT, "", reply); break;
    case MOVE_EXHAUSTED:
        if (motion.backward)
            reply_exhausted(remote, lwp, true, alone, reply);
        else
            reply_death(remote, lwp, alone, reply);
    }
}

/* "ACTION[:THREAD];...".  gdb puts the action of the current thread first.  A signal that it would
 * deliver is ignored: the history is what it is. */
void request_resume(Remote *remote, const char *arguments, GString *reply) {
    char action = g_ascii_tolower(*arguments);
    if (!action || !strchr("csr", action)) {
        g_string_append(reply, REPLY_ERROR);
        return;
    }
    Motion motion = {.stepping = action != 'c'};
    if (action == 'r') {
        const char *range = arguments + 1;
        motion.within.start = packet_take_number(&range);
        motion.within.end = packet_take_number(&range);
    }
    const char *thread = arguments + strcspn(arguments, ":;");
    int lwp = *thread++ == ':' ? request_take_thread(&thread) : 0;
    bool alone = lwp && !strchr(arguments, ';');
    resume(remote, motion, motion.stepping || alone ? lwp : 0, alone, reply);
}

/* The protocol has no range stepping in reverse.  Stepping by line, gdb would go on from any pc
 * inside an entry of its line table, but may stop at the first; so the rest can be crossed at once.
 */
static ResRange rest_of_line(const Session *session) {
    if (session->resumption.lwp != timeline_lwp(session->timeline))
        return (ResRange){0};
    const GArray *lines = session->resumption.lines;
    uint64_t pc = view_registers(timeline_view(session->timeline))->pc;
    for (unsigned i = 0; i < lines->len; i++) {
        ResRange line = g_array_index(lines, ResRange, i);
        if (res_range_contains(line, pc))
            return (ResRange){line.start + 1, line.end};
    }
    return (ResRange){0};
}

void request_step_back(Remote *remote, const char *arguments, GString *reply) {
    Motion motion = {.backward = true, .stepping = true};
    /* A thread that goes alone may be stepping over a breakpoint, which is lifted meanwhile. */
    if (!remote->resumed_lwp)
        motion.within = rest_of_line(remote->session);
    /* The packet names no thread. */
    int selected = remote->session->resumption.lwp;
    resume(remote, motion, remote->resumed_lwp ? remote->resumed_lwp : selected,
           remote->resumed_lwp, reply);
}

void request_continue_back(Remote *remote, const char *arguments, GString *reply) {
    resume(remote, (Motion){.backward = true}, remote->resumed_lwp, remote->resumed_lwp, reply);
}
