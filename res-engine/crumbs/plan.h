/* A plan: the few things that `res cc --plan` is to record, by source line.
 *
 * An entry keeps the text of its line, by which it is found again after the file has changed. */
#pragma once

#include "corefile/error.h"

#include <stdint.h>

typedef enum {
    RES_PLAN_BRANCH,  /* which way the line's branches went */
    RES_PLAN_ADDRESS, /* where it stored */
    RES_PLAN_LOAD,    /* what it read from memory */
    RES_PLAN_RESULT,  /* what its calls returned */
    RES_PLAN_CALL,    /* where in the ring its calls begin, and what a pointer called */
    RES_PLAN_SKIP, /* nothing: the function that begins there filled the ring when it was tried */
    RES_PLAN_KIND_COUNT,
} ResPlanKind;
const char *res_plan_kind_name(ResPlanKind kind);

typedef struct {
    ResPlanKind kind;
    char *file; /* the end of its path */
    unsigned line;
    char *text;       /* without the space around it; empty if unknown */
    unsigned row;     /* its line in the plan's file; 0 if it is new */
    char *located_in; /* the source file that it was last looked for in */
    unsigned located_at;
} ResPlanEntry;

/* Of ResPlanEntry. */
typedef GPtrArray ResPlan;

ResPlan *res_plan_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResPlan, g_ptr_array_unref)
ResPlan *res_plan_load(const char *path, GError **error);
/* Brings the file that @plan was loaded from up to date, or makes it.  Comments stay. */
bool res_plan_save(ResPlan *plan, const char *path, GError **error);

/* The entry for that line of the source file at @path, or NULL. */
const ResPlanEntry *res_plan_find(const ResPlan *plan, ResPlanKind kind, const char *path,
                                  unsigned line);
/* Adds one, unless the plan has it already. */
void res_plan_add(ResPlan *plan, ResPlanKind kind, const char *path, unsigned line);

/* Whether @entry is about the source file at @path. */
bool res_plan_entry_names(const ResPlanEntry *entry, const char *path);
/* Its line in that file as it is now: the nearest that has its text, or else 0. */
unsigned res_plan_entry_locate(const ResPlanEntry *entry, const char *path);
/* What a binary's table of sites knows it by. */
uint32_t res_plan_entry_id(const ResPlanEntry *entry);
