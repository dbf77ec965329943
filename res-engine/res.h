/* libres: how a crashed x86-64 Linux program got to its core, with nothing recorded.
 *
 * A session holds one core and its suffix: the steps that lead up to the core.  Position 0 is the
 * core itself, and position n is the state just before the step n steps back.
 *
 *     char *error = NULL;
 *     ResSession *session = res_session_open("./server", "core", NULL, &error);
 *     if (!session)
 *         errx(1, "%s", error);
 *     res_session_synthesize(session, 0, 0);
 *     ResStep step;
 *     for (uint64_t position = 1; res_session_step(session, position, &step); position++) {
 *         uint64_t rax;
 *         if (res_session_register(session, position, "rax", &rax) <= RES_GRADE_LIKELY)
 *             printf("%#lx: rax = %#lx\n", step.pc, rax);
 *     }
 *     res_session_free(session);
 *
 * Build with `pkg-config --cflags --libs libres`.  Use the library from one thread at a time.
 *
 * A function that fails sets *error, unless @error is NULL, to one line that names the cause and
 * the way out.  The caller releases it with free(). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* How far a step or a value can be trusted, best first. */
typedef enum {
    RES_GRADE_PROVEN,  /* holds in every execution that ends in this core */
    RES_GRADE_LIKELY,  /* the best-supported reading */
    RES_GRADE_GUESSED, /* one of several that fit equally */
    RES_GRADE_UNKNOWN, /* of a value only: there is none to give */
} ResSessionGrade;

typedef struct {
    uint64_t pc;
    int lwp; /* the kernel's id of the thread */
    ResSessionGrade grade;
    /* Not one instruction, but a stretch from pc that is not spelled out, such as a call. */
    bool is_summary;
} ResStep;

typedef struct ResSession ResSession;

/* Opens @core, which @program dumped, with no steps yet.  Libraries are sought under @sysroot,
 * unless that is NULL.  Returns NULL on failure. */
ResSession *res_session_open(const char *program, const char *core, const char *sysroot,
                             char **error);
/* Opens a saved suffix, and the core and program that it names.  Returns NULL on failure. */
ResSession *res_session_load(const char *path, char **error);
/* Writes the suffix, whole or not at all, in the format of `res synth -o`. */
bool res_session_save(const ResSession *session, const char *path, char **error);
/* @session may be NULL. */
void res_session_free(ResSession *session);

/* One line for each thing that is missing but not fatal, such as a library; then NULL.  They last
 * as long as the session. */
const char *const *res_session_warnings(const ResSession *session);

/* Goes further back, for at most @seconds and by at most @steps; 0 sets no limit.  With neither
 * limit it stops soon after the origin of the failing value, and within ten seconds.  Steps that
 * were already there keep their positions.  Returns the number of steps in all. */
uint64_t res_session_synthesize(ResSession *session, double seconds, uint64_t steps);
uint64_t res_session_step_count(const ResSession *session);

/* The rest take any position, but are fastest at or next to the one asked about last. */

/* False unless @position is from 1 to the number of steps. */
bool res_session_step(ResSession *session, uint64_t position, ResStep *step);

/* These two return the grade of @value, which is never better than that of the step at @position.
 * They return RES_GRADE_UNKNOWN, and leave @value alone, if any bit is unknown or an argument is
 * out of range. */

/* @name is that of a 64-bit general register, "rax" to "r15", in the step's thread.  At position 0
 * that is the thread of step 1, or else the one that took the signal. */
ResSessionGrade res_session_register(ResSession *session, uint64_t position, const char *name,
                                     uint64_t *value);
/* The 1 to 8 bytes at @address, as a little-endian number. */
ResSessionGrade res_session_memory(ResSession *session, uint64_t position, uint64_t address,
                                   unsigned size, uint64_t *value);

#ifdef __cplusplus
}
#endif
