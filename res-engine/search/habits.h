/* What the program tends to do, learnt by running on from the core.
 *
 * The run only ranks guesses, so it may invent what it cannot know, such as a system call's result.
 */
#pragma once

#include "search/scene.h"
#include "snapshot/vector.h"

typedef struct ResHabits ResHabits;

/* A transfer of control, and those that follow it. */
typedef struct ResContext ResContext;
struct ResContext {
    uint64_t from, to;              /* 0 for a target that is only guessed */
    const ResContext *later[2];     /* the next of all; the next that is not inside its callee */
    const ResContext *after_return; /* the first that follows the end of its activation */
};

/* Runs for at most @steps. */
ResHabits *res_habits_new(ResScene *scene, uint64_t steps);
void res_habits_free(ResHabits *habits);

/* What follows the core, or NULL. */
const ResContext *res_habits_future(const ResHabits *habits);
/* The transfer from @instruction to @to, followed by @later, which may be NULL. */
ResContext res_context_before(const ResInstruction *instruction, uint64_t to,
                              const ResContext *later);

/* How likely it is that the transfer at @from led here; 0 stands for running on into here. */
typedef struct {
    uint64_t from;
    double probability;
} ResArrival;

typedef RES_VECTOR(ResArrival) ResArrivals;

/* Fills @arrivals for @pc, which is followed by @context.  Returns the probability left over. */
double res_habits_predict(ResHabits *habits, uint64_t pc, const ResContext *context,
                          ResArrivals *arrivals);
/* How surprising it is, in bits, that @instruction goes to @to. */
float res_habits_surprise(const ResHabits *habits, const ResInstruction *instruction, uint64_t to);
bool res_habits_ran(const ResHabits *habits, const ResInstruction *transfer);
/* How surprising it is, in bits, that the store at @pc, or a summary if that is 0, hits @address.
 * Takes a ResHabits. */
double res_habits_alias_cost(const void *context, uint64_t pc, uint64_t address);
/* Whether the run wrote @value at @address.  Takes a ResHabits. */
bool res_habits_recurs(const void *context, uint64_t address, uint64_t value);
