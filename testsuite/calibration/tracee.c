#include "testsuite/calibration/tracee.h"

#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <glib.h>
#include <sched.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SYSCALL_OPCODE = 0x050f, BREAKPOINT_OPCODE = 0xcc, SYSCALL_STOP = SIGTRAP | 0x80 };

static void request(const Tracee *tracee, int what, uintptr_t address, uintptr_t data) {
    if (ptrace(what, tracee->pid, address, data))
        err(1, "ptrace request %d", what);
}

uint64_t tracee_peek(const Tracee *tracee, uint64_t address) {
    return ptrace(PTRACE_PEEKTEXT, tracee->pid, address, NULL);
}

void tracee_poke(const Tracee *tracee, uint64_t address, uint64_t word) {
    request(tracee, PTRACE_POKETEXT, address, word);
}

void tracee_write_registers(const Tracee *tracee) {
    request(tracee, PTRACE_SETREGS, 0, (uintptr_t)&tracee->regs);
}

/* True if it stopped for the recorder, and not for a signal or its end. */
static bool await(Tracee *tracee) {
    int status;
    if (waitpid(tracee->pid, &status, 0) < 0)
        err(1, "waitpid");
    tracee->ended = !WIFSTOPPED(status);
    if (tracee->ended)
        return false;
    if (status >> 16 == PTRACE_EVENT_CLONE)
        errx(1, "the program started a thread, and only one can be recorded");
    request(tracee, PTRACE_GETREGS, 0, (uintptr_t)&tracee->regs);
    int stop = WSTOPSIG(status);
    tracee->signal = stop == SIGTRAP || stop == SYSCALL_STOP ? 0 : stop;
    return !tracee->signal;
}

static bool resume(Tracee *tracee, int how) {
    request(tracee, how, 0, tracee->signal);
    return await(tracee);
}

/* Stepping is several times faster when both sides share a CPU. */
static void stay_on_this_cpu(void) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

Tracee tracee_start(char **argv) {
    stay_on_this_cpu();
    Tracee tracee = {.pid = fork()};
    if (tracee.pid < 0)
        err(1, "fork");
    if (!tracee.pid) {
        /* Where a sandbox forbids this, runs are only less alike. */
        personality(ADDR_NO_RANDOMIZE);
        dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL))
            err(1, "ptrace");
        execv(argv[0], argv);
        err(1, "%s", argv[0]);
    }
    if (!await(&tracee))
        errx(1, "%s did not start", argv[0]);
    request(&tracee, PTRACE_SETOPTIONS, 0,
            PTRACE_O_TRACECLONE | PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL);
    return tracee;
}

void tracee_kill(Tracee *tracee) {
    kill(tracee->pid, SIGKILL);
    await(tracee);
}

char *tracee_read_proc(const Tracee *tracee, const char *name, size_t *size) {
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", tracee->pid, name);
    g_autoptr(GError) error = NULL;
    char *text;
    if (!g_file_get_contents(path, &text, size, &error))
        errx(1, "%s", error->message);
    return text;
}

static uint64_t entry_point(const Tracee *tracee) {
    g_autofree Elf64_auxv_t *auxv = (Elf64_auxv_t *)tracee_read_proc(tracee, "auxv", NULL);
    const Elf64_auxv_t *entry = auxv;
    while (entry->a_type != AT_ENTRY && entry->a_type != AT_NULL)
        entry++;
    return entry->a_un.a_val;
}

void tracee_run_to(Tracee *tracee, int64_t offset) {
    uint64_t address = entry_point(tracee) + offset, code = tracee_peek(tracee, address);
    tracee_poke(tracee, address, (code & ~UINT64_C(0xff)) | BREAKPOINT_OPCODE);
    while (!resume(tracee, PTRACE_CONT))
        if (tracee->ended)
            return;
    tracee_poke(tracee, address, code);
    tracee->regs.rip = address;
    tracee_write_registers(tracee);
}

void tracee_run_to_crash(Tracee *tracee) {
    siginfo_t info;
    while (!tracee->ended && !tracee_is_crashing(tracee, &info))
        resume(tracee, PTRACE_CONT);
}

/* Single-stepping a system call would leave the trap flag in r11. */
static bool finish_syscall(Tracee *tracee) {
    bool entered = resume(tracee, PTRACE_SYSCALL);
    return entered && resume(tracee, PTRACE_SYSCALL);
}

uint64_t tracee_skip_syscalls(Tracee *tracee, uint64_t count) {
    uint64_t done = 0;
    while (done < count && !tracee->ended)
        done += finish_syscall(tracee);
    return done;
}

/* @field is a set of signals in /proc/PID/status. */
static bool signal_is_in(const Tracee *tracee, const char *field) {
    g_autofree char *status = tracee_read_proc(tracee, "status", NULL);
    uint64_t set = g_ascii_strtoull(strstr(status, field) + strlen(field), NULL, 16);
    return set >> (tracee->signal - 1) & 1;
}

bool tracee_step(Tracee *tracee) {
    if (tracee->signal && signal_is_in(tracee, "\nSigCgt:")) {
        resume(tracee, PTRACE_SINGLESTEP);
        return false;
    }
    uint64_t pc = tracee->regs.rip, count;
    if ((uint16_t)tracee_peek(tracee, pc) == SYSCALL_OPCODE)
        return finish_syscall(tracee);
    /* The CPU traps after each round of a rep instruction. */
    do {
        count = tracee->regs.rcx;
        if (!resume(tracee, PTRACE_SINGLESTEP))
            return false;
    } while (tracee->regs.rip == pc && tracee->regs.rcx != count);
    return true;
}

bool tracee_is_crashing(const Tracee *tracee, siginfo_t *info) {
    const uint64_t dumping = 1U << SIGQUIT | 1U << SIGILL | 1U << SIGABRT | 1U << SIGBUS |
                             1U << SIGFPE | 1U << SIGSEGV | 1U << SIGXCPU | 1U << SIGXFSZ |
                             1U << SIGSYS;
    if (tracee->signal > SIGSYS || !(dumping >> tracee->signal & 1) ||
        signal_is_in(tracee, "\nSigCgt:") || signal_is_in(tracee, "\nSigIgn:"))
        return false;
    request(tracee, PTRACE_GETSIGINFO, 0, (uintptr_t)info);
    return true;
}
