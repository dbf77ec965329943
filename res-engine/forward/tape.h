/* Takes down a forward run as it goes, and then makes a suffix of it. */
#pragma once

#include "forward/world.h"
#include "ir/memory.h"
#include "snapshot/vector.h"
#include "suffix/suffix.h"

typedef struct {
    uint64_t pc, steps;
    ResSummaryKind summary;
    int32_t frames;
    ResPath *path;
} ResStretch;

typedef struct {
    guint fact;
    const ResSecret *secret; /* until the tape is settled */
    ResSecret used;          /* as it was then */
    bool confirmed;
} ResSecretUse;

typedef struct {
    uint64_t steps;
    bool is_paused; /* steps are not counted, since the latest one stands for them */
    RES_VECTOR(ResStretch) stretches; /* oldest first; the last is still growing */
    GArray *facts;                    /* whose positions count the steps so far */
    GByteArray *data;
    RES_VECTOR(ResSecretUse) secrets; /* in the order of their facts */
    RES_VECTOR(ResFact) doubts;       /* each undoes part of the fact whose index is its position */
} ResTape;

void res_tape_init(ResTape *tape, uint64_t pc);
void res_tape_init_copy(ResTape *tape, const ResTape *source);
void res_tape_deinit(ResTape *tape);

static inline ResPath *res_tape_path(ResTape *tape) {
    return RES_LAST(tape->stretches).path;
}

/* Counts @steps more, after which the run is at @pc. */
void res_tape_advance(ResTape *tape, uint64_t steps, uint64_t pc);
/* Makes a summary of the latest step, which was at @from.  The run goes on at @to. */
void res_tape_summarise(ResTape *tape, ResSummaryKind kind, uint64_t from, uint64_t to);

/* The latest step entered @frames, as for a ResSegment.  The run goes on at @to. */
void res_tape_frames(ResTape *tape, int32_t frames, uint64_t to);

/* Each of these is about the state after the latest step. */
void res_tape_register(ResTape *tape, unsigned slot, ResBits bits);
/* For the kinds of fact that have no value. */
void res_tape_range(ResTape *tape, ResFactKind kind, ResRange range);
void res_tape_word(ResTape *tape, uint64_t address, ResBits bits);
void res_tape_bytes(ResTape *tape, uint64_t address, const void *bytes, size_t size);
/* Whatever is known of @range. */
void res_tape_memory(ResTape *tape, ResMemory *memory, ResRange range);

/* The latest fact told a value that stands for @secret, or for no secret that can be recovered. */
void res_tape_secret(ResTape *tape, const ResSecret *secret);
/* Notes which secrets the end of the run has confirmed. */
void res_tape_settle(ResTape *tape);

/* Gives the steps, all likely, without facts. */
ResSuffix *res_tape_path_suffix(const ResTape *tape, ResCode *code);
/* Adds the facts to a suffix that has those steps.  Secrets that are not confirmed are unknown,
 * except @with_markers. */
void res_tape_add_facts(const ResTape *tape, ResSuffix *suffix, bool with_markers);
