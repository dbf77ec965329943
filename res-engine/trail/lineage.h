/* Where a value came from: the hops back to its cause, and some way beyond.
 *
 * The cause is the hop at which the value became wrong.  Copies keep a value wrong, and
 * so do the small changes by which an index becomes an address. */
#pragma once

#include "trail/freed.h"

/* What is wrong with the value. */
typedef enum {
    RES_ROLE_VALUE,   /* nothing that shows in the number itself */
    RES_ROLE_ADDRESS, /* it points nowhere */
    RES_ROLE_INDEX,   /* it is too large an index, offset or length */
    RES_ROLE_CONTEXT, /* nothing: it went into the cause */
} ResRole;

typedef enum {
    RES_HOP_COPY,
    RES_HOP_ADJUST, /* an operation that leaves it wrong in the same way */
    RES_HOP_COMPUTE,
    RES_HOP_CONSTANT,
    RES_HOP_TRUNCATE, /* a copy of the low half of a valid pointer */
    RES_HOP_BRANCH,   /* chose the constant; the source is its comparison */
    RES_HOP_FREE,     /* freed the block that the hop before used; there is no source */
    RES_HOP_UNSET,    /* the hop before read a local that its function had not written; this left it
                         there */
    RES_HOP_FRESH,    /* likewise for a block, which this call of malloc handed out as it was */
    RES_HOP_ESCAPE,   /* took the address of a local that was read after its function returned */
    RES_HOP_ALIAS,    /* a store that seems to be what a load from a lost address read */
    RES_HOP_STRAY, /* a load from outside its array; the hops that follow are those of the index */
    RES_HOP_END,   /* see the kind of its source; for an operation, its input is not known */
} ResHopKind;

typedef struct {
    ResHopKind kind;
    ResRole role;
    ResPosition position;
    ResSource source;
} ResHop;

enum { RES_NO_CAUSE = -1 };

typedef struct {
    GArray *hops;  /* of ResHop, newest first */
    int cause;     /* an index, or RES_NO_CAUSE */
    bool is_stale; /* a block was used after it was freed */
    ResFreed freed;
    uint64_t whole_pointer; /* for RES_HOP_TRUNCATE */
    ResRange forbidden; /* mapped, but not for the access that failed: no pointer to it is valid */
} ResLineage;

void res_lineage_init(ResLineage *lineage);
void res_lineage_deinit(ResLineage *lineage);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ResLineage, res_lineage_deinit)

/* Adds the hops of @datum. */
void res_lineage_follow(ResLineage *lineage, ResTrail *trail, ResDatum datum, ResRole role);
/* If @pointer was used to reach @address after a free, notes that.  True if the free is in the
 * history, and so is now the cause. */
bool res_lineage_blame_free(ResLineage *lineage, ResTrail *trail, ResDatum pointer,
                            uint64_t address);

static inline const ResHop *res_lineage_hop(const ResLineage *lineage, unsigned index) {
    return &g_array_index(lineage->hops, ResHop, index);
}

/* Whether it leaves the history before it comes to a cause. */
bool res_lineage_leaves(const ResLineage *lineage);
/* For a summarised call that copied or parsed the datum of @source, where it took that @from. */
bool res_trail_call_input(ResTrail *trail, const ResSource *source, ResDatum *from);
