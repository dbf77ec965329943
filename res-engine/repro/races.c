/* Finds the program's own instructions that touch a word which two threads use and one writes. */
#include "repro/replica.h"

enum { GRAIN = 4, MOST_WORDS = 1 << 18, PCS_PER_WORD = 8 };

/* Watching is slow, and a race seldom shows only late in a long run. */
enum { MOST_WATCHED = 1 << 20 };

typedef struct {
    uint64_t threads; /* a bit for each */
    bool is_written;
    unsigned count;
    uint64_t pcs[PCS_PER_WORD]; /* that touched it before it was known to be raced for */
} Word;

void res_replica_seek_races(ResReplica *replica) {
    replica->accesses = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    replica->racing = g_hash_table_new(NULL, NULL);
}

bool res_replica_note_access(void *context, const ResInstruction *by, ResRange range, bool writes) {
    ResReplica *replica = context;
    /* A return address is private, but threads inherit each other's stacks. */
    bool is_return_address =
        by->control == RES_CONTROL_RETURN || (by->control == RES_CONTROL_CALL && writes);
    if (!res_is_own_code(replica->stage->core, by->address) || is_return_address)
        return true;
    if (++replica->watched > MOST_WATCHED) {
        replica->ending = RES_ENDING_LIMIT;
        return false;
    }
    gpointer key = GSIZE_TO_POINTER(range.start / GRAIN);
    Word *word = g_hash_table_lookup(replica->accesses, key);
    if (!word && g_hash_table_size(replica->accesses) == MOST_WORDS)
        return true;
    if (!word)
        g_hash_table_insert(replica->accesses, key, word = g_new0(Word, 1));
    word->threads |= UINT64_C(1) << replica->current;
    word->is_written |= writes;
    unsigned same = 0;
    while (same < word->count && word->pcs[same] != by->address)
        same++;
    if (same == word->count && same < PCS_PER_WORD)
        word->pcs[word->count++] = by->address;
    if (word->is_written && word->threads & (word->threads - 1))
        while (word->count)
            g_hash_table_add(replica->racing, GSIZE_TO_POINTER(word->pcs[--word->count]));
    return true;
}
