/* A condition on registers and memory, as gdb compiles it: the bytecode of an agent expression. */
#pragma once

#include "corefile/error.h"
#include "corefile/registers.h"
#include "snapshot/solver.h"

typedef struct ResCondition ResCondition;

/* @listing has a line "OFFSET NAME [OPERAND]" for each operation, as `maint agent-eval` prints. */
ResCondition *res_condition_parse(const char *listing, GError **error);
void res_condition_free(ResCondition *condition);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResCondition, res_condition_free)
ResCondition *res_condition_copy(const ResCondition *condition);

/* The state that a condition is about. */
typedef struct {
    ResSolver *solver;
    uint64_t pc;
    ResTerm (*read_register)(void *context, ResRegister slot);
    ResTerm (*load)(void *context, ResTerm address, unsigned size);
    void *context;
    void (*divides)(void *context, ResTerm divisor); /* told before each division */
} ResConditionState;

/* Its && and || give a condition several ways to be evaluated, numbered from 0. */
unsigned res_condition_ways(const ResCondition *condition);
/* Requires of @state that the condition goes that @way, and has that @outcome.  The caller
 * propagates. */
void res_condition_require(const ResCondition *condition, unsigned way, bool outcome,
                           const ResConditionState *state);
