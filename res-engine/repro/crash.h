/* The failure to bring about again: a signal or a hang, with its places and call stacks. */
#pragma once

#include "corefile/state.h"
#include "ir/code.h"
#include "repro/tally.h"
#include "snapshot/vector.h"

/* Where one thread was. */
typedef struct {
    RES_VECTOR(uint64_t) pcs; /* innermost first; all but the first are return addresses */
    /* Its instructions outside the runtime libraries, innermost first: mostly calls. */
    RES_VECTOR(uint64_t) sites;
    uint64_t signature;  /* of the return addresses among those */
    uint64_t waited_for; /* the word of its futex, or 0 */
    char *names;         /* of the functions of its sites */
} ResStack;

typedef struct {
    ResCode *code;
    int signal;
    bool is_hang; /* every thread slept, and the signal came from outside */
    bool is_overflow;
    bool is_by_name; /* for another build, in which only the names of functions are the same */
    /* Of a hang, every thread's.  Else that of the signalled one, and those of any deadlock that it
     * was watching for. */
    RES_VECTOR(ResStack) stacks;
    ResRange failing; /* the code that would fault */
} ResCrash;

/* NULL, with the reason, if the core shows no failure that the program brought on itself. */
ResCrash *res_crash_new(ResCode *code, GError **error);
/* The same failure in @code, which is of another build. */
ResCrash *res_crash_translate(const ResCrash *crash, ResCode *code);
void res_crash_free(ResCrash *crash);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResCrash, res_crash_free)

void res_stack_init(ResStack *stack, const ResState *state);
void res_stack_deinit(ResStack *stack);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ResStack, res_stack_deinit)

static inline bool res_crash_has_waits(const ResCrash *crash) {
    return crash->is_hang || crash->stacks.count > 1;
}

/* Whether a run's @stack counts as the crash's stack number @index. */
bool res_crash_has_stack(const ResCrash *crash, unsigned index, const ResStack *stack);

/* Whether @pc is in the program or a library other than the runtime's. */
static inline bool res_is_own_code(const ResCore *core, uint64_t pc) {
    const ResModule *module = res_core_module_at(core, pc);
    return module && !module->is_runtime;
}
