/* A reader that goes back over a suffix: its steps, their values, and the calls around them.
 *
 * The rest of this folder follows values on it.  Trails are laid in the guessed layer, which runs
 * every instruction, and graded afterwards against the other two. */
#pragma once

#include "flow/flow.h"
#include "suffix/cursor.h"

/* Stretches of the path that are kept decoded: a million steps in all. */
enum { RES_TRAIL_PAGE_COUNT = 256 };

typedef struct {
    ResSuffix *suffix;
    ResCode *code;
    ResCore *core;
    ResFlow *flow;
    uint64_t steps;
    uint64_t work; /* about how many steps it has walked or replayed */

    /* Each of these is made on first use. */
    ResCursor *cursors[RES_GRADE_COUNT];
    struct ResTrailPage *pages[RES_TRAIL_PAGE_COUNT];
    const ResSegment *segment; /* the latest asked for */
    GHashTable *library_code, *callees;
    GArray *frees;

    int final_lwp; /* the thread that position 0 shows */

    /* Unless NULL, the state that stands for that of position @interrupted_at. */
    ResMachine *interrupted;
    ResPosition interrupted_at;
} ResTrail;

/* @suffix must outlive the trail. */
void res_trail_init(ResTrail *trail, ResSuffix *suffix);
void res_trail_deinit(ResTrail *trail);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ResTrail, res_trail_deinit)

/* Whether it is a whole life: every call and write is then a step, and every system call has facts.
 */
static inline bool res_trail_is_whole(const ResTrail *trail) {
    return res_suffix_stop(trail->suffix) == RES_STOP_START;
}

/* Makes @position show the instruction that a signal stopped, in place of the handler's first. */
void res_trail_interrupt(ResTrail *trail, ResPosition position, const ResRegisters *registers);

/* Makes position 0 show thread @lwp, in place of the one that was signalled. */
void res_trail_select(ResTrail *trail, int lwp);

uint64_t res_trail_pc(ResTrail *trail, ResPosition position);
/* NULL where there is no code. */
const ResInstruction *res_trail_instruction(ResTrail *trail, ResPosition position);
/* RES_SUMMARY_NONE for every step whose instruction the layers run. */
ResSummaryKind res_trail_summary(ResTrail *trail, ResPosition position);
ResGrade res_trail_step_grade(ResTrail *trail, ResPosition position);
/* How sure it is that the thread came to that step, which is surer than the step itself where a
 * guess begins with it. */
ResGrade res_trail_arrival_grade(ResTrail *trail, ResPosition position);

/* The thread that takes step @position; at the core, the one that is selected. */
int res_trail_lwp(ResTrail *trail, ResPosition position);
/* That thread's step before, or else a position beyond the history. */
ResPosition res_trail_before(ResTrail *trail, ResPosition position);
/* Its step after, or else 0. */
ResPosition res_trail_after(ResTrail *trail, ResPosition position);
/* Where step @position leaves its thread, and with what in a register. */
uint64_t res_trail_pc_after(ResTrail *trail, ResPosition position);
ResBits res_trail_register_after(ResTrail *trail, ResGrade layer, ResPosition position,
                                 ResSlot slot);

/* The cursor of @layer, moved to @position. */
ResCursor *res_trail_cursor(ResTrail *trail, ResGrade layer, ResPosition position);
ResBits res_trail_register(ResTrail *trail, ResGrade layer, ResPosition position, ResSlot slot);
/* The values of operation @op of step @position; all unknown if @layer does not run it. */
ResOpValues res_trail_operation(ResTrail *trail, ResGrade layer, ResPosition position, unsigned op);
/* What the instruction at @machine's pc would do, as an array of ResOpValues. */
GArray *res_trail_try(ResMachine *machine, const ResInstruction *instruction);

/* Whether step @position begins a call that is still running at the next position. */
bool res_trail_enters_call(ResTrail *trail, ResPosition position);
/* By how much it deepens the stack of calls. */
int64_t res_trail_depth(ResTrail *trail, ResPosition position);
/* Moves @position to the step before it in the same frame, over any whole call, or else to the
 * frame's own call.  False where the history ends first. */
bool res_trail_step_over(ResTrail *trail, ResPosition *position);
/* Moves @position to the call that made its frame. */
bool res_trail_leave_frame(ResTrail *trail, ResPosition *position);

typedef bool ResCodeTest(void *context, uint64_t pc);
/* Moves @position out to the innermost frame whose code passes @test: to the call, or the tail
 * call, by which that code was left.  It stays if its own pc passes. */
bool res_trail_step_out(ResTrail *trail, ResPosition *position, ResCodeTest *test, void *context);

/* Whether @address could be read. */
bool res_trail_is_mapped(const ResTrail *trail, uint64_t address);
/* Whether the code at @pc reaches its locals through @slot. */
bool res_trail_is_frame_base(const ResTrail *trail, uint64_t pc, ResSlot slot);
