/* The breadcrumbs in a core: for each thread, the last sites that it passed.
 *
 * A site is a few instructions that `res cc` added.  Each time that a thread completes the last of
 * them, its ring gains one entry, and nothing else adds any.  So whoever follows a thread, forward
 * or backward, takes one entry at each such instruction, and the two must agree. */
#pragma once

#include "corefile/core.h"
#include "crumbs/format.h"

typedef struct {
    ResRange code;   /* from its first instruction to just inside its last */
    uint64_t commit; /* that last instruction, which stores a register as the ring's head */
    uint32_t id;
    bool follows_target; /* as in its ResSiteRecord */
    bool is_unique;      /* by chance, two sites may have one id */
} ResSite;

static inline ResSiteKind res_site_kind(uint32_t id) {
    return (ResSiteKind)(id >> RES_SITE_KIND_SHIFT);
}

typedef struct {
    uint32_t id;
    uint32_t value; /* at the commit: esp before a call, r11 for a value */
    uint16_t head;  /* what the commit stored */
} ResCrumb;

/* A signal's handler ran and returned, and left no entries. */
typedef struct {
    uint64_t pc;    /* of the instruction that ran after it */
    uint32_t newer; /* the entries that were made after it */
} ResInterruption;

typedef enum {
    RES_RING_WHOLE,       /* it holds every entry since the thread began */
    RES_RING_WRAPPED,     /* older entries have made way */
    RES_RING_OVERWRITTEN, /* by something else; only entries newer than the damage are kept */
} ResRingState;

typedef struct {
    ResRange memory;
    ResRingState state;
    const ResCrumb *crumbs; /* newest first */
    uint32_t count;
    ResInterruption interruptions[RES_INTERRUPTIONS];
    uint32_t interruption_count;
} ResRing;

/* The pointer that was called, where the entry @at is of a site that follows its target. */
static inline uint64_t res_ring_pointer_before(const ResRing *ring, uint32_t at) {
    return (uint64_t)ring->crumbs[at + 1].value << 32 | ring->crumbs[at + 2].value;
}

/* Owns everything that it hands out. */
typedef struct ResCrumbs ResCrumbs;

/* Never NULL.  @core must outlive the result. */
ResCrumbs *res_crumbs_new(const ResCore *core);
void res_crumbs_free(ResCrumbs *crumbs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResCrumbs, res_crumbs_free)

/* NULL if the process was built without breadcrumbs, or the core lacks that memory. */
const ResRing *res_crumbs_ring(ResCrumbs *crumbs, const ResThread *thread);
/* The site that the instruction at @pc is part of, or NULL. */
const ResSite *res_crumbs_site_at(const ResCrumbs *crumbs, uint64_t pc);
/* A site with that id, or NULL. */
const ResSite *res_crumbs_site(const ResCrumbs *crumbs, uint32_t id);

/* Whether the build followed the entry of a plan that has this id; and whether it followed any. */
bool res_crumbs_follow_entry(const ResCrumbs *crumbs, uint32_t id);
bool res_crumbs_follow_plan(const ResCrumbs *crumbs);

/* One line for each thing that is not believed, ended by NULL.  It reads every ring. */
const char *const *res_crumbs_warnings(ResCrumbs *crumbs);
