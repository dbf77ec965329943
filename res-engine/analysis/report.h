/* Reports on a suffix, for people and as JSON.  The `res` command and gdb print the same ones.
 *
 * JSON is one object a line.  A failed write is left for the caller to find with ferror. */
#pragma once

#include "suffix/suffix.h"

#include <jansson.h>
#include <stdio.h>

typedef struct ResPalette ResPalette;

typedef struct {
    FILE *out;
    bool json;
    bool (*interrupted)(void); /* ends a long report early; may be NULL */
    const ResPalette *palette; /* NULL for no colour */
} ResReport;

static inline bool res_report_interrupted(const ResReport *report) {
    return report->interrupted && report->interrupted();
}

/* Writes @object on a line of its own, and releases it. */
static inline void res_report_object(const ResReport *report, json_t *object) {
    g_autofree char *line = json_dumps(object, JSON_REAL_PRECISION(4));
    fprintf(report->out, "%s\n", line);
    json_decref(object);
}

/* The failure, its cause, and how much history of each grade was found in @seconds (0 leaves that
 * out). */
void res_report_overview(const ResReport *report, ResSuffix *suffix, double seconds);
/* What that prints as JSON. */
json_t *res_overview_json(ResSuffix *suffix);

/* The part of the history to list: at most @rows rows, going back from step @newest. */
typedef struct {
    ResPosition newest;
    uint64_t rows;
    ResPosition marked; /* the step to point at, or 0 */
} ResWindow;

enum { RES_SCREENFUL = 20 };

typedef enum { RES_NEWEST_FIRST, RES_OLDEST_FIRST } ResOrder;

/* One row for each step.  Returns the oldest position listed. */
ResPosition res_report_steps(const ResReport *report, ResSuffix *suffix, ResWindow window,
                             ResOrder order);

typedef struct {
    ResPosition focus; /* detail is spent nearest to this */
    uint64_t rows;
    bool looks_ahead; /* some of the rows are for what comes after the focus */
    ResPosition marked;
    ResGrade values; /* the worst that is shown */
    int lwp; /* the thread that has the mark, and comes last; 0 for the one that runs there */
    bool is_of_one_thread; /* only that which runs at the focus */
    const char *way;       /* followed by a position, it lists earlier steps */
} ResTreeWindow;

/* For each thread: calls, loops and source lines, oldest first. */
void res_report_tree(const ResReport *report, ResSuffix *suffix, ResTreeWindow window);
/* If there are steps before @oldest, says that @way, followed by a position, lists them. */
void res_report_earlier(const ResReport *report, const ResSuffix *suffix, ResPosition oldest,
                        const char *way);

/* From one position to a newer one. */
typedef struct {
    ResPosition start, end;
    int lwp; /* unless 0, only the steps of this thread */
} ResStretch;

typedef struct {
    ResStretch stretch;
    uint64_t rows;
    bool with_temporaries;
    ResGrade values; /* the worst that is shown */
} ResRwsetQuery;

/* One row for each variable, field or run of elements that was read or written; none at all if it
 * is interrupted.  Returns how many were left out for want of rows. */
uint64_t res_report_rwset(const ResReport *report, ResSuffix *suffix, ResRwsetQuery query);

/* The other paths that fit, newest first, each numbered by its index from 1.  Returns the position
 * of the first that was left out for want of rows, or 0. */
ResPosition res_report_alternatives(const ResReport *report, ResSuffix *suffix, ResWindow window);
