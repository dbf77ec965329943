/* A routine while it is being recovered.
 *
 * Recovery goes in rounds, since jump tables lead to code and code decides the tables.  A Site
 * lasts for all of them and holds what has been learnt of one instruction; the Nodes, which are
 * the blocks, are formed anew in each round from the sites that can be reached. */
#pragma once

#include "flow/private.h"
#include "x86/abi.h"

/* From an open jump to code that nothing else leads to.  The routine does not list these. */
#define EDGE_PRESUMED ((ResEdgeKind)(RES_EDGE_LANDING + 1))

typedef struct Site Site;
typedef struct Node Node;

typedef struct {
    Site *to;
    ResEdgeKind kind;
} Transfer;

struct Site {
    const ResInstruction *instruction;
    Function *function;  /* or NULL */
    Site *next;          /* NULL if control never gets there from here */
    Site *taken;         /* the target of a direct jump or branch, or the landing pad of a call */
    GArray *transfers;   /* of Transfer, for an indirect jump */
    GHashTable *targets; /* the addresses that @transfers go to */
    bool expanded;       /* @next and @taken are set */
    bool questioned;     /* a call whose callee was asked whether it returns */
    bool open;           /* an indirect jump with unknown targets */
    bool presumes;       /* it has presumed transfers, and so stays open */
    bool indexes;        /* an indirect jump that adds two unknowns, as if for a table */
    bool side_entry;
    uint16_t spared; /* by a call, of the general registers, as far as was asked */

    /* Of the latest round that reached it. */
    unsigned round;
    bool leads;
    Node *node;
    int32_t height;
};

/* What the general registers hold: a constant, an offset from rsp at the entry, or neither. */
typedef struct {
    uint64_t values[RES_GENERAL_COUNT];
    uint16_t constant, on_stack; /* a bit for each register */
} Values;

typedef struct {
    Node *node; /* at the other end */
    ResEdgeKind kind;
} Link;

struct Node {
    uint32_t index;
    Site *first, *last;
    Link *successors, *predecessors;
    uint32_t successor_count, predecessor_count;
    Values values;   /* before the first instruction */
    uint32_t family; /* equal for blocks of one function and its cold parts */
    Node *dominator;
};

typedef struct {
    ResFlow *flow;
    Site *entry;
    GHashTable *sites; /* by address */
    bool partial, returns_twice;

    /* Of the latest round. */
    unsigned round;
    GPtrArray *reached; /* of Site, block after block */
    Node *nodes;        /* by address */
    uint32_t node_count;
    Link *links;
    bool heights_clash; /* two ways into some block disagree */
} Graph;

/* False if there is no instruction at @entry. */
bool res_graph_init(Graph *graph, ResFlow *flow, uint64_t entry);
void res_graph_deinit(Graph *graph);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Graph, res_graph_deinit)

/* The site at @address if the latest round reached it, else NULL. */
Site *res_graph_reached(const Graph *graph, uint64_t address);
/* Lets the indirect @jump go to @target from the next round on.  Returns whether that is news. */
bool res_graph_add_transfer(Graph *graph, Site *jump, uint64_t target, ResEdgeKind kind);
/* Starts a round. */
void res_graph_form_blocks(Graph *graph);

/* The next instruction of the same block, or NULL. */
static inline Site *res_site_following(const Site *site) {
    return site == site->node->last ? NULL : site->next;
}

static inline bool res_site_is_indirect_jump(const Site *site) {
    return site->instruction->control == RES_CONTROL_JUMP && site->instruction->indirect;
}

static inline bool res_call_preserves(const Site *call, unsigned slot) {
    return slot == RES_RSP || res_abi_is_preserved(slot) ||
           (slot < RES_GENERAL_COUNT && call->spared >> slot & 1);
}

static inline bool res_heights_may_agree(int32_t a, int32_t b) {
    return a == b || a == RES_HEIGHT_UNKNOWN || b == RES_HEIGHT_UNKNOWN;
}

/* The stages of recovery.  One that returns true has changed the sites, and needs a new round. */

/* Sets the values of each node and the height of each site. */
void res_graph_propagate_values(Graph *graph);
/* Adds the targets of indirect jumps, and says which stay open. */
bool res_graph_resolve_jumps(Graph *graph);
void res_graph_group_families(Graph *graph);
/* Adds the code that only an open jump can lead to. */
bool res_graph_presume_targets(Graph *graph);
bool res_graph_mark_side_entries(Graph *graph);
void res_graph_find_dominators(Graph *graph);

/* Runs them all.  NULL if there is no instruction at @entry. */
const ResRoutine *res_flow_recover(ResFlow *flow, uint64_t entry);
/* Copies the finished graph to memory that belongs to the flow. */
const ResRoutine *res_graph_publish(const Graph *graph);
