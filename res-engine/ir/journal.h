/* What a machine's registers and memory held before they were changed, so as to go back. */
#pragma once

#include "ir/machine.h"
#include "ir/pages.h"

typedef enum { RES_CHANGE_REGISTER, RES_CHANGE_BYTES, RES_CHANGE_PAGES } ResChangeKind;

typedef struct {
    ResChangeKind kind;
    unsigned size;
    uint64_t where;
    union {
        ResBits bits;
        ResPages *pages;
    };
} ResChange;

/* Zero-initialised, it is empty. */
typedef struct {
    ResChange *changes;
    size_t count, capacity;
} ResJournal;

void res_journal_deinit(ResJournal *journal);
void res_journal_grow(ResJournal *journal);

static inline void res_journal_add(ResJournal *journal, ResChange change) {
    if (G_UNLIKELY(journal->count == journal->capacity))
        res_journal_grow(journal);
    journal->changes[journal->count++] = change;
}

/* These two are called before the change.  With a NULL @journal they do nothing. */
static inline void res_journal_note_register(ResJournal *journal, unsigned slot, ResBits old) {
    if (journal)
        res_journal_add(journal, (ResChange){RES_CHANGE_REGISTER, 0, slot, .bits = old});
}
void res_journal_note_memory(ResJournal *journal, ResMemory *memory, uint64_t address,
                             uint64_t size);

/* Takes back all but the first @count changes. */
void res_journal_undo(ResJournal *journal, ResMachine *machine, size_t count);
/* Lets the changes stand. */
void res_journal_clear(ResJournal *journal);
