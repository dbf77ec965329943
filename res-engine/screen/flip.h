/* A failing value that would be right but for one bit, and what speaks for and against a glitch. */
#pragma once

#include "screen/private.h"

typedef enum {
    RES_FLIP_POINTER,
    RES_FLIP_NULL,   /* a pointer that should have been NULL */
    RES_FLIP_NUMBER, /* an index, offset or size */
} ResFlipKind;

typedef struct {
    ResFlipKind kind;
    uint64_t found;
    unsigned bit;
    uint64_t pc;      /* of a step that read it */
    uint64_t address; /* where that step read it; 0 for a register */
    uint64_t origin;  /* of its oldest known copy in memory, or 0 */
    bool is_misread;  /* the core has the right value at that address */
    bool is_tested;   /* the program compared it with 0 before it used it */
} ResFlip;

static inline uint64_t res_flip_mask(const ResFlip *flip) {
    return UINT64_C(1) << flip->bit;
}

static inline uint64_t res_flip_expected(const ResFlip *flip) {
    return flip->found ^ res_flip_mask(flip);
}

/* Each of these returns words that the caller frees, or NULL if it finds nothing. */

/* What in the core vouches for the repaired value. */
char *res_flip_find_witness(ResScreener *screener, const ResFlip *flip);
/* What in the core's data suggests that software made the value. */
char *res_flip_find_precedent(ResScreener *screener, const ResFlip *flip);
/* The same for its code. */
char *res_flip_find_maker(ResScreener *screener, const ResFlip *flip);
