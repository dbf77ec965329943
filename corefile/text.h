/* Names in a core or a module are untrusted, and must not steer a terminal. */
#pragma once

/* @text as valid UTF-8 on one line, with \xNN for whatever does not print.  The caller frees it. */
char *res_escape(const char *text);
