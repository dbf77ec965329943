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
    const ResSecret *secret; /* until the record is settled */
    bool confirmed;
} ResSecretUse;

typedef struct {
    uint64_t steps;
    bool is_paused; /* steps are not counted, since the latest one stands for them */
    RES_VECTOR(ResStretch) stretches; /* oldest first; the last is still growing */
    GArray *facts;                    /* whose positions count the steps so far */
    GByteArray *data;
    RES_VECTOR(ResSecretUse) secrets; /* in the order of their facts */
} ResRecord;

void res_record_init(ResRecord *record, uint64_t pc);
void res_record_init_copy(ResRecord *record, const ResRecord *source);
void res_record_deinit(ResRecord *record);

static inline ResPath *res_record_path(ResRecord *record) {
    return RES_LAST(record->stretches).path;
}

/* Counts @steps more, after which the run is at @pc. */
void res_record_advance(ResRecord *record, uint64_t steps, uint64_t pc);
/* Makes a summary of the latest step, which was at @from.  The run goes on at @to. */
void res_record_summarise(ResRecord *record, ResSummaryKind kind, uint64_t from, uint64_t to);

/* The latest step entered @frames, as for a ResSegment.  The run goes on at @to. */
void res_record_frames(ResRecord *record, int32_t frames, uint64_t to);

/* Each of these is about the state after the latest step. */
void res_record_register(ResRecord *record, unsigned slot, ResBits bits);
/* For the kinds of fact that have no value. */
void res_record_range(ResRecord *record, ResFactKind kind, ResRange range);
void res_record_word(ResRecord *record, uint64_t address, ResBits bits);
void res_record_bytes(ResRecord *record, uint64_t address, const void *bytes, size_t size);
/* Whatever is known of @range. */
void res_record_memory(ResRecord *record, ResMemory *memory, ResRange range);

/* The latest fact told a value that stands for @secret, or for no secret that can be recovered. */
void res_record_secret(ResRecord *record, const ResSecret *secret);
/* Notes which secrets the end of the run has confirmed. */
void res_record_settle(ResRecord *record);

/* Gives the steps, all likely, without facts. */
ResSuffix *res_record_path_suffix(const ResRecord *record, ResCode *code);
/* Adds the facts to a suffix that has those steps.  Secrets that are not confirmed are unknown,
 * except @with_markers. */
void res_record_add_facts(const ResRecord *record, ResSuffix *suffix, bool with_markers);
