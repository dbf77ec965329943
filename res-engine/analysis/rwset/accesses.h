/* The memory that a stretch of the history read and wrote, before it is given names. */
#pragma once

#include "analysis/layers.h"
#include "analysis/report.h"

typedef struct {
    uint64_t reads, writes;
    ResPosition first, last; /* the steps of the oldest and the newest access */
    ResPosition last_write;  /* counts only if there are writes */
    ResGrade grade;          /* the worst of the accesses */
    bool is_new; /* it lies in a frame that began in the stretch, and was first written */
} ResUse;

void res_use_merge(ResUse *use, const ResUse *more);

/* Accesses by one thread to just these bytes; on its stack, during the life of one frame. */
typedef struct {
    ResRange range;
    int lwp;
    uint64_t pc; /* of the first access */
    ResUse use;
    bool is_on_stack;
    bool is_dead;    /* its frame had returned by the end of the stretch */
    bool is_linkage; /* it was only ever pushed and popped, or jumped through */
} ResCell;

/* What the cells leave out. */
typedef struct {
    uint64_t summaries;
    uint64_t worse_steps;       /* of a grade below the worst layer */
    uint64_t unknown_addresses; /* steps that touched memory, but not known where */
} ResOmissions;

/* The cells of @stretch, as ResCell, in the order of their first access.  Dead
 * ones may be left out unless @keeps_dead. */
GArray *res_gather_cells(const ResReport *report, ResLayers *layers, ResStretch stretch,
                         bool keeps_dead, ResOmissions *omissions);
