/* Unknown values (terms), constraints between them, and propagation that can be undone.
 *
 * Propagation is sound but not complete: a conflict is real, and its absence proves nothing.
 *
 * The solver also weighs evidence.  A term that was given its value by the core, or by the outcome
 * of a branch, carries a worth in bits.  The worth follows the value back to whatever it was
 * computed from, and is earned when that turns out to be known already and to agree. */
#pragma once

#include "snapshot/domain.h"
#include "snapshot/vector.h"

typedef uint32_t ResTerm; /* 0 is none */

/* Names the guess that something rests on; 0 is none.  With RES_GUESS_PAIR, it names two such. */
typedef uint32_t ResGuess;
#define RES_GUESS_PAIR UINT32_C(0x80000000)

typedef struct {
    ResGuess sides[2];
} ResGuessPair;

typedef struct {
    ResDomain domain;
    float worth;
    ResGuess guess;
    uint32_t watchers;  /* a list through ResConstraint.next, of 4 * constraint + operand */
    uint32_t tightened; /* times that only its bounds moved */
} ResTermState;

typedef struct {
    uint8_t op, width;
    bool queued;
    ResGuess guess;
    ResTerm terms[4]; /* the result, then the arguments */
    uint32_t next[4];
} ResConstraint;

typedef struct {
    ResTerm term;
    ResTermState before;
} ResTermChange;

typedef struct {
    RES_VECTOR(ResTermState) terms;
    RES_VECTOR(ResConstraint) constraints;
    RES_VECTOR(ResTermChange) trail;
    RES_VECTOR(ResGuessPair) pairs;
    RES_VECTOR(uint32_t) queue;
    RES_VECTOR(uint32_t) alarms; /* that have rung; the caller takes them */
    uint32_t fresh;              /* terms from here on are newer than every mark */
    double evidence;
    bool doubts_coincidences; /* an unconfirmed match with a random number costs evidence */
    uint64_t canary;          /* a random number that is copied all the time */
    bool failed;
    ResGuess blame; /* what the failure rests on */
} ResSolver;

typedef struct {
    uint32_t terms, constraints, trail, pairs;
    double evidence;
} ResSolverMark;

void res_solver_init(ResSolver *solver);
void res_solver_deinit(ResSolver *solver);

/* Marks are taken with nothing left to propagate. */
ResSolverMark res_solver_mark(ResSolver *solver);
void res_solver_undo(ResSolver *solver, const ResSolverMark *mark);

ResTerm res_solver_term(ResSolver *solver, ResBits bits);

static inline const ResDomain *res_solver_domain(const ResSolver *solver, ResTerm term) {
    return &solver->terms.items[term].domain;
}

static inline ResBits res_solver_bits(const ResSolver *solver, ResTerm term) {
    return solver->terms.items[term].domain.bits;
}

/* Both @a and @b. */
ResGuess res_solver_join(ResSolver *solver, ResGuess a, ResGuess b);
/* Lists up to @limit of the single guesses in @guess, and returns how many. */
unsigned res_solver_split(const ResSolver *solver, ResGuess guess, ResGuess *singles,
                          unsigned limit);

/* A conflict in any of these sets .failed, which only an undo clears. */

/* @terms[0] = @op(the rest); arguments that it does not take are 0. */
void res_solver_relate(ResSolver *solver, ResOperator op, unsigned width, const ResTerm terms[4],
                       ResGuess guess);
/* A new term for @op(@a, @b). */
ResTerm res_solver_compute(ResSolver *solver, ResOperator op, unsigned width, ResTerm a, ResTerm b);
void res_solver_equate(ResSolver *solver, ResTerm a, ResTerm b, ResGuess guess);
/* @term has @bits, and it is @worth that much to find the reason. */
void res_solver_observe(ResSolver *solver, ResTerm term, ResBits bits, float worth, ResGuess guess);
void res_solver_bound(ResSolver *solver, ResTerm term, uint64_t low, uint64_t high);
void res_solver_fail(ResSolver *solver, ResGuess blame);

/* Puts @alarm in .alarms when @term becomes exact. */
void res_solver_set_alarm(ResSolver *solver, ResTerm term, uint32_t alarm);

bool res_solver_propagate(ResSolver *solver);

enum { RES_CONSTRAINT_ALARM = UINT8_MAX };
