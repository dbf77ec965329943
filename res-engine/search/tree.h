/* Histories that share their newer moves, and one walker that goes from one to another. */
#pragma once

#include "search/walker.h"

typedef struct ResNode ResNode;

/* A history, as its oldest move and the history before that was added. */
struct ResNode {
    ResNode *parent;
    ResMove move;
    uint32_t references, depth;
    uint64_t steps;
    uint64_t walked;         /* the steps that are not spliced */
    const ResRegion *region; /* if the move is guessed */
    bool ends_region;        /* the walker skips the whole region here, and stays put before */
    uint64_t path;           /* a hash of every move */
    uint64_t state;          /* a hash of this move and of what is known after it */
    double prior;            /* in bits, of all its moves and of the guesses that it has given up */
    double score;            /* the prior and the evidence; an estimate until it has been walked */
    bool retried;            /* it repeats another node, with more care */
    bool detaches;           /* the walker lets go of later states before the move */
    bool finished;           /* nothing can come before it */
    bool may_bind;           /* no older step of the history shows that its PLT slot was bound */
    ResNode *beaten_by;
    const ResContext *context; /* the transfers that follow the move's start */
    ResContext transfer;
    RES_VECTOR(ResGuess) careful; /* guesses to give up */
};

typedef struct {
    ResNode *node;
    ResWalkerMark before;
} ResTrailEntry;

typedef struct {
    ResWalker walker;
    RES_VECTOR(ResTrailEntry) trail; /* the history that the walker is on, by depth */
    RES_VECTOR(ResNode *) scratch;
    uint32_t settled; /* the nodes of the trail up to this depth are final */
    uint64_t work;    /* steps undone so far */
} ResTree;

void res_tree_init(ResTree *tree, ResScene *scene, const ResHabits *habits);
void res_tree_deinit(ResTree *tree);

static inline ResNode *res_tree_tip(const ResTree *tree) {
    return RES_LAST(tree->trail).node;
}

static inline ResNode *res_tree_at(const ResTree *tree, uint32_t depth) {
    return tree->trail.items[depth].node;
}

static inline ResNode *res_node_ref(ResNode *node) {
    node->references++;
    return node;
}

void res_node_unref(ResNode *node);
/* @prior is the move's, in bits. */
ResNode *res_node_new(ResNode *parent, const ResMove *move, double prior);
ResNode *res_node_ancestor(ResNode *node, uint32_t depth);
/* An ancestor of @a with the moves that it shares with @b. */
ResNode *res_node_common(ResNode *a, ResNode *b);

/* Puts the walker on @node.  If it does not fit the core, the walker is on an ancestor, and @retry
 * is set to a new node for the same history that gives up a guess, or to NULL. */
bool res_tree_walk(ResTree *tree, ResNode *node, ResNode **retry);

/* The first step older than @after at which the trail is at @to, the last instruction of a block.
 * The search starts at the move at @depth, and leaves that at the move where it ended.  0 if the
 * trail ends first, or passes the place in a splice or a summary. */
ResPosition res_tree_find_foothold(const ResTree *tree, ResPlace to, ResPosition after,
                                   uint32_t *depth);
/* The depth of the oldest node on the trail that has at most @steps. */
uint32_t res_tree_depth_at(const ResTree *tree, uint64_t steps);
