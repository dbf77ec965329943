#include "analysis/plan/loops.h"

/* The loop of @head is whatever leads back to it from under it. */
static void count_loop(const ResBlock *head, const ResBlock **seen, unsigned *loops) {
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    for (uint32_t i = 0; i < head->predecessor_count; i++)
        if (res_block_dominates(head, head->predecessors[i].from))
            g_ptr_array_add(waiting, (gpointer)head->predecessors[i].from);
    while (waiting->len) {
        const ResBlock *block = g_ptr_array_steal_index(waiting, waiting->len - 1);
        if (seen[block->index] == head)
            continue;
        seen[block->index] = head;
        loops[block->index]++;
        for (uint32_t i = 0; block != head && i < block->predecessor_count; i++)
            g_ptr_array_add(waiting, (gpointer)block->predecessors[i].from);
    }
}

unsigned *plan_count_loops(const ResRoutine *routine) {
    unsigned *loops = g_new0(unsigned, routine->block_count);
    g_autofree const ResBlock **seen = g_new0(const ResBlock *, routine->block_count);
    for (uint32_t i = 0; i < routine->block_count; i++)
        count_loop(routine->blocks[i], seen, loops);
    return loops;
}
