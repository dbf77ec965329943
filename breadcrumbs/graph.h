/* The control flow of one function, as it was before anything was added. */
#pragma once

#include "breadcrumbs/bitcode.h"

typedef struct Block Block;

typedef struct {
    Block *from;
    unsigned successor; /* of its terminator */
    bool marked;
    bool needed; /* an edge without a mark relies on this one's */
} Edge;

struct Block {
    LLVMBasicBlockRef code; /* NULL for the exit, which every return leads to */
    LLVMValueRef terminator;
    GArray *edges; /* those that lead to it */
    Block *dominator;
    unsigned order;   /* in reverse postorder */
    unsigned visit;   /* for whoever walks the graph */
    bool is_recorded; /* the ring is to tell by which edge it was entered */
};

/* The reachable blocks in reverse postorder, and last the exit.  The caller frees it. */
GPtrArray *cc_graph_new(LLVMValueRef function);

static inline Edge *cc_edge(const Block *block, guint index) {
    return &g_array_index(block->edges, Edge, index);
}
