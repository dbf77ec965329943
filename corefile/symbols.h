/* Names and source lines for addresses.  Strings belong to the core. */
#pragma once

#include "corefile/core.h"

typedef struct {
    const char *name;
    ResRange range;
} ResSymbol;

/* The symbol whose extent holds @address. */
bool res_core_symbol_at(ResCore *core, uint64_t address, ResSymbol *symbol);
/* The first definition in load order, as the loader would bind it; failing that, a local one.  For
 * an indirect function, such as strlen, this is its resolver. */
bool res_core_find_symbol(ResCore *core, const char *name, ResSymbol *symbol);

typedef struct {
    const char *file;
    int line;
    ResRange range; /* of this one row of the line table */
} ResLine;

bool res_core_line_at(ResCore *core, uint64_t address, ResLine *line);

/* "name+0x1f", else "module+0x1234", made safe for a terminal.  The caller frees it. */
char *res_core_describe(ResCore *core, uint64_t address);
