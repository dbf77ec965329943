/* What every part of a search shares: the core, its code and frames, and the layout of memory. */
#pragma once

#include "search/cast.h"
#include "search/frames.h"

typedef struct {
    const ResCast *cast;
    ResCore *core;
    ResCode *code;
    ResFlow *flow;
    ResFrames *frames;
    const ResThread *thread;
    ResRange stack;
    ResRanges shared;       /* what another thread or process, or the kernel, may write */
    ResRanges contested;    /* what they are assumed to write */
    ResRanges external;     /* the part of both that is not down to threads */
    ResRanges steady;       /* writable, but not written since start-up */
    ResRanges runtime_data; /* the variables of libc, the loader and their like */
    ResRanges loader_data;
    const ResRing *ring; /* or NULL */
    GHashTable *purity;  /* by routine, for those that have been asked about */
    GHashTable *hidings; /* by call, likewise */
} ResScene;

/* @cast must outlive the scene. */
void res_scene_init(ResScene *scene, const ResCast *cast, const ResThread *thread);
void res_scene_deinit(ResScene *scene);

/* Whether its thread is the one that the process began with. */
static inline bool res_scene_is_initial(const ResScene *scene) {
    return scene->thread->lwp == res_core_process(scene->core)->pid;
}
