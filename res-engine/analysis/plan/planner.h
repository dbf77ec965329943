/* What the files of the planner share. */
#pragma once

#include "corefile/symbols.h"
#include "crumbs/plan.h"
#include "crumbs/rings.h"
#include "trail/trail.h"

/* The newest steps of a history that are studied, and the innermost frames of a thread. */
enum { PLAN_STUDIED_STEPS = 200000, PLAN_FRAMES = 32 };

typedef struct {
    ResTrail trail;
    ResCrumbs *crumbs;
    ResPlan *plan;
    GArray *leads;       /* addresses of code that the explanation names or suspects */
    GHashTable *covered; /* the instructions whose way the plan is to settle */
} Planner;

/* False unless @pc is the user's code, and has a line. */
bool plan_line_at(Planner *planner, uint64_t pc, ResLine *line);
/* Whether there is such an entry for the line of @pc. */
bool plan_has(Planner *planner, ResPlanKind kind, uint64_t pc);
/* Whether the function around @pc is to have no entries. */
bool plan_skips(Planner *planner, uint64_t pc);
/* Adds an entry for the line of @pc, unless it has one or is to be skipped. */
void plan_add(Planner *planner, ResPlanKind kind, uint64_t pc);

/* branches.c: adds branches and calls, and fills @covered.  It leaves out code that lies in more
 * loops than the failure does, plus @more_loops.  Returns whether there was any such. */
bool plan_add_branches(Planner *planner, unsigned more_loops);

/* values.c: adds what settles the unknown addresses that covered code wrote to. */
void plan_add_values(Planner *planner);
