/* Cells gathered under the program's names: one group for a variable, a field, or the same field
 * of many elements. */
#pragma once

#include "analysis/rwset/accesses.h"
#include "corefile/functions.h"

typedef struct {
    char *name;                  /* "items[0..9].price"; without one, where the memory is */
    const ResFunction *function; /* whose local variable the name begins with, or NULL */
    const ResType *type;         /* of each element, or NULL */
    uint64_t unit;               /* the size of each */
    ResRanges memory;
    int lwp;
    ResUse use;
    bool is_temporary; /* in a dead frame, saved by a call, or the runtime's own */
} ResGroup;

/* The groups, as ResGroup; temporary ones only with @keeps_temporaries.  The stretch that @cells
 * come from ends at position @end. */
GPtrArray *res_group_cells(const ResReport *report, ResLayers *layers, const GArray *cells,
                           ResPosition end, bool keeps_temporaries);
