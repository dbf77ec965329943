/* The function that a node calls, with its arguments and its result where they are known. */
#pragma once

#include "analysis/layers.h"
#include "analysis/tree/tree.h"

typedef struct {
    const char *name; /* or NULL */
    char *value;      /* NULL if it is unknown */
} ResArgument;

typedef struct {
    char *function;
    GArray *arguments; /* of ResArgument; NULL if it is not even known how many there are */
    char *result;      /* or NULL */
    ResGrade grade;    /* the worst of those values */
} ResSignature;

void res_signature_deinit(ResSignature *signature);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ResSignature, res_signature_deinit)

/* False unless @node is a call, or the summary of a call whose callee is known. */
bool res_node_signature(ResLayers *layers, const ResTree *tree, const ResNode *node,
                        ResSignature *signature);

/* For a common function of the C and C++ libraries, a letter for its result and one for each
 * parameter: int, long, unsigned size, pointer, string or void.  Else NULL. */
const char *res_library_prototype(const char *symbol);
