/* What a few consecutive blocks compute, as terms over the registers at their start.  This is how
 * the target of an indirect jump is tied to the comparison that guards it. */
#pragma once

#include "flow/graph.h"

/* Further codes, after those of the IR. */
enum { TERM_CONSTANT = RES_IR_CLOBBER + 1, TERM_OPAQUE };

typedef struct Term Term;
struct Term {
    uint8_t code, width;
    const Term *args[3];
    uint64_t number;  /* a constant, or what a load adds to its address */
    unsigned version; /* of a load: how many stores up to the last that may have hit it */
};

/* @offset + @scale * @index.  Without an index it is a constant. */
typedef struct {
    uint64_t offset, scale;
    const Term *index;
} Linear;

typedef struct {
    uint64_t most;
    bool compared; /* a branch checked it; otherwise only masks and widths limit it */
} Bound;

typedef struct Path Path;

Path *res_flow_path_new(void);
void res_flow_path_free(Path *path);

/* Runs @count blocks, last in @links first, each left by an edge of its link's kind.  Returns where
 * the jump that ends links[0] goes.  Terms last until the next run. */
const Term *res_flow_path_run(Path *path, const Link *links, unsigned count);

Linear res_flow_path_linear(const Path *path, const Term *term);
/* The most that @term can be, unsigned, at the end of the path. */
Bound res_flow_path_bound(const Path *path, const Term *term);
