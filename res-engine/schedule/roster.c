#include "schedule/roster.h"

#include "corefile/unwind.h"

#include <pthread.h>
#include <sys/syscall.h>

/* Frames that must agree for two threads to sleep alike, and how many of them are chosen. */
enum { COMPARED_FRAMES = 8, SPOKESMEN = 2 };

/* A thread that waits for one of glibc's mutexes sleeps on its first word while that is 2. */
static uint64_t awaited_mutex(const ResThread *thread) {
    enum { CONTENDED = 2 };
    const ResBits *slots = thread->registers.slots;
    return thread->syscall == SYS_futex && slots[RES_RDX].value == CONTENDED ? slots[RES_RDI].value
                                                                             : 0;
}

static uint64_t crowd_of(ResCore *core, const ResThread *thread) {
    if (thread->syscall < 0)
        return 0;
    g_autoptr(GArray) frames = res_core_unwind(core, &thread->registers, COMPARED_FRAMES, NULL);
    uint64_t hash = awaited_mutex(thread);
    for (guint i = 0; i < frames->len; i++)
        hash = (hash + g_array_index(frames, ResFrame, i).pc) * UINT64_C(0x9e3779b97f4a7c15);
    return hash | 1;
}

static uint64_t crowd_at(const ResRoster *roster, size_t index) {
    return g_array_index(roster->crowds, uint64_t, index);
}

void res_roster_choose(ResRoster *roster, size_t index) {
    for (guint i = 0; i < roster->chosen->len; i++)
        if (g_array_index(roster->chosen, size_t, i) == index)
            return;
    if (roster->chosen->len < RES_MAX_STRANDS)
        g_array_append_val(roster->chosen, index);
}

static void choose_holder(ResRoster *roster, uint64_t address) {
    pthread_mutex_t mutex;
    if (!address || res_core_read(roster->core, address, sizeof mutex, &mutex) != sizeof mutex)
        return;
    for (size_t i = 0; i < roster->crowds->len; i++)
        if (res_core_thread(roster->core, i)->lwp == mutex.__data.__owner)
            res_roster_choose(roster, i);
}

static unsigned chosen_of(const ResRoster *roster, uint64_t crowd) {
    unsigned count = 0;
    for (guint i = 0; i < roster->chosen->len; i++)
        count += crowd_at(roster, g_array_index(roster->chosen, size_t, i)) == crowd;
    return count;
}

void res_roster_init(ResRoster *roster, ResCore *core) {
    *roster = (ResRoster){core, g_array_new(false, false, sizeof(uint64_t)),
                          g_array_new(false, false, sizeof(size_t))};
    size_t count = res_core_thread_count(core);
    for (size_t i = 0; i < count; i++) {
        uint64_t crowd = crowd_of(core, res_core_thread(core, i));
        g_array_append_val(roster->crowds, crowd);
    }
    res_roster_choose(roster, 0);
    for (size_t i = 0; i < count; i++)
        choose_holder(roster, awaited_mutex(res_core_thread(core, i)));
    for (size_t i = 0; i < count; i++)
        if (!crowd_at(roster, i))
            res_roster_choose(roster, i);
    for (unsigned wanted = 1; wanted <= SPOKESMEN; wanted++)
        for (size_t i = 0; i < count; i++)
            if (chosen_of(roster, crowd_at(roster, i)) < wanted)
                res_roster_choose(roster, i);
}

void res_roster_deinit(ResRoster *roster) {
    g_array_unref(roster->crowds);
    g_array_unref(roster->chosen);
}

void res_roster_widen(ResRoster *roster, size_t index) {
    for (size_t i = 0; i < roster->crowds->len; i++)
        if (crowd_at(roster, i) == crowd_at(roster, index))
            res_roster_choose(roster, i);
}
