/* Follows a thread's ring of breadcrumbs backward, beside a walker.
 *
 * Undoing a site takes the ring's next entry, and conflicts unless that is the site's own.  A
 * summary may hide any number of entries.  The place in the ring is then lost until a site before a
 * call, whose entry has the stack pointer and so cannot be mistaken for one from inside that call.
 */
#pragma once

#include "search/effects.h"

typedef enum {
    RES_HIDES_NOTHING,
    RES_HIDES_CALLBACKS, /* only if the C library called the program; assumed not, but for proof */
    RES_HIDES_CRUMBS,
    RES_HIDES_SIBLINGS, /* entries of the frame itself too, as between setjmp and longjmp */
} ResHiding;

typedef struct {
    uint32_t next;  /* the entries before this one are newer than the walker's place */
    uint8_t hiding; /* ResHiding: whether more are */
    uint64_t below; /* if so, they were made with the stack pointer below this */
} ResRingCursor;

/* Whether the next entry is the one that a site would have to match. */
static inline bool res_ring_is_placed(const ResRingCursor *cursor, ResGrade layer) {
    return cursor->hiding == RES_HIDES_NOTHING ||
           (cursor->hiding == RES_HIDES_CALLBACKS && layer != RES_PROVEN);
}

/* Whether no site can give the place in the ring again. */
static inline bool res_ring_is_lost(const ResRingCursor *cursor) {
    return cursor->hiding >= RES_HIDES_CRUMBS && cursor->below == UINT64_MAX;
}

/* Whether the place is known, and there is such an entry. */
static inline bool res_ring_is_guided(const ResScene *scene, const ResRingCursor *cursor,
                                      ResGrade layer) {
    return scene->ring && cursor->next < scene->ring->count && res_ring_is_placed(cursor, layer);
}

static inline const ResSite *res_scene_site_at(const ResScene *scene, uint64_t pc) {
    return scene->ring ? res_crumbs_site_at(scene->cast->crumbs, pc) : NULL;
}

/* Goes back over @site, where the stack pointer was @sp.  False if the ring rules that out.
 * Sets @crumb to its entry, or to NULL if that is not known. */
bool res_ring_take(const ResScene *scene, ResRingCursor *cursor, ResGrade layer,
                   const ResSite *site, ResBits sp, const ResCrumb **crumb);
/* Goes back over code that ran with the stack pointer @below that. */
void res_ring_hide(ResRingCursor *cursor, ResHiding hiding, ResBits below);

/* Whether a signal's handler that has returned may have run just before the instruction at @pc;
 * or, if that is 0, anywhere in a stretch that ends here. */
bool res_ring_is_interrupted(const ResScene *scene, const ResRingCursor *cursor, ResGrade layer,
                             uint64_t pc);

/* What the call that ends @block may hide, and what the code of @effects may. */
ResHiding res_call_hiding(ResScene *scene, const ResBlock *block);
ResHiding res_effects_hiding(ResScene *scene, const ResEffects *effects, ResPlace place);

/* Whether every way back through @move soon comes to a site that is not the ring's next. */
bool res_ring_rules_out(ResScene *scene, const ResRingCursor *cursor, ResGrade layer,
                        const ResMove *move);
/* Drops those of @moves that it rules out. */
void res_ring_filter(ResScene *scene, const ResRingCursor *cursor, ResGrade layer, ResMoves *moves);
/* Where the ring says that the indirect call which ends @block went, if that call has just returned
 * with the stack pointer @sp.  False if it does not. */
bool res_ring_target(const ResScene *scene, const ResRingCursor *cursor, const ResBlock *block,
                     ResBits sp, uint64_t *target);
/* The routine there, or NULL. */
const ResRoutine *res_ring_callee(ResScene *scene, const ResRingCursor *cursor,
                                  const ResBlock *block, ResBits sp);
/* The same as a ResCalleeFinder, whose context is a scene. */
const ResRoutine *res_ring_live_callee(void *context, const ResInstruction *call, ResBits sp);
/* Whether the ring shows that such a call, be it direct, added nothing to it. */
bool res_ring_call_is_silent(const ResScene *scene, const ResRingCursor *cursor,
                             const ResBlock *block, ResBits sp);
bool res_call_has_site(const ResScene *scene, const ResBlock *block);
/* Whether it is known to push no arguments, which would come after its site. */
bool res_call_pushes_nothing(const ResScene *scene, const ResBlock *block);
