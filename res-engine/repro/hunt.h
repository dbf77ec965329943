/* The state of the search.  Each run suggests tasks, and each task makes a run. */
#pragma once

#include "repro/agenda.h"
#include "repro/replica.h"
#include "repro/repro.h"

/* How close a run came; lower is closer. */
typedef struct {
    uint64_t nearness, suffix_missed, globals, difference;
} ResCloseness;

typedef struct {
    ResScenario *scenario;
    ResShadow *shadow;
} ResKeptTrace;

enum { RES_KEPT_TRACES = 8 };

/* In microseconds. */
enum { RES_QUICK_TRACE = 1 << 14 };

/* To start a run takes about as long as so many steps. */
enum { RES_STEPS_TO_START = 20000 };

/* An input with which a run showed something new. */
typedef struct {
    ResScenario *scenario;
    uint32_t input;
} ResSpecimen;

typedef RES_VECTOR(ResSpecimen) ResCorpus;

typedef struct {
    ResReproduction *result;
    ResStage *stage;
    ResReplica *at_entry, *at_choice;
    ResAgenda agenda;
    GHashTable *done; /* by its hash, the footprint of each scenario that has been run */
    uint64_t steps;   /* of those runs */
    ResCloseness best;
    bool *has_agreed;         /* by word of the globals, whether a run has left it as in the core */
    bool has_suffix;          /* one that is worth following */
    ResScenario *last_resort; /* which fails alike, but would be slow to play back; or NULL */

    GPtrArray *texts;   /* of the core, once they are needed */
    GHashTable *seeded; /* the inputs, and the buffers, that have been given their seeds */

    ResModelFinder *finder;
    ResKeptTrace traces[RES_KEPT_TRACES]; /* the latest first */
    GHashTable *seen, *tried;             /* by key: that a run took it; how often it was tried */
    GHashTable *values;                   /* by site, a GArray of those that it has had */

    /* The latter has the trimmed inputs of runs that did something new in the program's own code.
     */
    ResCorpus corpus, notable;
    GRand *random; /* with a fixed seed */
    unsigned mutations_left;
    int64_t wandered; /* the part of the mutations' time that went into runs steered at random */
    bool is_mutating; /* the agenda has a task for that */
} ResHunt;

/* What a run has shown. */
typedef struct {
    const ResTask *task; /* that made it */
    bool is_new, is_best;
    bool is_notable; /* it ran new code of the program's own, or gave a global the core's value */
    uint64_t footprint; /* equal for runs that agree in both respects */
    uint32_t nearness;
    uint32_t trace_duration; /* about how many microseconds a trace of it takes */
} ResNews;

/* hunt.c */
/* A run of @scenario that has yet to start. */
ResReplica *res_hunt_start(ResHunt *hunt, ResScenario *scenario, bool follows_inputs);
/* Runs @replica, keeps it if it fails alike, and notes what stood in its way. */
void res_hunt_run(ResHunt *hunt, ResReplica *replica);
/* The same for a scenario that is new, and adds the tasks that the run suggests.  Returns the
 * run's footprint. */
uint64_t res_hunt_try(ResHunt *hunt, ResScenario *scenario, bool follows_inputs,
                      const ResTask *task);
bool res_hunt_is_over(const ResHunt *hunt);

/* traces.c */
/* The caller owns the result, until it hands that to res_hunt_keep_trace. */
ResShadow *res_hunt_take_trace(ResHunt *hunt, ResScenario *scenario);
/* Returns @shadow, which lasts until the next run. */
const ResShadow *res_hunt_keep_trace(ResHunt *hunt, ResScenario *scenario, ResShadow *shadow);
void res_hunt_drop_traces(ResHunt *hunt);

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
    RES_STEER_AT_RANDOM,
} ResSteering;
void res_hunt_steer(ResHunt *hunt, const ResTask *task);

/* substitutions.c */
void res_hunt_substitute(ResHunt *hunt, const ResTask *task);

/* corpus.c */
void res_hunt_collect(ResHunt *hunt, const ResReplica *replica, const ResNews *news);
void res_hunt_trim(ResHunt *hunt, const ResTask *task);
void res_corpus_deinit(ResCorpus *corpus);

/* variants.c.  @task has the scenario, and the number of its input that has just been trimmed. */
void res_hunt_suggest_variants(ResHunt *hunt, const ResTask *task);

/* mutations.c */
/* Has them go on for a while, if there is a specimen.  The task needs @any scenario. */
void res_hunt_resume_mutations(ResHunt *hunt, ResScenario *any);
void res_hunt_mutate(ResHunt *hunt, const ResTask *task);

/* orders.c */
void res_hunt_suggest_orders(ResHunt *hunt, const ResReplica *replica, const ResNews *news);
void res_hunt_survey(ResHunt *hunt, const ResTask *task);
void res_hunt_detour(ResHunt *hunt, const ResTask *task);
