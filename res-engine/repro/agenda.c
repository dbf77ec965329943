#include "repro/agenda.h"

/* A queue this long takes only cheap tasks, and one twice as long none. */
enum { LONG_QUEUE = 200000, CHEAP = 4 };

static bool precedes(const ResTask *a, const ResTask *b) {
    return a->cost + a->surcharge != b->cost + b->surcharge
               ? a->cost + a->surcharge < b->cost + b->surcharge
           : a->distance != b->distance ? a->distance < b->distance
           : a->run != b->run           ? a->run > b->run
                                        : a->index < b->index;
}

void res_agenda_add(ResAgenda *agenda, ResQueue queue, ResTask task) {
    uint32_t at = agenda->heaps[queue].count;
    if (at >= (task.cost + task.surcharge > CHEAP ? LONG_QUEUE : 2 * LONG_QUEUE)) {
        agenda->has_dropped = true;
        return;
    }
    res_scenario_ref(task.scenario);
    RES_PUSH(agenda->heaps[queue]) = task;
    ResTask *heap = agenda->heaps[queue].items;
    for (; at && precedes(&task, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = task;
}

static ResTask pop(ResTask *heap, uint32_t count) {
    ResTask first = heap[0], last = heap[count];
    uint32_t at = 0;
    for (uint32_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

/* A long task waits until the other queues have had as much time as it will take. */
static int64_t time_after_next(const ResAgenda *agenda, ResQueue queue) {
    return agenda->spent[queue] + agenda->heaps[queue].items[0].duration;
}

bool res_agenda_take(ResAgenda *agenda, ResQueue *queue, ResTask *task) {
    *queue = RES_QUEUE_COUNT;
    for (ResQueue other = 0; other < RES_QUEUE_COUNT && *queue != RES_QUEUE_URGENT; other++)
        if (agenda->heaps[other].count &&
            (*queue == RES_QUEUE_COUNT ||
             time_after_next(agenda, other) < time_after_next(agenda, *queue)))
            *queue = other;
    if (*queue == RES_QUEUE_COUNT)
        return false;
    /* A queue saves up no time while it is empty. */
    for (ResQueue other = 0; other < RES_QUEUE_COUNT && *queue != RES_QUEUE_URGENT; other++)
        if (!agenda->heaps[other].count)
            agenda->spent[other] = MAX(agenda->spent[other], agenda->spent[*queue]);
    *task = pop(agenda->heaps[*queue].items, --agenda->heaps[*queue].count);
    return true;
}

void res_agenda_clear(ResAgenda *agenda, ResQueue queue) {
    while (agenda->heaps[queue].count)
        res_scenario_unref(agenda->heaps[queue].items[--agenda->heaps[queue].count].scenario);
    g_clear_pointer(&agenda->heaps[queue].items, g_free);
    agenda->heaps[queue].capacity = 0;
}
