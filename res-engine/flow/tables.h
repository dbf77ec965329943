/* The entries of a jump table, and where it ends when no comparison says. */
#pragma once

#include "flow/path.h"

/* Entry i leads to @origin + @scale * the @size bytes at @address + i * @stride. */
typedef struct {
    uint64_t address, stride;
    unsigned size;
    bool is_signed;
    uint64_t origin, scale;
    Bound last; /* of i */
} Table;

/* Appends to @targets, as addresses, everywhere that @jump can go through @table, or more.  False
 * if that is not known. */
bool res_table_read(const Graph *graph, const Site *jump, const Table *table, GArray *targets);
