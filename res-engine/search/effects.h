/* What some code may change, whichever way it runs. */
#pragma once

#include "search/move.h"
#include "search/scene.h"

typedef struct {
    uint64_t words[(RES_REGISTER_COUNT + 63) / 64];
} ResRegisterSet;

static inline void res_register_set_add(ResRegisterSet *set, unsigned slot) {
    set->words[slot / 64] |= UINT64_C(1) << slot % 64;
}

static inline bool res_register_set_has(const ResRegisterSet *set, unsigned slot) {
    return set->words[slot / 64] >> slot % 64 & 1;
}

static inline void res_register_set_merge(ResRegisterSet *set, const ResRegisterSet *more) {
    for (size_t i = 0; i < G_N_ELEMENTS(set->words); i++)
        set->words[i] |= more->words[i];
}

/* Adds the registers that @instruction writes. */
void res_register_set_note(ResRegisterSet *set, const ResInstruction *instruction);
/* Adds those that a callee need not preserve. */
void res_register_set_note_call(ResRegisterSet *set);

/* @size bytes at @offset from a register that the code leaves alone.  RES_RSP stands for the stack
 * pointer at the routine's entry, and RES_SLOT_NONE for 0. */
typedef struct {
    ResSlot base;
    uint64_t offset, size;
} ResWrite;

typedef struct {
    ResRegisterSet registers;
    RES_VECTOR(ResWrite) writes;
    RES_VECTOR(const ResBlock *) blocks; /* that may run; none if any may */
    bool writes_elsewhere, calls, loops;
    bool passes_site, binds; /* it may leave a breadcrumb; or bind a call lazily */
    bool returns_here;       /* it may pass through the place more than once */
    /* The only instruction that can follow the oldest one on the way, or 0. */
    uint64_t second_pc;
} ResEffects;

/* Of every way from the last run of the final instruction of @dominator to @place.  Without a
 * dominator, of every way from the activation's call. */
void res_effects_init(ResEffects *effects, ResScene *scene, ResPlace place,
                      const ResBlock *dominator);
void res_effects_deinit(ResEffects *effects);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ResEffects, res_effects_deinit)
