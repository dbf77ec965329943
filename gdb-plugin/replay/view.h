/* What gdb is shown of the state at one moment: the values of one layer, and nothing else but what
 * it needs to tell frames apart. */
#pragma once

#include "suffix/cursor.h"

/* A position, or one of the hidden entries that the summary at that position passes through. */
typedef struct {
    ResPosition position;
    size_t entry; /* counted from 1; 0 for the position itself */
} Moment;

typedef struct View View;

/* Starts at the core.  @suffix must outlive the result. */
View *view_new(ResSuffix *suffix, ResGrade layer);
void view_free(View *view);

/* The hidden entries of step @position, oldest first.  They belong to the view. */
const ResHiddenEntry *view_entries(View *view, ResPosition position, size_t *count);

Moment view_moment(const View *view);
void view_seek(View *view, Moment moment);
/* Scans from position @from, and is left where the scan stops. */
ResScanStop view_scan(View *view, ResPosition from, const ResScan *scan, size_t *watch);

/* Of the thread that takes the step.  Valid until the view moves. */
const ResRegisters *view_registers(View *view);
/* Of any thread; NULL before its oldest step.  Valid until the next call. */
const ResRegisters *view_thread_registers(View *view, int lwp);
/* As view_read, with what is needed to tell the frames of thread @lwp apart. */
size_t view_thread_read(View *view, int lwp, uint64_t address, size_t size, uint8_t *bytes);
/* Returns how many leading bytes are known. */
size_t view_read(View *view, uint64_t address, size_t size, uint8_t *bytes);
