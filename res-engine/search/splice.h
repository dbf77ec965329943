/* Splices: runs that were found by going forward from an earlier point whose inputs survive. */
#pragma once

#include "search/tree.h"

typedef struct {
    uint64_t address;
    unsigned size;
    ResBits bits;
} ResWord;

typedef RES_VECTOR(ResWord) ResWords;

/* The most stack that the loader's resolver uses. */
enum { RES_BINDING_STACK_BYTES = 8192 };

/* Instructions; or, without a path, a PLT jump at which the loader may have bound the slot. */
typedef struct {
    uint64_t pc, steps;
    ResPath *path;
    uint64_t sp; /* at such a jump */
} ResLeg;

struct ResSplice {
    uint64_t steps;
    RES_VECTOR(ResLeg) legs; /* oldest first */
    ResRegisters start, end;
    ResRegisterSet registers; /* that it writes */
    ResRanges writes;
    bool writes_elsewhere;
    bool is_cut; /* it begins where it lands, some rounds earlier */
    /* Some of what it reads first, and what it leaves that is read later. */
    ResWords inputs, outputs;
    bool leaves_crumbs;
};

void res_splice_free(ResSplice *splice);

typedef struct {
    uint64_t least, most; /* its steps; those of the whole history with it */
    /* Use no input that some other way might have written.  Otherwise a run can vouch for itself:
     * it finds a cache filled, and skips the code that really filled it. */
    bool wary;
    /* Asked now and then; returns false to give up. */
    bool (*may_go_on)(void *context);
    void *context;
    uint64_t spent; /* steps run so far */
} ResSpliceLimits;

/* Looks for a run that ends in the state of @tree's walker, which is left as it was.  If there is
 * one, the caller owns it, and @move is set to go back over it. */
ResSplice *res_splice_find(ResTree *tree, ResSpliceLimits *limits, ResMove *move);
