/* A state that is partly unknown, moved back in time from a core, with undo.
 *
 * Registers are terms.  Memory is the list of accesses made since this state, latest first.  Once
 * an access has a known address, each of its bytes is tied to the next later load of that byte, or
 * to the core, unless something writes it in between.
 *
 * What might write it is an open store: one whose address is not known yet.  A strict snapshot
 * waits for that address, so all that it knows is proven.  An assuming one guesses that the store
 * went elsewhere, and charges for each such guess that it has to give up. */
#pragma once

#include "corefile/core.h"
#include "snapshot/solver.h"

typedef struct {
    const ResCore *core;
    const ResRanges *shared; /* others may write it, so its accesses are tied to nothing */
    const ResRanges *steady; /* an assuming snapshot takes it to have been as in the core */
    ResRange stack, dead_stack;
    ResRange withdrawn; /* another thread may have unmapped it at any time */
    bool assuming;
    /* What it costs, in bits, to suppose that a store from @origin hit @address.  May be NULL. */
    double (*alias_cost)(const void *context, uint64_t origin, uint64_t address);
    /* Whether @value is put at @address time and again, so that little is explained by doing so. */
    bool (*recurs)(const void *context, uint64_t address, uint64_t value);
    const void *context;
} ResSnapshotSetup;

/* The caller's name for a time: the steps from @newest back to @oldest. */
typedef struct {
    uint64_t newest, oldest;
} ResMoment;

typedef enum { RES_ACCESS_LOAD, RES_ACCESS_STORE, RES_ACCESS_CLOBBER } ResAccessKind;

/* Accesses are numbered from 1, latest first.  The number also names the guess that ties one. */
typedef struct {
    uint64_t offset; /* the address is base + offset */
    uint64_t size;   /* in bytes; with a count, of one element */
    ResMoment moment;
    uint64_t origin; /* the caller's name for what made it */
    ResRange range;  /* once resolved */
    ResTerm base, count, value;
    uint32_t reaches; /* the latest access that a guess tied it to; 0 for the core */
    uint8_t kind;     /* ResAccessKind */
    bool optional;    /* it may not have touched memory at all */
    bool computed;    /* a write whose bytes a forward run works out for itself */
    bool resolved;
    bool waiting; /* an open store keeps it from being tied */
    bool guessed; /* it was tied across an open store */
    bool blamed;  /* an open store that is taken to have hit something */
    bool careful; /* never tie it across an open store */
} ResAccess;

typedef struct {
    uint32_t access, next;
} ResCell;

typedef struct {
    uint32_t kind, index, before;
} ResSnapshotChange;

typedef struct {
    ResSnapshotSetup setup;
    ResSolver solver;
    ResTerm registers[RES_REGISTER_COUNT];
    uint64_t origin;      /* copied to each access */
    ResMoment now;        /* copied to each access */
    bool remapped;        /* the address space may have differed from the core's */
    double penalty;       /* bits charged for guesses given up */
    uint64_t resolutions; /* of addresses, undone or not */
    uint64_t retries;     /* of accesses that waited for a store, likewise */

    RES_VECTOR(ResAccess) accesses;
    /* Lists of accesses, earliest first: one for each word, open stores, and wide clobbers. */
    RES_VECTOR(ResCell) cells;
    RES_VECTOR(uint32_t) heads;
    GHashTable *words; /* address / 8 to an index of heads */
    RES_VECTOR(uint32_t) deferred;
    RES_VECTOR(ResSnapshotChange) trail;
    ResGuess withdrawn;
} ResSnapshot;

typedef struct {
    ResSolverMark solver;
    uint32_t accesses, cells, trail;
    bool remapped;
    double penalty;
} ResSnapshotMark;

/* Starts as the core, with @registers.  What @setup points to must outlive the snapshot. */
void res_snapshot_init(ResSnapshot *snapshot, const ResSnapshotSetup *setup,
                       const ResRegisters *registers);
void res_snapshot_deinit(ResSnapshot *snapshot);
size_t res_snapshot_bytes(const ResSnapshot *snapshot);

/* Marks are taken when settled. */
ResSnapshotMark res_snapshot_mark(ResSnapshot *snapshot);
void res_snapshot_undo(ResSnapshot *snapshot, const ResSnapshotMark *mark);

/* The register's term, made if it has none. */
ResTerm res_snapshot_register(ResSnapshot *snapshot, ResRegister slot);
/* With no term, nothing later depends on the register. */
void res_snapshot_set_register(ResSnapshot *snapshot, ResRegister slot, ResTerm term);

/* Adds an access that is earlier than all the others.  The caller fills in kind, base, offset and
 * size, and may add count, value, optional and computed.
 * A value has no bits beyond the size. */
void res_snapshot_access(ResSnapshot *snapshot, const ResAccess *access);
void res_snapshot_clobber(ResSnapshot *snapshot, ResRange range);
/* Anything may have been written: an open store that is never resolved. */
void res_snapshot_clobber_unknown(ResSnapshot *snapshot);
/* Gives up the guess about an access that has not been settled yet. */
void res_snapshot_be_careful(ResSnapshot *snapshot, ResGuess access);

typedef enum {
    RES_FEASIBLE,
    RES_INFEASIBLE,
    RES_GUESS_DOUBTED, /* a conflict that may be the fault of a guess */
} ResFeasibility;

typedef struct {
    ResGuess guess;
    double cost; /* of giving it up, in bits */
} ResSuspect;

/* Draws the consequences of all that was added.  Unless feasible, the snapshot must be undone; it
 * may then be tried again, being careful with the @suspect guess. */
ResFeasibility res_snapshot_settle(ResSnapshot *snapshot, ResSuspect *suspect);

/* In a strict snapshot, tries each way in which an open store could overlap a waiting access added
 * since @since, and ties the access if all of them conflict. */
ResFeasibility res_snapshot_separate(ResSnapshot *snapshot, const ResSnapshotMark *since);

/* All that @access may touch. */
ResRange res_snapshot_extent(const ResSnapshot *snapshot, const ResAccess *access);
/* The open store that keeps access @index waiting, or 0. */
uint32_t res_snapshot_blocker(const ResSnapshot *snapshot, uint32_t index);
/* The earliest resolved access to the byte at @address, or NULL. */
const ResAccess *res_snapshot_next_access(const ResSnapshot *snapshot, uint64_t address);
/* What the aligned word at @address held just before access @index, if open stores missed it. */
ResBits res_snapshot_word(const ResSnapshot *snapshot, uint32_t index, uint64_t address);

/* What it is worth, in bits, to explain @value. */
float res_snapshot_worth(uint64_t value);
