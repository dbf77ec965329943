/* What a process got from outside, as far as it has been worked out.  It lasts from run to run.
 *
 * A secret is a number that nothing determines, such as a seed.  A run is given a marker for it.
 * Wherever the marker is when the run ends, the core has the real thing.
 *
 * A choice is one of a few ways that things may have been, and these are tried in turn. */
#pragma once

#include "ir/code.h"

typedef struct {
    uint64_t key, value;
    uint64_t other; /* as good a guess as the marker; or the marker, if that is from this machine */
    unsigned size;
    uint64_t found_at; /* where the core showed it, or 0 while it is a marker */
    bool confirmed;    /* by the latest run, which left it where the core has it */
} ResSecret;

/* For a secret that shared its marker with others. */
#define RES_FOUND_SOMEWHERE UINT64_MAX

typedef enum {
    RES_CHOICE_LOADER_CACHE,
    RES_CHOICE_FOLDER,
    RES_CHOICE_LENGTH, /* of an input that is taken from the core */
    RES_CHOICE_STDIN,  /* the kinds of the three standard streams */
    RES_CHOICE_STDOUT,
    RES_CHOICE_STDERR,
    RES_CHOICE_COUNT,
} ResChoice;

enum { RES_MOST_OPTIONS = 6 };

typedef struct {
    ResCode *code;
    ResCore *core;
    const char *inputs, *sysroot; /* folders; the latter may be NULL */
    GHashTable *secrets;          /* by key */
    uint8_t choices[RES_CHOICE_COUNT];
    uint8_t options[RES_CHOICE_COUNT]; /* how many each has; 0 if no run has asked */
    GHashTable *buffers;   /* by the name of a missing input, the GBytes that it had last */
    GPtrArray *folders;    /* what the working directory may have been, best first */
    uint64_t cache_lookup; /* the loader's function that reads its cache, or 0 */
    uint64_t cache_span;   /* of that cache, if the core shows that it was not as it is now; or 0 */
    uint64_t cpu_features; /* where glibc keeps the answers to cpuid, or 0 */
    int64_t now;           /* when the core was written, in seconds */
    /* Since they were last cleared: it has learnt something, or only the size of a missing input.
     */
    bool learnt, resized;
} ResWorld;

void res_world_init(ResWorld *world, ResCode *code, const char *inputs, const char *sysroot);
void res_world_deinit(ResWorld *world);

/* The secret of this @key.  At first it has the @size bytes of @marker.  It lasts as long as
 * @world has its secrets. */
const ResSecret *res_world_secret(ResWorld *world, uint64_t key, unsigned size, uint64_t marker);
/* The same, where the @marker is no better than the @other. */
const ResSecret *res_world_invent(ResWorld *world, uint64_t key, unsigned size, uint64_t marker,
                                  uint64_t other);
/* Makes the secret that is @like this one have @value from now on. */
void res_world_fix_secret(ResWorld *world, const ResSecret *like, uint64_t value);
/* A marker that is unlike any other. */
uint64_t res_world_marker(uint64_t key);

/* From 0 up to one less than @count. */
unsigned res_world_choose(ResWorld *world, ResChoice choice, unsigned count);
const char *res_world_folder(ResWorld *world);
void res_world_suggest_folder(ResWorld *world, const char *path);
