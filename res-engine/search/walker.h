/* A snapshot that is moved back along a history, with undo. */
#pragma once

#include "search/crumbs.h"
#include "search/habits.h"
#include "snapshot/snapshot.h"

enum { RES_SAVED_COUNT = 6 };

/* What is known of a returned call's entry from its exit. */
typedef struct {
    uint32_t outer;
    ResTerm entry_sp;
    ResTerm saved[RES_SAVED_COUNT]; /* 0 where the callee is not trusted to preserve it */
} ResCallRecord;

/* The @count registers from @slot up were last written at @moment; the first then had @term. */
typedef struct {
    ResMoment moment;
    ResTerm term;
    uint16_t slot, count;
    bool unrun; /* by something that a replay does not run */
} ResDefinition;

/* Guessed steps: one of several ways between two places, and what any of them may write. */
typedef struct {
    ResMoves moves;
    ResRegisterSet registers;
    ResRanges memory; /* and maybe more */
    bool calls;       /* some way writes below the stack pointer */
} ResRegion;

typedef struct {
    ResPlace place;
    uint64_t steps;
    uint64_t begun;    /* the steps of other threads that are newer than all of this one's */
    uint32_t detached; /* records before this one say nothing of saved registers */
    uint32_t record;   /* of the place's activation; 0 if that is live */
    /* A function overwrote a register that it had saved, so callees cannot be trusted. */
    bool smashed;
    ResRingCursor ring;
} ResWalkerState;

/* A thread that was put aside for another. */
typedef struct {
    ResScene *scene;
    ResWalkerState at;
    ResTerm registers[RES_REGISTER_COUNT];
} ResParked;

typedef struct {
    ResScene *scene;
    const ResHabits *habits; /* to weigh evidence and guesses; NULL in the proven layer */
    ResGrade layer;
    ResSnapshot snapshot;
    ResWalkerState at;
    RES_VECTOR(ResCallRecord) records;
    RES_VECTOR(ResDefinition) definitions; /* latest first */
    RES_VECTOR(ResParked) parked;          /* one for each switch, latest first */
    RES_VECTOR(ResPosition) interruptions; /* the steps after which a handler ran and returned */
    ResTerm temporaries[RES_SLOT_COUNT];
    ResTerm call_target;   /* of the last indirect call that was summarised */
    bool unrun;            /* what is being undone is not for a replay to run */
    bool keeps_dead_loads; /* they reveal no value, but show that their address was mapped */
} ResWalker;

typedef struct {
    ResSnapshotMark snapshot;
    ResWalkerState at;
    ResScene *scene;
    uint32_t records, definitions, parked, interruptions;
} ResWalkerMark;

/* Starts at the core.  In the proven layer it assumes nothing beyond what the manual lists. */
void res_walker_init(ResWalker *walker, ResScene *scene, const ResHabits *habits, ResGrade layer);
void res_walker_deinit(ResWalker *walker);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ResWalker, res_walker_deinit)

ResWalkerMark res_walker_mark(ResWalker *walker);
void res_walker_undo(ResWalker *walker, const ResWalkerMark *mark);

ResBits res_walker_register(const ResWalker *walker, ResRegister slot);

/* As res_choices_of_exit for the @call that has just returned, wherever the ring says it went. */
bool res_walker_exits(const ResWalker *walker, const ResMove *call, ResMoves *moves);

/* After any of these, the caller settles the snapshot. */

void res_walker_move(ResWalker *walker, const ResMove *move);
/* Takes @condition to hold here, by that @way. */
void res_walker_assume(ResWalker *walker, const ResCondition *condition, unsigned way);
/* Goes back over @steps steps to the final instruction of the place's dominator, or to its call,
 * knowing only what any way between them may do. */
void res_walker_leap(ResWalker *walker, ResPlace to, uint64_t steps);
/* Goes back over @count moves of @region, knowing only what the region may write. */
void res_walker_skip(ResWalker *walker, const ResRegion *region, const ResMove *moves,
                     size_t count);
void res_walker_clobber_all_but_stack(ResWalker *walker);
/* Takes no step, but lets go of what ties the state to later ones. */
void res_walker_detach(ResWalker *walker);
/* Puts a new walker where @other is, knowing only its stack pointer and its place in the ring. */
void res_walker_join(ResWalker *walker, const ResWalker *other);
/* Goes on with the thread of @scene, from where it was put aside or else from the core. */
void res_walker_switch(ResWalker *walker, ResScene *scene);
/* What was last put aside of the thread of @scene, or NULL. */
const ResParked *res_walker_parked(const ResWalker *walker, const ResScene *scene);
/* Takes no step, but lets another thread have written @range. */
void res_walker_blur(ResWalker *walker, ResRange range);
