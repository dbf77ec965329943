/* The events of a schedule as JSON, in the program's own names. */
#pragma once

#include "analysis/layers.h"
#include "analysis/place.h"
#include "reorder/record.h"

typedef struct {
    ResTrail trail;
    ResLayers layers;
    GHashTable *names; /* by address */
} ResEventNamer;

/* It shares the names of @other, unless that is NULL. */
void res_event_namer_init(ResEventNamer *namer, ResSuffix *suffix, const ResEventNamer *other);
void res_event_namer_deinit(ResEventNamer *namer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ResEventNamer, res_event_namer_deinit)

json_t *res_event_json(ResEventNamer *namer, const ResEvent *event);
/* The event of a move that accesses contested memory, or takes or waits for a lock. */
json_t *res_move_json(ResEventNamer *namer, const ResRecord *record, uint32_t move);
/* The call at @position, which freed or unmapped @block. */
json_t *res_free_json(ResEventNamer *namer, ResPosition position, uint64_t block);
/* The user's line of step @position, with the core's number for its thread. */
json_t *res_step_json(ResEventNamer *namer, ResPosition position);
json_t *res_code_place_json(ResEventNamer *namer, uint64_t pc, const ResThread *thread);
/* The same for where @thread is in the core. */
json_t *res_thread_place_json(ResEventNamer *namer, const ResThread *thread);
/* Text for the memory at @range, as it is named at @position. */
json_t *res_memory_json(ResEventNamer *namer, ResPosition position, ResRange range);
/* Text for a lock or the like, as @thread names it in the core. */
json_t *res_object_json(ResEventNamer *namer, const ResThread *thread, uint64_t address);
/* As gdb counts them, from 1. */
int res_thread_number(const ResCore *core, int lwp);
