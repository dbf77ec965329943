/* What all runs toward one crash have in common, and what they have learnt of the program. */
#pragma once

#include "forward/world.h"
#include "repro/guide.h"
#include "repro/scenario.h"
#include "repro/words.h"

/* The instructions from an address to the next transfer. */
typedef struct {
    uint64_t address, end;
    uint64_t registers; /* that it reads or writes, as by res_slot_bit */
    uint32_t nearness[RES_MOST_GOALS];
    uint32_t run;        /* the number of the latest that passed it, or 0 */
    uint32_t generation; /* as of which @has_point holds */
    bool is_own, has_point, is_in_suffix;
} ResLeg;

/* An instruction before which a thread may be preempted. */
typedef struct {
    uint32_t generation;
    uint64_t stint; /* that @hits counts for */
    uint32_t hits;
} ResPoint;

/* Among the inputs, after stdin and the name of the program. */
enum { RES_FIRST_ARGUMENT = 2 };

enum { RES_RECENT_LEGS = 1 << 14 };

typedef struct {
    const char *folder;  /* absolute; where the program will be run */
    const char *inputs;  /* a folder, which may be empty */
    const char *sysroot; /* or NULL */
    int64_t deadline;    /* on the monotonic clock */
    /* Called often, with the runs so far; returns false to stop.  May be NULL. */
    bool (*progress)(void *context, uint64_t runs);
    void *context;
} ResReproOptions;

typedef struct {
    ResReproOptions options;
    const ResCrash *crash;
    ResCore *core;
    ResWorld world;
    ResGuide *guide;
    GPtrArray *inputs; /* of ResInput, in the order of their discovery; stdin is first */
    GHashTable *legs, *points;
    ResLeg *recent_legs[RES_RECENT_LEGS];
    ResVocabulary vocabulary;
    uint32_t generation, runs;
    uint64_t stints;
    uint64_t stack_room; /* below the first stack pointer */
    bool must_restart;   /* the first stack or the world has changed */
} ResStage;

/* @crash and the options' strings must outlive the result. */
ResStage *res_stage_new(const ResCrash *crash, const ResReproOptions *options);
void res_stage_free(ResStage *stage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResStage, res_stage_free)

bool res_stage_has_time(const ResStage *stage);

static inline ResInput *res_stage_input(const ResStage *stage, uint32_t index) {
    return stage->inputs->pdata[index];
}

/* Whether the program has overwritten any of its strings. */
bool res_stage_has_damage(const ResStage *stage);

/* Takes over what @input owns, and returns its number. */
uint32_t res_stage_add_input(ResStage *stage, ResInput input);

ResLeg *res_stage_find_leg(ResStage *stage, uint64_t address);

static inline ResLeg *res_stage_leg(ResStage *stage, uint64_t address) {
    ResLeg *leg = stage->recent_legs[address % RES_RECENT_LEGS];
    return leg && leg->address == address && leg->generation == stage->generation
               ? leg
               : res_stage_find_leg(stage, address);
}

/* Makes every leg new again. */
void res_stage_forget_runs(ResStage *stage);

/* Adds the points at @pcs, a set, as one more generation; unless none of them is new. */
void res_stage_add_points(ResStage *stage, GHashTable *pcs);
void res_stage_add_suffix(ResStage *stage, ResSuffix *suffix);
