/* The previous change of some memory, a register or a variable. */
#pragma once

#include "analysis/layers.h"
#include "analysis/report.h"
#include "corefile/variables.h"

typedef enum {
    RES_LAST_CHANGED,   /* the step wrote it, and not with the value that it is known to have had */
    RES_LAST_UNCERTAIN, /* its value is lost across the step, so it may have changed there */
    RES_LAST_ENTRY,     /* nothing changed it since its function was entered, at the position */
    RES_LAST_NONE,      /* nothing changed it in the history */
    RES_LAST_INTERRUPTED,
} ResLastOutcome;

typedef struct {
    ResLastOutcome outcome;
    ResPosition position;
    ResGrade grade;
    char *before, *after; /* but for memory, the values around the step; NULL if unknown */
} ResLast;

void res_last_deinit(ResLast *last);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ResLast, res_last_deinit)

/* Where a question is asked: at a position, with a thread selected. */
typedef struct {
    ResPosition position;
    int lwp;
} ResViewpoint;

/* Each looks at the steps older than @from: for memory, those of all threads.  Unless @mask is 0,
 * only those bits of @range count. */
ResLast res_last_of_memory(const ResReport *report, ResLayers *layers, ResViewpoint from,
                           ResRange range, uint64_t mask);
ResLast res_last_of_register(const ResReport *report, ResLayers *layers, ResViewpoint from,
                             ResRegister slot);
/* For a local of the frame whose CFA is @cfa, wherever the optimiser keeps it; at @from, in
 * @location. */
ResLast res_last_of_variable(const ResReport *report, ResLayers *layers, ResViewpoint from,
                             const ResVariable *variable, uint64_t cfa, ResLocation location);
