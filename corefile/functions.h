/* Functions and their variables, as the debug information has them.  They belong to the core, and
 * their names are safe to print. */
#pragma once

#include "corefile/symbols.h"
#include "corefile/types.h"

/* A function's code, or one inlined copy of it. */
typedef struct ResFunction ResFunction;

typedef struct {
    const char *name;            /* a parameter's may be empty */
    const ResFunction *function; /* NULL for a global */
    bool is_parameter;
} ResVariable;

struct ResFunction {
    const char *name;
    const ResFunction *host; /* the function that it is inlined into, or NULL */
    ResLine call;            /* where in the host; the file is NULL if that is not known */
    ResLine declaration;     /* likewise */
};

/* The innermost one, or NULL. */
const ResFunction *res_core_function_at(ResCore *core, uint64_t pc);

/* Its name, with the namespaces and classes that one of internal linkage lacks.  The caller frees
 * it. */
char *res_function_full_name(const ResFunction *function);
/* In the order of their declaration; NULL past the last. */
const ResVariable *res_function_parameter(const ResFunction *function, size_t index);
/* NULL if it returns nothing. */
const ResType *res_function_result(const ResFunction *function);
const ResType *res_variable_type(const ResVariable *variable);
