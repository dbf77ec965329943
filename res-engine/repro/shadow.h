/* Follows the inputs through a run: which registers and bytes depend on them, and how.
 *
 * The machine has every value.  The shadow sees only the instructions that may touch an input. */
#pragma once

#include "ir/machine.h"
#include "repro/solve.h"

/* Gives the site and the distance of a decision whose other way leads to @other, and this way to
 * @taken.  Both are the pc where the ways are not known. */
typedef void ResLocator(void *context, uint64_t taken, uint64_t other, ResDecision *decision);

/* Of a piece of an input with a word. */
typedef struct {
    uint64_t key; /* equal for comparisons that are alike */
    ResInputPart start;
    uint32_t length;
    char *wanted;
    bool may_go_on; /* it is perhaps only a part of the word */
} ResWordComparison;

/* In the program's own code. */
typedef struct {
    uint64_t key;
    ResNodeId node, other;
    uint8_t width;
    bool is_float;
} ResNumberComparison;

typedef struct {
    ResFormula formula;
    RES_VECTOR(ResDecision) decisions;
    RES_VECTOR(ResWordComparison) words;
    RES_VECTOR(ResNumberComparison) numbers;
    GHashTable *comparison_counts; /* by key */
    ResNodeId slots[RES_SLOT_COUNT];
    GHashTable *bytes; /* by address */
    ResRanges tainted;
    bool has_moved; /* .tainted has changed since this was cleared */
    const ResCore *core;
    ResRange failing; /* the code in which to try for a fault */
    ResLocator *locate;
    void *context;
} ResShadow;

/* The caller sets the last four fields. */
ResShadow *res_shadow_new(void);
void res_shadow_free(ResShadow *shadow);

void res_shadow_store(ResShadow *shadow, uint64_t address, unsigned size, ResNodeId node);
void res_shadow_clear(ResShadow *shadow, ResRange range);
/* Called before @instruction runs.  Returns whether it touches anything of the inputs. */
bool res_shadow_step(ResShadow *shadow, ResMachine *machine, const ResInstruction *instruction);

/* One bit stands for all lanes of a vector, and one for all the mask registers. */
static inline uint64_t res_slot_bit(unsigned slot) {
    return slot >= RES_REGISTER_COUNT ? 0
           : slot >= RES_VECTOR0 ? UINT64_C(1) << (32 + (slot - RES_VECTOR0) / RES_VECTOR_LANES)
                                 : UINT64_C(1) << MIN(slot, RES_MASK0);
}

/* Those bits of the registers that depend on inputs. */
uint64_t res_shadow_registers(const ResShadow *shadow);

/* comparisons.c */
/* @op, whose arguments are @args, may compare them. */
void res_shadow_note_numbers(ResShadow *shadow, const ResInstruction *by, const ResIrOp *op,
                             const ResNodeId *args);
/* A call at @site has these two arguments.  If @given points into an input and @other to a word of
 * the program's, returns that word, which lasts as long as @shadow; else NULL. */
const char *res_shadow_note_words(ResShadow *shadow, ResMemory *memory, uint64_t site,
                                  uint64_t given, uint64_t other);
