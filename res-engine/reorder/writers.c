#include "reorder/writers.h"

/* Only this much of a longer access is followed. */
enum { MOST_BYTES = 4096 };

static uint64_t followed_end(ResRange range) {
    return MIN(range.end, res_range(range.start, MOST_BYTES).end);
}

ResWriters *res_writers_new(void) {
    return g_hash_table_new(NULL, NULL);
}

/* The table holds each number plus one, so that 0 is for no writer. */
void res_writers_note(ResWriters *writers, ResRange range, uint32_t writer) {
    for (uint64_t at = range.start; at < followed_end(range); at++)
        g_hash_table_insert(writers, GSIZE_TO_POINTER(at), GUINT_TO_POINTER(writer + 1));
}

uint32_t res_writers_find(ResWriters *writers, ResRange range) {
    uint32_t latest = 0;
    for (uint64_t at = range.start; at < followed_end(range); at++) {
        uint32_t found = GPOINTER_TO_UINT(g_hash_table_lookup(writers, GSIZE_TO_POINTER(at)));
        latest = MAX(latest, found);
    }
    return latest ? latest - 1 : RES_NO_MOVE;
}
