/* Errors are GErrors in one domain.  A message is one line: the cause, then the way out. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define RES_ERROR g_quark_from_static_string("res")

typedef enum {
    RES_ERROR_FILE,     /* cannot be opened, read or written */
    RES_ERROR_FORMAT,   /* not what it should be, or damaged */
    RES_ERROR_MISMATCH, /* sound, but belongs to another core or build */
    RES_ERROR_HISTORY,  /* the history cannot do what was asked */
} ResErrorCode;

/* Sets @error to the message, escaped, and returns false. */
bool res_fail(GError **error, ResErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
