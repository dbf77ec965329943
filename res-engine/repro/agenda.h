/* What the search has yet to try.  Each kind of work has a queue, and a share of the time. */
#pragma once

#include "repro/scenario.h"

typedef enum {
    RES_QUEUE_URGENT, /* goes before all others */
    RES_QUEUE_SEEDS,
    RES_QUEUE_CLIMB,   /* changes to the closest run */
    RES_QUEUE_EXPLORE, /* changes to any run, by how new they are */
    RES_QUEUE_SOLVE,   /* flips that are slow and seldom succeed */
    RES_QUEUE_SUBSTITUTE,
    RES_QUEUE_TRIM,
    RES_QUEUE_MUTATE,
    RES_QUEUE_ORDERS,
    RES_QUEUE_LONG,
    RES_QUEUE_COUNT,
} ResQueue;

typedef enum {
    RES_TASK_RUN,
    RES_TASK_TRACE,      /* a run that follows its inputs */
    RES_TASK_FLIP,       /* decision .index */
    RES_TASK_STEER,      /* in the manner .value */
    RES_TASK_RESIZE,     /* input .index, to .value bytes */
    RES_TASK_SUBSTITUTE, /* from comparison .index on; without a limit on tries, if .value */
    RES_TASK_TRIM,       /* input .index */
    RES_TASK_MUTATE,
    RES_TASK_SURVEY, /* for racing accesses */
    RES_TASK_DETOUR, /* at chance .index, to thread .value; none if the index is UINT32_MAX */
} ResTaskKind;

typedef struct {
    ResTaskKind kind;
    ResScenario *scenario;
    uint32_t index, value;
    uint64_t key; /* equal for tasks that are likely to teach the same */
    /* The lowest cost comes first, then the lowest distance, the latest run and the lowest index.
     */
    uint32_t cost, distance, run;
    uint32_t surcharge; /* the part of the cost that is worked out again when its turn comes */
    uint32_t duration;  /* about how many microseconds it takes, if that may be long */
    bool is_thorough;   /* a flip that has failed without Z3 */
    bool is_repair;     /* a flip that undoes the harm of another */
    bool is_longer;     /* it repeats a run that reached its limit */
} ResTask;

typedef struct {
    RES_VECTOR(ResTask) heaps[RES_QUEUE_COUNT];
    int64_t spent[RES_QUEUE_COUNT];
    bool has_dropped; /* a task, for want of room */
} ResAgenda;

/* Takes a reference to the scenario. */
void res_agenda_add(ResAgenda *agenda, ResQueue queue, ResTask task);
/* Hands over the next task and its reference.  False if there is none. */
bool res_agenda_take(ResAgenda *agenda, ResQueue *queue, ResTask *task);
void res_agenda_clear(ResAgenda *agenda, ResQueue queue);
