/* The state at any position of a suffix, in one layer, rebuilt from checkpoints. */
#pragma once

#include "ir/machine.h"
#include "suffix/suffix.h"

typedef struct ResCursor ResCursor;

/* Starts at position 0, whose state is the core's.  @suffix must outlive the result. */
ResCursor *res_cursor_new(ResSuffix *suffix, ResGrade layer);
void res_cursor_free(ResCursor *cursor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResCursor, res_cursor_free)

ResPosition res_cursor_position(const ResCursor *cursor);
/* A move by one step, in either direction, takes constant time on average. */
void res_cursor_seek(ResCursor *cursor, ResPosition position);

/* Moves one step toward the core, and tells @observer, which may be NULL, of the step's accesses.
 * It is faster than a seek, since it does not prepare for going back. */
void res_cursor_step(ResCursor *cursor, const ResObserver *observer);

/* Valid until the cursor moves. */
const ResRegisters *res_cursor_registers(ResCursor *cursor);
/* Only for reading and forking. */
ResMemory *res_cursor_memory(ResCursor *cursor);
/* @size is 1 to 8 bytes. */
ResBits res_cursor_load(ResCursor *cursor, uint64_t address, unsigned size);

/* One entry for each operation of the step at the cursor, which does not move; none for a step that
 * this layer does not run.  At position 0, what the instruction at pc would do.  Valid until the
 * next call. */
const ResOpValues *res_cursor_inspect(ResCursor *cursor, size_t *count);

typedef enum { RES_WATCH_READ = 1, RES_WATCH_WRITE = 2 } ResWatchKind;

typedef struct {
    ResRange range;
    unsigned kinds; /* of ResWatchKind; a fact that changes the range counts as a write */
} ResWatch;

typedef struct {
    const uint64_t *breakpoints;
    size_t breakpoint_count;
    const ResWatch *watches;
    size_t watch_count;
    ResRange within;                    /* unless empty, stop at the first pc outside it */
    ResPosition bound;                  /* go no further than this */
    bool (*interrupted)(void *context); /* asked now and then; may be NULL */
    void *context;
} ResScan;

typedef enum {
    RES_SCAN_BREAKPOINT,
    RES_SCAN_WATCH, /* forward, just after the access; backward, just before it */
    RES_SCAN_LEFT,
    RES_SCAN_BOUND,
    RES_SCAN_INTERRUPTED,
} ResScanStop;

/* Moves toward @scan's bound, by at least one step unless it is there, until something stops it.
 * For RES_SCAN_WATCH, @watch is set to the index of the one that did. */
ResScanStop res_cursor_scan(ResCursor *cursor, const ResScan *scan, size_t *watch);
