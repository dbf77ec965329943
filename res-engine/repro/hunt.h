/* The state of the search.  Each run suggests tasks, and each task makes a run. */
#pragma once

#include "repro/agenda.h"
#include "repro/replica.h"
#include "repro/repro.h"

/* How close a run came; lower is closer. */
typedef struct {
    uint64_t nearness, suffix_missed, difference;
} ResCloseness;

/* What a run computed from its inputs.  Only a few are kept, since a run can be made again. */
typedef struct {
    ResScenario *scenario;
    ResShadow *shadow;
} ResKeptTrace;

enum { RES_KEPT_TRACES = 8 };

/* An input with which a run showed something new. */
typedef struct {
    ResScenario *scenario;
    uint32_t input;
} ResSpecimen;

typedef struct {
    ResReproduction *result;
    ResStage *stage;
    ResReplica *at_entry, *at_choice;
    ResAgenda agenda;
    GHashTable *done; /* the hashes of the scenarios that have been run */
    ResCloseness best;
    bool has_suffix;          /* one that is worth following */
    ResScenario *last_resort; /* which fails alike, but would be slow to play back; or NULL */

    GPtrArray *texts;   /* of the core, once they are needed */
    GHashTable *seeded; /* the inputs, and the buffers, that have been given their seeds */

    ResModelFinder *finder;
    ResKeptTrace traces[RES_KEPT_TRACES]; /* the latest first */
    GHashTable *seen, *tried;             /* by key: that a run took it; how often it was tried */
    GHashTable *values;                   /* by site, a GArray of those that it has had */

    RES_VECTOR(ResSpecimen) corpus;
    GRand *random; /* with a fixed seed */
    unsigned mutations_left;
} ResHunt;

/* What a run has shown. */
typedef struct {
    const ResTask *task; /* that made it */
    bool is_new, is_best;
    uint32_t nearness;
} ResNews;

/* hunt.c */
/* A run of @scenario that has yet to start. */
ResReplica *res_hunt_start(ResHunt *hunt, ResScenario *scenario, bool follows_inputs);
/* Runs @replica, keeps it if it fails alike, and notes what stood in its way. */
void res_hunt_run(ResHunt *hunt, ResReplica *replica);
/* The same for a scenario that is new, and adds the tasks that the run suggests. */
void res_hunt_try(ResHunt *hunt, ResScenario *scenario, bool follows_inputs, const ResTask *task);

/* polish.c */
/* @replica fails alike. */
void res_hunt_keep(ResHunt *hunt, const ResReplica *replica);
/* Makes what was found, if anything, simpler; and checks it. */
void res_hunt_finish(ResHunt *hunt);

/* sowing.c */
void res_hunt_sow_strings(ResHunt *hunt, ResScenario *root);
void res_hunt_sow(ResHunt *hunt, ResReplica *replica, const ResNews *news);

/* flips.c */
void res_hunt_suggest_flips(ResHunt *hunt, ResReplica *replica, ResNews *news);
void res_hunt_suggest_sizes(ResHunt *hunt, const ResReplica *replica, const ResNews *news);
uint32_t res_hunt_flip_surcharge(const ResHunt *hunt, const ResTask *task);
void res_hunt_flip(ResHunt *hunt, const ResTask *task);
void res_hunt_resize(ResHunt *hunt, const ResTask *task);
void res_hunt_drop_traces(ResHunt *hunt);
void res_hunt_set_size(const ResHunt *hunt, ResScenario *scenario, uint32_t input, size_t size);
/* @parent with @changes, a list of ResAssignment. */
ResScenario *res_hunt_apply(const ResHunt *hunt, const ResScenario *parent,
                            const ResFormula *formula, const GArray *changes);

/* steering.c.  Every manner takes critical edges, and heads for the intermediate goals. */
typedef enum {
    RES_STEER_TO_GOAL,
    RES_STEER_TO_RARE,
    RES_STEER_TO_NEW,
    RES_STEER_ALONG_SUFFIX, /* which, with breadcrumbs, is the path itself */

} ResSteering;
void res_hunt_steer(ResHunt *hunt, const ResTask *task);

/* mutations.c */
void res_hunt_suggest_mutations(ResHunt *hunt, const ResReplica *replica, const ResNews *news);
void res_hunt_mutate(ResHunt *hunt, const ResTask *task);

/* orders.c */
void res_hunt_suggest_orders(ResHunt *hunt, const ResReplica *replica, const ResNews *news);
void res_hunt_survey(ResHunt *hunt, const ResTask *task);
void res_hunt_detour(ResHunt *hunt, const ResTask *task);
