/* Whole-life history: emulates the process from its first instruction, until a run ends in the
 * core. */
#pragma once

#include "suffix/suffix.h"

typedef struct {
    const char *inputs;  /* a folder; NULL for the core's own */
    const char *sysroot; /* or NULL */
    double seconds;
    uint64_t memory_mib;
    /* As for a search.  May be NULL. */
    bool (*progress)(void *context, uint64_t steps);
    void *context;
} ResLifeOptions;

/* The whole life, with the proofs of @backward; or NULL.  Either way it fills in @notes. */
ResSuffix *res_life_find(ResSuffix *backward, const ResLifeOptions *options, ResLifeNotes *notes);
