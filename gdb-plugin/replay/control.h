/* The channel over which the plugin runs its commands: standard input and output.
 *
 * Each side writes one JSON object a line.  The plugin sends {"call": NAME, ARGUMENT...} and waits.
 * It gets any number of {"progress": STEPS}, then {"error": MESSAGE}, or a result with "text" to
 * print and with "jumps" set if it is to resume gdb.  SIGINT ends a call early.  Paths and
 * addresses are in hex, since JSON holds neither all bytes nor all 64-bit numbers.  Any call may
 * have a "palette", with the escape codes of gdb's styles. */
#pragma once

#include "analysis/report.h"
#include "session.h"

typedef struct {
    Session *session;
    const json_t *arguments;
    ResReport report; /* what is written to it becomes the text */
    json_t *result;   /* an object, for anything else that the plugin needs */
} Call;

typedef bool Handler(Call *call, GError **error);

/* history.c */
Handler call_open, call_locate, call_synth, call_switch, call_save, call_plan, call_load;
/* position.c */
Handler call_values, call_resume, call_where;
/* reports.c */
Handler call_suffix, call_alternatives, call_rwset;
/* questions.c */
Handler call_goto, call_probe, call_last;
/* could.c */
Handler call_could, call_preempted;
/* schedule.c */
Handler call_schedule;
/* screen.c */
Handler call_screen;
/* why.c */
Handler call_why;

/* Catches SIGINT, which interrupts the running call. */
void control_init(void);
/* Reads one call and answers it.  False once the plugin has hung up. */
bool control_answer(Session *session);
void control_send_progress(uint64_t steps);

/* An argument that is left out gives 0, false or NULL. */
uint64_t call_count(const Call *call, const char *name);
bool call_flag(const Call *call, const char *name);
const char *call_text(const Call *call, const char *name);
uint64_t call_hex(const Call *call, const char *name);
/* The thread that "lwp" names, or else the one that was signalled. */
int call_lwp(const Call *call);
/* The caller frees it. */
char *call_path(const json_t *hex);
/* From [START, END]. */
ResRange call_range(const json_t *pair);
/* Sets @error, and returns false. */
bool call_fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Fails unless the history has that position.  If it is left out, so is @position. */
bool call_position(const Call *call, const char *name, ResPosition *position, GError **error);
