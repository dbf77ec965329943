/* An address in the program's own names.  All text is safe for a terminal and valid UTF-8. */
#pragma once

#include "corefile/functions.h"
#include "suffix/suffix.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* The caller frees each of these. */

/* The innermost function, be it inlined: "lookup", else "module+0x1234" for its start. */
char *res_place_function(ResCore *core, uint64_t address);
/* The same for @function, which holds @address and may be NULL. */
char *res_place_name(ResCore *core, const ResFunction *function, uint64_t address);
/* "lookup+0x1f", else "module+0x1234". */
char *res_place_address(ResCore *core, uint64_t address);
/* For code that has no name, the nearest name before it; else NULL. */
char *res_place_neighbour(ResCore *core, uint64_t address);
/* "config.c:26"; the first gives NULL where there is none. */
char *res_place_line(ResCore *core, uint64_t address);
char *res_line_text(const ResLine *line);
/* Turns "std::vector<int, A<int> >::size" into "std::vector<...>::size", and frees @name.  A short
 * list of template arguments stays. */
char *res_abbreviate(char *name);
/* Abbreviated: "lookup (config.c:26)", else "lookup+0x1f", else "module+0x1234 (after
 * exported_name)". */
char *res_place_text(ResCore *core, uint64_t address);

/* An object with pc and function; with file and line, and nearest_name, where there are such. */
json_t *res_place_json(ResCore *core, uint64_t address);
void res_json_set_line(json_t *place, const ResLine *line);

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
