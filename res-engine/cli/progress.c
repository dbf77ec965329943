#include "cli/progress.h"

#include "analysis/place.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* Often enough to look alive, and a quick run shows no progress at all. */
static const double PERIOD_SECONDS = 0.2;

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal G_GNUC_UNUSED) {
    interrupted = true;
}

static double elapsed(const CliProgress *progress) {
    return (double)(g_get_monotonic_time() - progress->started) / G_USEC_PER_SEC;
}

CliProgress cli_progress_start(const char *counted, const char *on_interrupt) {
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};
    if (!interrupted)
        sigaction(SIGINT, &action, NULL);
    return (CliProgress){.counted = counted,
                         .on_interrupt = on_interrupt,
                         .started = g_get_monotonic_time(),
                         .on_terminal = isatty(STDERR_FILENO)};
}

bool cli_progress_show(void *context, uint64_t count) {
    CliProgress *progress = context;
    double seconds = elapsed(progress);
    if (progress->on_terminal && seconds >= progress->shown_at + PERIOD_SECONDS) {
        fprintf(stderr, "\r%s %s after %.1f s; Ctrl-C %s\033[K", res_count_text(count).text,
                progress->counted, seconds, progress->on_interrupt);
        progress->shown_at = seconds;
    }
    return !interrupted;
}

double cli_progress_end(const CliProgress *progress) {
    if (progress->shown_at > 0)
        fputs("\r\033[K", stderr);
    return elapsed(progress);
}
