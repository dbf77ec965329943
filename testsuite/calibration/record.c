/* Single-steps a program up to its crash or a stop, and keeps its core and the steps that led
 * there.
 *
 * Writes "core" and "steps" in the current folder.  recording.py drives it and reads the steps. */
#include "testsuite/calibration/dump.h"
#include "testsuite/calibration/glitch.h"

#include <err.h>
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* The exit status if the program ends by itself. */
enum { EXIT_ENDED = 2 };

/* The registers are those just before the instruction, in gdb's order. */
typedef struct {
    uint64_t lwp, pc, general[16];
} Step;

static Step next_step(const Tracee *tracee) {
    const struct user_regs_struct *r = &tracee->regs;
    return (Step){tracee->pid,
                  r->rip,
                  {r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8, r->r9,
                   r->r10, r->r11, r->r12, r->r13, r->r14, r->r15}};
}

/* A program that is still running after @limit steps is taken to get a SIGQUIT from outside. */
static siginfo_t record(Tracee *tracee, uint64_t limit, const char *path) {
    FILE *file = fopen(path, "w");
    if (!file)
        err(1, "%s", path);
    siginfo_t signal = {.si_signo = SIGQUIT, .si_code = SI_USER};
    signal.si_pid = getpid();
    for (uint64_t steps = 0;
         !tracee->ended && !tracee_is_crashing(tracee, &signal) && steps < limit;) {
        Step step = next_step(tracee);
        if (!tracee_step(tracee))
            continue;
        if (fwrite(&step, sizeof step, 1, file) != 1)
            err(1, "%s", path);
        steps++;
    }
    if (fclose(file))
        err(1, "%s", path);
    return signal;
}

/* Flips @bit at the first chance within @limit steps, and runs on: through as many more, or through
 * the handler of a signal that comes within them.  False if no such chance or signal comes. */
static bool crash_by_glitch(Tracee *tracee, bool in_memory, unsigned bit, uint64_t limit) {
    bool done = false;
    for (uint64_t steps = 0; !done && !tracee->ended && !tracee->signal; steps++) {
        if (steps == limit)
            return false;
        struct user_regs_struct before = tracee->regs;
        done = in_memory && glitch_memory(tracee, bit);
        if (tracee_step(tracee) && !in_memory)
            done = glitch_result(tracee, &before, bit);
    }
    for (uint64_t steps = 0; steps < limit && !tracee->ended && !tracee->signal; steps++)
        tracee_step(tracee);
    if (!tracee->signal)
        return false;
    tracee_run_to_crash(tracee);
    return true;
}

int main(int argc, char **argv) {
    gint64 from = G_MININT64, syscalls = 0, limit = G_MAXINT64, bit = -1, within = 0;
    gboolean count = FALSE, at_crash = FALSE, in_memory = FALSE;
    const GOptionEntry options[] = {
        {"from", 0, 0, G_OPTION_ARG_INT64, &from, "Begin N bytes past the entry point", "N"},
        {"skip-syscalls", 0, 0, G_OPTION_ARG_INT64, &syscalls, "Begin after N system calls", "N"},
        {"stop-after", 0, 0, G_OPTION_ARG_INT64, &limit, "Stop after N steps", "N"},
        {"at-crash", 0, 0, G_OPTION_ARG_NONE, &at_crash, "Keep only the crash's core", NULL},
        {"flip", 0, 0, G_OPTION_ARG_INT64, &bit, "At the stop, flip bit N of a result", "N"},
        {"in-memory", 0, 0, G_OPTION_ARG_NONE, &in_memory, "Flip it in memory instead", NULL},
        {"within", 0, 0, G_OPTION_ARG_INT64, &within, "It must then fail within N steps", "N"},
        {"count-syscalls", 0, 0, G_OPTION_ARG_NONE, &count, "Only count the system calls", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new("PROGRAM [ARGUMENT...]");
    g_option_context_add_main_entries(context, options, NULL);
    g_option_context_set_strict_posix(context, TRUE);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error))
        errx(1, "%s", error->message);
    if (argc < 2)
        errx(1, "no program was given; see --help");

    Tracee tracee = tracee_start(argv + 1);
    if (count) {
        printf("%" PRIu64 "\n", tracee_skip_syscalls(&tracee, UINT64_MAX));
        return 0;
    }
    if (from != G_MININT64)
        tracee_run_to(&tracee, from);
    tracee_skip_syscalls(&tracee, syscalls);
    if (at_crash)
        tracee_run_to_crash(&tracee);
    siginfo_t signal = record(&tracee, limit, "steps");
    if (bit >= 0 && !tracee.ended &&
        !(crash_by_glitch(&tracee, in_memory, bit % 64, within) &&
          tracee_is_crashing(&tracee, &signal)))
        errx(EXIT_ENDED, "%s did not crash", argv[1]);
    if (tracee.ended)
        errx(EXIT_ENDED, "%s ended without a core", argv[1]);
    dump_core(&tracee, &signal, "core");
    tracee_kill(&tracee);
    return 0;
}
