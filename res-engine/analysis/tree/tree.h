/* A stretch of one thread's history as calls, inlined calls, loops and source lines.
 *
 * It follows from the path alone.  Position 0 counts as a step, so that the tree ends in the place
 * where the program died. */
#pragma once

#include "analysis/tree/site.h"
#include "suffix/suffix.h"

typedef enum {
    RES_NODE_CALL,
    RES_NODE_INLINE,
    RES_NODE_LOOP,
    RES_NODE_LINE, /* without line information, a run of instructions */
    RES_NODE_SUMMARY,
} ResNodeKind;

typedef struct ResNode {
    ResPosition oldest, newest;
    const ResSite *site;         /* of its oldest step; for a call through a stub, of the entry */
    const ResFunction *function; /* of a call, inlined or not; or NULL */
    const char *import;          /* of a call through a stub */
    /* A loop has no children of its own: it spans these, which are its parent's. */
    struct ResNode *first, *last;
    struct ResNode *parent, *next;
    uint32_t rounds;               /* how often a loop's head ran */
    uint8_t kind;                  /* ResNodeKind */
    uint8_t grade;                 /* the worst among its steps */
    bool is_entered, has_returned; /* within the tree */
    bool is_tail_call, is_library, calls_user_code;
} ResNode;

typedef struct {
    const ResSuffix *suffix;
    int lwp;
    ResSites *sites;
    ResNode top;       /* its children are the outermost calls */
    GPtrArray *chunks; /* hold the nodes */
} ResTree;

/* Of the steps of thread @lwp from @oldest to @newest, or else of its next one. */
ResTree *res_tree_new(ResSuffix *suffix, int lwp, ResPosition oldest, ResPosition newest);
void res_tree_free(ResTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResTree, res_tree_free)

/* Where the tree's thread is once it has taken step @position. */
static inline ResPosition res_tree_after(const ResTree *tree, ResPosition position) {
    return position ? res_suffix_step_from(tree->suffix, tree->lwp, position - 1) : 0;
}

static inline bool res_node_holds(const ResNode *node, ResPosition position) {
    return node->newest <= position && position <= node->oldest;
}

/* The innermost call, inlined or not, that holds @position; else the top. */
const ResNode *res_tree_call_at(const ResTree *tree, ResPosition position);

/* Copies of what lies directly in @node, as ResNode and oldest first, with loops folded.  Of a loop
 * it gives the round that holds @focus, or else the last, and sets @round to its number.  With
 * @user_code_only, it gives just the calls that lead out of a library. */
GArray *res_node_unfold(const ResNode *node, ResPosition focus, bool user_code_only,
                        uint32_t *round);
