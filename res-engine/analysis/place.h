/* An address in the program's own names.  All text is safe for a terminal and valid UTF-8. */
#pragma once

#include "suffix/suffix.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* "lookup", else "module+0x1234" for the function's start.  The caller frees it. */
char *res_place_function(ResCore *core, uint64_t address);
/* "config.c:26", or NULL.  The caller frees it. */
char *res_place_line(ResCore *core, uint64_t address);
/* "lookup (config.c:26)", else "lookup+0x1f", else "module+0x1234".  The caller frees it. */
char *res_place_text(ResCore *core, uint64_t address);
/* An object with pc and function, and with file and line where they are known. */
json_t *res_place_json(ResCore *core, uint64_t address);

/* What follows "a summary of". */
const char *res_summary_text(ResSummaryKind kind);
/* Whether another search would get no further. */
bool res_stop_is_final(ResStop stop);

/* An address or a register's value. */
json_t *res_json_hex(uint64_t value);

/* "1,204", whatever the locale. */
typedef struct {
    char text[sizeof "18,446,744,073,709,551,615"];
} ResCountText;
ResCountText res_count_text(uint64_t count);

static inline const char *res_plural(uint64_t count) {
    return count == 1 ? "" : "s";
}
