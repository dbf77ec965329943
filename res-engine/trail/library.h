/* Calls into the C and C++ libraries, and what the well-known ones do with their arguments. */
#pragma once

#include "corefile/functions.h"
#include "models/library.h"
#include "models/syscalls.h"
#include "trail/trail.h"

typedef struct {
    ResPosition position; /* of the call or tail call */
    const char *name;     /* untrusted; NULL if the callee has none */
    const ResCallModel *model;
} ResCall;

/* Whether @pc is in a runtime library or a PLT, or in the part of a static program that has no
 * lines when the rest has. */
bool res_trail_is_library(ResTrail *trail, uint64_t pc);
/* Whether it is that, or comes from a system header, even if inlined. */
bool res_trail_is_foreign(ResTrail *trail, uint64_t pc);

/* Whether @pc is the user's own code, or a system header's that is inlined into it.  Gives the
 * user's @function and @line, as far as they are known. */
bool res_trail_own_line(ResTrail *trail, uint64_t pc, const ResFunction **function, ResLine *line);
/* Moves @position out to the innermost frame that runs such code. */
bool res_trail_step_out_to_own(ResTrail *trail, ResPosition *position);
/* Whether two steps are known to be part of the same line of the user's. */
bool res_trail_share_line(ResTrail *trail, ResPosition a, ResPosition b);

/* The name of the function that @transfer calls or tail-calls, or NULL. */
const char *res_trail_callee_name(ResTrail *trail, const ResInstruction *transfer);

/* The call that step @position makes, if it makes one. */
bool res_trail_call_at(ResTrail *trail, ResPosition position, ResCall *call);
/* The call from outside the libraries that step @position is part of, or is a summary of. */
bool res_trail_call_around(ResTrail *trail, ResPosition position, ResCall *call);
/* The newest call that passes @test, from outside the libraries, and is older than @position. */
bool res_trail_find_call(ResTrail *trail, ResPosition position, bool (*test)(const ResCallModel *),
                         ResCall *call);

/* The newest call, older than @position, that unmapped a @range which holds @address. */
bool res_trail_find_unmapping(ResTrail *trail, ResPosition position, uint64_t address,
                              ResCall *call, ResRange *range);

/* Unknown for RES_NO_ARGUMENT. */
ResBits res_call_argument(ResTrail *trail, ResGrade layer, const ResCall *call, int index);
/* The best layer that knows that argument; RES_PROVEN for RES_NO_ARGUMENT. */
ResGrade res_call_argument_grade(ResTrail *trail, const ResCall *call, int index);
/* The step by which @call returns, or 0 if it has not. */
ResPosition res_call_return(ResTrail *trail, const ResCall *call);
/* Unknown if it has not returned. */
ResBits res_call_result(ResTrail *trail, const ResCall *call);
/* What @call wrote for its caller, by its model; empty if that is not known. */
ResRange res_call_written(ResTrail *trail, const ResCall *call);

/* The model of the system call that step @position makes, and its six @arguments; or NULL. */
const ResSyscall *res_trail_syscall(ResTrail *trail, ResPosition position, ResBits *arguments);
