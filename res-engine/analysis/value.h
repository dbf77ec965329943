/* Values in the program's own terms.  All text is safe for a terminal, and the caller frees it. */
#pragma once

#include "corefile/state.h"
#include "corefile/types.h"
#include "suffix/cursor.h"

/* Follows @cursor to wherever it is, except to and from position 0. */
ResState res_cursor_state(ResCore *core, ResCursor *cursor);

/* "-3", "'a'", "DARK", "NULL", "0x4040 <parcel>", "0x2004 \"port\""; in hex without a scalar @type,
 * which may be NULL.  NULL unless all of the value is known. */
char *res_value_text(const ResState *state, const ResType *type, ResBits bits);
/* For a pointer to anything, and for one to characters. */
char *res_value_pointer(ResCore *core, uint64_t address);
char *res_value_string(const ResState *state, uint64_t address);
/* @count bytes in double quotes, escaped as in C. */
char *res_value_quote(const char *bytes, size_t count);
