/* One layer of a suffix, run forward.  Its state at a position includes that position's facts. */
#pragma once

#include "ir/journal.h"
#include "suffix/cursor.h"
#include "suffix/track.h"

typedef struct {
    const ResWatch *watches;
    size_t count;
    bool triggered;
    size_t index; /* of the first watch that triggered */
} ResWatching;

typedef struct {
    const ResSuffix *suffix;
    ResGrade layer;
    ResMachine *machine;
    ResTrack track;
    uint32_t thread;      /* whose registers the machine has */
    ResRegisters *parked; /* by thread, of the others; NULL if there is only one */
    size_t next_fact;
    uint64_t work; /* the steps run and the facts taken so far, weighed by their cost */

    uint64_t unknown_stores;

    bool conflicted;
    ResConflict conflict; /* the first */

    /* Each may be NULL. */
    bool *redundant;     /* one for each fact: set if it added nothing */
    ResJournal *journal; /* takes every change */
    ResWatching *watching;
    const ResObserver *observer; /* in place of the watching */
} ResReplay;

/* Starts at the oldest position.  The facts must be in order, and the marks made. */
void res_replay_init(ResReplay *replay, const ResSuffix *suffix, ResGrade layer, bool *redundant);
void res_replay_deinit(ResReplay *replay);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ResReplay, res_replay_deinit)

/* Runs to @position, or until just after a step that triggers a watch.  It goes on past conflicts.
 */
void res_replay_advance(ResReplay *replay, ResPosition position);

/* Takes the facts of the present position.  @skipped: the layer did not run the step before. */
void res_replay_take_facts(ResReplay *replay, bool skipped);
/* Gives the machine the registers of the thread that takes the next step. */
void res_replay_switch(ResReplay *replay);
void res_replay_note_conflict(ResReplay *replay, ResPosition position, bool in_memory,
                              uint64_t where);

typedef struct {
    ResTrack track;
    ResRegisters registers;
    ResRegisters *parked;
    uint32_t thread;
    ResPages *pages;
} ResCheckpoint;

ResCheckpoint *res_checkpoint_new(ResReplay *replay);
/* Only where there is one thread. */
ResCheckpoint *res_checkpoint_copy(const ResCheckpoint *checkpoint);
void res_checkpoint_free(ResCheckpoint *checkpoint);
void res_replay_restore(ResReplay *replay, const ResCheckpoint *checkpoint);

/* The index of the oldest of @facts that is newer than @position. */
size_t res_first_fact_after(const GArray *facts, ResPosition position);
