/* Call frame information, and the live frames of a thread. */
#pragma once

#include "corefile/state.h"

/* The code that one FDE covers: a function, a cold part, or a whole PLT. */
typedef struct {
    ResRange range;
    uint64_t lsda;  /* the address of its exception table, or 0 */
    uint64_t place; /* of the FDE itself */
    bool is_signal_return;
} ResFde;

/* Sorted by address; indexed on first use. */
const ResFde *res_core_fdes(ResCore *core, const ResModule *module, size_t *count);
const ResFde *res_core_fde_at(ResCore *core, uint64_t pc);

/* Just before @pc the CFA is @base + @offset.  False where there is no rule that simple. */
bool res_core_cfa_rule(ResCore *core, uint64_t pc, ResRegister *base, int64_t *offset);
/* Just before @pc the caller's @slot is saved at the CFA + @offset.  False if it is not. */
bool res_core_save_rule(ResCore *core, uint64_t pc, ResRegister slot, int64_t *offset);

typedef struct {
    uint64_t pc;      /* a return address, unless it is frame 0 or @interrupted */
    bool interrupted; /* a signal stopped it just before pc */
    uint64_t context; /* if @interrupted, the address of its ucontext_t */
    /* In a caller only rsp and callee-saved registers can be known: as on return to it. */
    ResBits general[RES_GENERAL_COUNT];
} ResFrame;

/* The frames above @registers, innermost first, as ResFrame.  Only call frame information and
 * the code itself are followed, never a guess.  The list stops before a frame whose pc is not in
 * executable memory or whose stack pointer does not rise; @complete says whether it reached the
 * outermost frame.  Frame 0 is always there, and only across a signal may the stack pointer fall.
 */
GArray *res_core_unwind(ResCore *core, const ResRegisters *registers, size_t limit, bool *complete);

/* One frame at a time, in any state. */
ResFrame res_frame_innermost(const ResRegisters *registers);
/* An address inside the instruction that @frame is running: in a caller, its call. */
static inline uint64_t res_frame_pc(const ResFrame *frame, bool is_innermost) {
    return is_innermost || frame->interrupted ? frame->pc : frame->pc - 1;
}
/* The stack pointer before the call that made @frame: exact, or else wholly unknown. */
ResBits res_frame_cfa(const ResState *state, const ResFrame *frame, bool is_innermost);
/* False where res_core_unwind would stop, but for a cycle through signal frames. */
bool res_frame_caller(const ResState *state, const ResFrame *frame, bool is_innermost,
                      ResFrame *caller);

/* Unwinds one frame that has no call frame information, from its code. */
typedef bool ResCallerFinder(void *context, const ResState *state, const ResFrame *frame,
                             bool is_innermost, ResFrame *caller);
/* The functions above fall back on the oldest finder that has not been removed. */
void res_core_add_caller_finder(ResCore *core, ResCallerFinder *find, void *context);
void res_core_remove_caller_finder(ResCore *core, void *context);

/* The registers that the kernel saved in the signal frame whose ucontext_t is at @context.  The
 * fs and gs bases are not among them, and come out unknown. */
bool res_core_signal_context(ResCore *core, uint64_t context, ResRegisters *registers);
