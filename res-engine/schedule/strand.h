/* The second pass: the history of one thread, in which a read of contested memory may give
 * anything.
 *
 * Positions in a strand count only its own steps. */
#pragma once

#include "schedule/calls.h"
#include "schedule/sharing.h"
#include "search/pieces.h"
#include "search/search.h"

typedef struct {
    ResPosition step;
    ResRange range;
    bool writes;
} ResTouch;

/* See addresses.h. */
typedef struct {
    ResTouch touch;
    uint64_t offset;  /* from the pointer */
    bool has_changed; /* the core has another value there */
} ResAddressGuess;

static inline ResAddressHint res_address_hint(const ResAddressGuess *guess, ResPosition position) {
    return (ResAddressHint){position, guess->touch.range.start - guess->offset, guess->offset,
                            guess->touch.writes};
}

typedef struct {
    ResSearch *search;
    ResScene *scene;
    const ResHabits *habits;
    /* The rest describe the latest history. */
    ResSuffix *suffix;
    ResPieces pieces;
    ResRegion open;               /* stands for guesses that the search has not got past */
    RES_VECTOR(ResTouch) touches; /* the accesses whose addresses are known, newest first */
    RES_VECTOR(ResAddressGuess) guesses;
    ResSyncCalls calls;
    ResRange origin; /* the memory that the failing value came out of, if this thread failed */
    bool lacks_free; /* the failure is about a free block, and these steps did not free it */
} ResStrand;

ResStrand *res_strand_new(const ResCast *cast, const ResThread *thread);
void res_strand_free(ResStrand *strand);

/* Takes over @suffix, the latest from the strand's search, and adds to @usage.  Returns how many of
 * its steps are the same as before. */
uint64_t res_strand_update(ResStrand *strand, ResSuffix *suffix, ResUsage *usage);

static inline uint64_t res_strand_steps(const ResStrand *strand) {
    return strand->suffix ? res_suffix_steps(strand->suffix) : 0;
}

/* The guess at the address of @access, which @step makes; or NULL. */
const ResAddressGuess *res_strand_guess_at(const ResStrand *strand, ResPosition step,
                                           const ResAccess *access);

/* Appends to @pieces those for the steps after @from up to @to, which only runs may straddle. */
void res_strand_add_pieces(const ResStrand *strand, ResPosition from, ResPosition to,
                           ResPieces *pieces);
