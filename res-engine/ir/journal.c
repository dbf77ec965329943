#include "ir/journal.h"

#include "ir/machine_private.h"

/* A larger change saves the whole memory, after which each page written must be copied. */
enum { MAX_BYTES_NOTED = 512 };

void res_journal_deinit(ResJournal *journal) {
    res_journal_clear(journal);
    g_free(journal->changes);
    *journal = (ResJournal){0};
}

void res_journal_grow(ResJournal *journal) {
    journal->capacity = 2 * journal->capacity + 16;
    journal->changes = g_renew(ResChange, journal->changes, journal->capacity);
}

void res_journal_note_memory(ResJournal *journal, ResMemory *memory, uint64_t address,
                             uint64_t size) {
    if (!journal)
        return;
    if (size > MAX_BYTES_NOTED) {
        res_journal_add(journal, (ResChange){RES_CHANGE_PAGES, .pages = res_memory_save(memory)});
        return;
    }
    for (uint64_t done = 0; done < size; done += sizeof(uint64_t)) {
        unsigned part = MIN(size - done, sizeof(uint64_t));
        ResBits old = res_memory_load(memory, address + done, part);
        res_journal_add(journal, (ResChange){RES_CHANGE_BYTES, part, address + done, .bits = old});
    }
}

void res_journal_undo(ResJournal *journal, ResMachine *machine, size_t count) {
    while (journal->count > count) {
        const ResChange *change = &journal->changes[--journal->count];
        switch (change->kind) {
        case RES_CHANGE_REGISTER: machine->slots[change->where] = change->bits; break;
        case RES_CHANGE_BYTES:
            res_memory_store(machine->memory, change->where, change->size, change->bits);
            break;
        case RES_CHANGE_PAGES:
            res_memory_revert(machine->memory, change->pages);
            res_pages_unref(change->pages);
            break;
        }
    }
}

void res_journal_clear(ResJournal *journal) {
    for (size_t i = 0; i < journal->count; i++)
        if (journal->changes[i].kind == RES_CHANGE_PAGES)
            res_pages_unref(journal->changes[i].pages);
    journal->count = 0;
}
