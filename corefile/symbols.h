/* Names and source lines for addresses.  Strings belong to the core. */
#pragma once

#include "corefile/core.h"

typedef struct {
    const char *name;
    ResRange range;
} ResSymbol;

/* The symbol whose extent holds @address. */
bool res_core_symbol_at(ResCore *core, uint64_t address, ResSymbol *symbol);
/* The last symbol that starts at or before @address, in the same mapping. */
bool res_core_symbol_before(ResCore *core, uint64_t address, ResSymbol *symbol);
/* The first definition in load order, as the loader would bind it; failing that, a local one.  For
 * an indirect function, such as strlen, this is its resolver. */
bool res_core_find_symbol(ResCore *core, const char *name, ResSymbol *symbol);

/* The name that a slot of a global offset table is bound by, or that the code at @address was bound
 * by; or NULL.  A stripped library has no other name for its variants of strlen. */
const char *res_core_import_name(ResCore *core, uint64_t address);

typedef struct {
    const char *file;
    int line;
    ResRange range;    /* of this one row of the line table */
    bool is_statement; /* otherwise the optimiser moved this code out of its statement */
} ResLine;

/* Whether it is in a header of the system or the compiler, or in Rust's standard library. */
bool res_line_is_in_system_header(const ResLine *line);
bool res_core_has_lines(ResCore *core, const ResModule *module);
bool res_core_line_at(ResCore *core, uint64_t address, ResLine *line);

/* A symbol's name as the programmer wrote it, without parameters; made safe for a terminal.  The
 * caller frees it. */
char *res_symbol_text(const char *name);
/* "name+0x1f", else "module+0x1234", made safe for a terminal.  The caller frees it. */
char *res_core_describe(ResCore *core, uint64_t address);
