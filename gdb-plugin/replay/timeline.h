/* Moves through a suffix as a debugger does: by steps, or up to a breakpoint or watchpoint.
 *
 * Only a breakpoint stops at a hidden entry.  gdb finishes a function in reverse by breaking at its
 * entry, which is how that works from inside a summary. */
#pragma once

#include "view.h"

typedef struct Timeline Timeline;

Timeline *timeline_new(void);
void timeline_free(Timeline *timeline);

/* Shows @layer of @suffix, at the same position if it has one.  @suffix must stay alive until
 * another is shown; everything below needs one. */
void timeline_show(Timeline *timeline, ResSuffix *suffix, ResGrade layer);
View *timeline_view(const Timeline *timeline);
/* The thread that takes the next step. */
int timeline_lwp(const Timeline *timeline);
/* The thread that the latest move stopped for, which may have just taken a step. */
int timeline_stopped_lwp(const Timeline *timeline);

/* Each may be there more than once. */
void timeline_add_breakpoint(Timeline *timeline, uint64_t pc);
void timeline_remove_breakpoint(Timeline *timeline, uint64_t pc);
void timeline_add_watch(Timeline *timeline, ResWatch watch);
void timeline_remove_watch(Timeline *timeline, ResWatch watch);

typedef struct {
    bool backward;
    int lwp;         /* the thread that steps, or goes alone */
    bool alone;      /* the other threads move too, but stop at nothing */
    bool stepping;   /* stop after one step... */
    ResRange within; /* ...or, unless this is empty, at the first pc outside it */
    bool (*interrupted)(void *context);
    void *context;
} Motion;

typedef enum {
    MOVE_STEPPED,
    MOVE_BREAKPOINT,
    MOVE_WATCH,
    MOVE_EXHAUSTED, /* the history has no more in that direction */
    MOVE_INTERRUPTED,
} MoveEnd;

/* For MOVE_WATCH, sets @watch to the one that triggered. */
MoveEnd timeline_move(Timeline *timeline, const Motion *request, ResWatch *watch);
