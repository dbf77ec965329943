#pragma once

#include <glib.h>

/* Prints one line to standard error, after the name of the @command, made safe for a terminal. */
void res_warn_as(const char *command, const char *format, ...) G_GNUC_PRINTF(2, 3);
