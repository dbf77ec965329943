/* A program with one thread, run under ptrace.  Any failure ends the recorder, and the program. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

typedef struct {
    pid_t pid;
    bool ended;
    int signal;                   /* that it is about to be given; or 0 */
    struct user_regs_struct regs; /* as of the latest stop */
} Tracee;

/* Stops it at the loader's first instruction.  Its standard output is discarded. */
Tracee tracee_start(char **argv);
void tracee_kill(Tracee *tracee);

/* All ones where nothing is mapped. */
uint64_t tracee_peek(const Tracee *tracee, uint64_t address);
void tracee_poke(const Tracee *tracee, uint64_t address, uint64_t word);
/* Gives it the .regs. */
void tracee_write_registers(const Tracee *tracee);

/* These run at full speed.  @offset is from the program's entry point. */
void tracee_run_to(Tracee *tracee, int64_t offset);
/* Or to its end. */
void tracee_run_to_crash(Tracee *tracee);
/* Returns how many it got past, which is fewer than @count if it ended. */
uint64_t tracee_skip_syscalls(Tracee *tracee, uint64_t count);

/* True if it completed the instruction at its pc: not so if it got a signal or entered a handler.
 */
bool tracee_step(Tracee *tracee);

/* Whether its signal would now dump its core; if so, fills in @info. */
bool tracee_is_crashing(const Tracee *tracee, siginfo_t *info);

/* The whole of /proc/PID/@name, for g_free.  @size may be NULL. */
char *tracee_read_proc(const Tracee *tracee, const char *name, size_t *size);
