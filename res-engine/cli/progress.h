/* A line on the terminal that counts a long search's work, and the Ctrl-C that ends the search. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *counted, *on_interrupt;
    int64_t started;
    double shown_at; /* or 0 */
    bool on_terminal;
} CliProgress;

/* The line reads "12 @counted after 0.4 s; Ctrl-C @on_interrupt".  From here on the first Ctrl-C
 * ends the search, and a second one the process. */
CliProgress cli_progress_start(const char *counted, const char *on_interrupt);

/* A search's callback, for a CliProgress.  Returns whether to go on. */
bool cli_progress_show(void *context, uint64_t count);

/* Clears the line, and returns the seconds since the start. */
double cli_progress_end(const CliProgress *progress);
