/* res-cc: clang, with breadcrumbs added between the optimiser and the code generator. */
#pragma once

#include "corefile/warn.h"
#include "crumbs/plan.h"

typedef enum {
    BRANCHES_NONE,
    BRANCHES_ALL,
    BRANCHES_STATIC,   /* those that analysis cannot show to be independent of input */
    BRANCHES_DYNAMIC,  /* those that a training run saw depend on it */
    BRANCHES_COMBINED, /* as dynamic where the training run went, and as static elsewhere */
} Branches;

/* What to record. */
typedef struct {
    Branches branches;
    bool system_calls;
    bool trains; /* nothing, but the program writes a profile */
    const ResPlan *plan;
    const char *plan_path;
    GHashTable *profile; /* from a branch's name to whether it depended on input */
} Recipe;

#define cc_warn(...) res_warn_as("res cc", __VA_ARGS__)

/* driver.c: does what clang would with @arguments, and returns the exit status. */
int cc_drive(const Recipe *recipe, char **arguments);

/* instrument.c: rewrites the bitcode file at @path, which may be for a @shared library. */
bool cc_instrument(const Recipe *recipe, const char *path, bool shared, GError **error);
