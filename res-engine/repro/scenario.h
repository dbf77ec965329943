/* All that decides a run: the contents of its inputs, and how its threads take turns. */
#pragma once

#include "snapshot/vector.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    RES_INPUT_STDIN,
    RES_INPUT_FILE,
    RES_INPUT_FOLDER,  /* that was given */
    RES_INPUT_LISTING, /* a folder that was not */
    RES_INPUT_ARGUMENT,
    RES_INPUT_VARIABLE, /* of the environment */
} ResInputKind;

/* Where an input's bytes came from. */
typedef enum { RES_FROM_NOWHERE, RES_FROM_CORE, RES_FROM_GIVEN, RES_FROM_SEARCH } ResInputSource;

typedef struct {
    GBytes *bytes; /* NULL for a file that does not exist */
    ResInputSource source;
} ResContent;

typedef struct {
    ResInputKind kind;
    char *name;       /* of a file or a folder, relative to the working directory */
    uint64_t address; /* of a string, whose bytes fill its room on the first stack */
    ResContent first;
    bool is_damaged; /* a string that the program has overwritten */
    GBytes *inside;  /* or NULL: a string that leads outside the folder, changed to lead inside */
    bool is_name;    /* a string that names a file */
} ResInput;

/* At the chance of this number, that thread runs next. */
typedef struct {
    uint32_t chance, thread;
} ResDetour;

/* When a thread that could go on loses its turn. */
typedef enum {
    RES_PACE_PATIENT,  /* after many steps */
    RES_PACE_BRISK,    /* also after a few rounds of a loop with a point in it */
    RES_PACE_UNBROKEN, /* never */
} ResPace;

/* Which bytes of the arguments and variables may be other than in the core. */
typedef enum {
    RES_STRINGS_FIXED,
    RES_STRINGS_MENDED, /* the zeros that the program has written into them */
    RES_STRINGS_FREE,
} ResStringFreedom;

/* It does not change once it has been run. */
typedef struct {
    RES_VECTOR(ResContent) contents; /* by input; without bytes, the input's first counts */
    ResStringFreedom strings;
    bool pipes_stdin; /* which is else a regular file */
    RES_VECTOR(ResDetour) detours;
    uint32_t generation; /* of the latest points at which a thread may be preempted */
    ResPace pace;
    bool parks;      /* a thread stops where the core has one waiting, while others can run */
    unsigned effort; /* each more lets the run go on for some times longer */
} ResScenario;

/* A copy of @parent, which may be NULL. */
ResScenario *res_scenario_new(const ResScenario *parent);
/* The same, with @bytes made up for @input. */
ResScenario *res_scenario_with(const ResScenario *parent, uint32_t input, GBytes *bytes);
ResScenario *res_scenario_ref(ResScenario *scenario);
void res_scenario_unref(ResScenario *scenario);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResScenario, res_scenario_unref)

/* @inputs holds each ResInput. */
ResContent res_scenario_content(const ResScenario *scenario, const GPtrArray *inputs,
                                uint32_t input);
/* Takes over the bytes of @content. */
void res_scenario_set(ResScenario *scenario, uint32_t input, ResContent content);
uint64_t res_scenario_hash(const ResScenario *scenario);

/* @bytes, which may be NULL, cut or filled up to @size.  The caller frees it. */
uint8_t *res_bytes_resize(GBytes *bytes, size_t size);
