#include "trail/waits.h"

#include "corefile/symbols.h"
#include "corefile/unwind.h"
#include "crumbs/locks.h"
#include "models/futex.h"
#include "suffix/schedule.h"
#include "trail/taking.h"
#include "x86/abi.h"

#include <linux/futex.h>
#include <pthread.h>
#include <string.h>

/* From a futex to the function that the program called. */
enum { LIBRARY_FRAMES = 4 };
/* Where to look for the owner of a lock that is built on a condition variable: this far before its
 * futex, and this far into a record that is pointed to from there. */
enum { OWNER_REACH = 72, OWNER_RECORD_SIZE = 192 };
enum { THREAD_DESCRIPTOR_SIZE = 4096 };

static int index_of(const ResCore *core, int lwp) {
    for (size_t i = 0; i < res_core_thread_count(core); i++)
        if (res_core_thread(core, i)->lwp == lwp)
            return (int)i;
    return RES_NO_THREAD;
}

static uint64_t pthread_of(const ResCore *core, int thread) {
    return res_core_thread(core, (size_t)thread)->registers.slots[RES_FS_BASE].value;
}

static bool is_inside(ResCore *core, const ResThread *thread, const char *family) {
    g_autoptr(GArray) frames = res_core_unwind(core, &thread->registers, LIBRARY_FRAMES, NULL);
    ResSymbol symbol;
    for (unsigned i = 0; i < frames->len; i++)
        if (res_core_symbol_at(core, g_array_index(frames, ResFrame, i).pc - 1, &symbol) &&
            strstr(symbol.name, family))
            return true;
    return false;
}

/* The one thread whose pthread_t is in the record at @address. */
static int thread_named_in(const ResCore *core, uint64_t address) {
    int named = RES_NO_THREAD;
    uint64_t words[OWNER_RECORD_SIZE / RES_ABI_WORD];
    size_t count = res_core_read(core, address, sizeof words, words) / RES_ABI_WORD;
    for (int thread = 0; thread < (int)res_core_thread_count(core); thread++) {
        for (size_t i = 0; i < count; i++) {
            if (words[i] != pthread_of(core, thread))
                continue;
            if (named != RES_NO_THREAD && named != thread)
                return RES_NO_THREAD;
            named = thread;
        }
    }
    return named;
}

/* Such a lock tends to point to its owner's record, as Python's GIL does. */
static int guess_owner(const ResCore *core, uint64_t futex) {
    for (uint64_t back = RES_ABI_WORD; back <= OWNER_REACH; back += RES_ABI_WORD) {
        uint64_t record;
        if (!res_core_read_word(core, futex - futex % RES_ABI_WORD - back, &record))
            break;
        int owner = thread_named_in(core, record);
        if (owner != RES_NO_THREAD)
            return owner;
    }
    return RES_NO_THREAD;
}

/* The LWP that owns the mutex on which @futex waits, or 0 if it is none. */
static int mutex_owner(const ResCore *core, const ResFutexWait *futex) {
    enum { CONTENDED = 2 };
    pthread_mutex_t mutex;
    if (res_core_read(core, futex->address, sizeof mutex, &mutex) != sizeof mutex)
        return 0;
    /* A plain one is slept on while its first word is 2.  One that is robust, or passes on
     * priority, has its owner there. */
    bool names_owner = (futex->is_lock || futex->expected & FUTEX_WAITERS) &&
                       (mutex.__data.__lock & FUTEX_TID_MASK) == mutex.__data.__owner;
    return names_owner || futex->expected == CONTENDED ? mutex.__data.__owner : 0;
}

static ResWait read_wait(ResCore *core, const ResThread *waiter) {
    ResFutexWait sleep;
    if (!res_futex_wait_read(core, waiter, &sleep))
        return (ResWait){.holder = RES_NO_THREAD};
    uint64_t futex = sleep.address;
    int expected = (int)sleep.expected;

    /* A join sleeps on the LWP in the other thread's descriptor. */
    int joined = index_of(core, expected);
    if (joined != RES_NO_THREAD && futex - pthread_of(core, joined) < THREAD_DESCRIPTOR_SIZE)
        return (ResWait){RES_WAIT_JOIN, futex, joined, RES_LIKELY, .taken_at = 0};
    if (is_inside(core, waiter, "pthread_rwlock_")) {
        /* Both of its futexes are in its second word. */
        uint64_t start = futex - futex % RES_ABI_WORD - RES_ABI_WORD;
        pthread_rwlock_t lock = {0};
        res_core_read(core, start, sizeof lock, &lock);
        return (ResWait){RES_WAIT_RWLOCK, start, index_of(core, lock.__data.__cur_writer),
                         RES_LIKELY, .taken_at = 0};
    }
    int lwp = mutex_owner(core, &sleep), holder = index_of(core, lwp);
    if (holder != RES_NO_THREAD)
        return (ResWait){RES_WAIT_MUTEX, futex, holder, RES_LIKELY, .taken_at = 0};
    if (lwp > 0 && sleep.is_private && !sleep.has_changed &&
        is_inside(core, waiter, "pthread_mutex_"))
        return (ResWait){RES_WAIT_MUTEX, futex, RES_NO_THREAD, RES_LIKELY, .gone_owner = lwp};
    if (!is_inside(core, waiter, "pthread_cond_"))
        return (ResWait){.holder = RES_NO_THREAD};
    int owner = guess_owner(core, futex);
    return (ResWait){RES_WAIT_CONDITION, futex,
                     owner == index_of(core, waiter->lwp) ? RES_NO_THREAD : owner, RES_GUESSED,
                     .taken_at = 0};
}

/* The event by which @lwp took @lock and has not released it since, or NULL. */
static const ResEvent *find_acquisition(const ResSuffix *suffix, int lwp, uint64_t lock) {
    const ResSchedule *schedule = res_suffix_schedule(suffix);
    unsigned releases = 0;
    for (uint32_t i = 0; schedule && i < schedule->events->len; i++) {
        const ResEvent *event = res_schedule_event(schedule, i);
        const ResSegment *segment = res_suffix_segment_at(suffix, event->position);
        if (event->range.start != lock || !segment || segment->lwp != lwp)
            continue;
        if (event->kind == RES_EVENT_RELEASE)
            releases++;
        else if ((event->kind == RES_EVENT_ACQUIRE || event->kind == RES_EVENT_ACQUIRE_SHARED) &&
                 releases-- == 0)
            return event;
    }
    return NULL;
}

/* A rwlock does not record its readers, so only the history can name one. */
static void consult_history(const ResSuffix *suffix, const ResCore *core, ResWait *wait) {
    for (size_t i = 0; i < res_suffix_thread_count(suffix) && !wait->taken_at; i++) {
        int lwp = res_suffix_thread_lwp(suffix, i), thread = index_of(core, lwp);
        const ResEvent *taken = find_acquisition(suffix, lwp, wait->object);
        if (!taken || (wait->holder != RES_NO_THREAD && wait->holder != thread))
            continue;
        if (wait->holder == RES_NO_THREAD)
            wait->grade = MAX(wait->grade, res_suffix_segment_at(suffix, taken->position)->grade);
        wait->holder = thread;
        wait->taken_at = taken->call;
    }
}

static void consult_fingerprints(const ResCore *core, ResWait *wait) {
    ResFingerprint fingerprint;
    for (int i = 0; i < (int)res_core_thread_count(core) && !wait->has_fingerprint; i++) {
        wait->has_fingerprint = (wait->holder == RES_NO_THREAD || wait->holder == i) &&
                                res_fingerprint_find(core, res_core_thread(core, (size_t)i),
                                                     wait->object, &fingerprint);
        if (wait->has_fingerprint)
            wait->holder = i;
    }
}

/* Many threads may wait for one lock, and the guess is the same for all. */
static void guess_taking(ResSuffix *suffix, const GArray *earlier, ResWait *wait) {
    if (wait->holder == RES_NO_THREAD || res_wait_shows_taking(wait))
        return;
    for (int i = 0; i < (int)earlier->len; i++) {
        if (res_wait_of(earlier, i)->object == wait->object) {
            wait->guessed_taking = res_wait_of(earlier, i)->guessed_taking;
            return;
        }
    }
    g_auto(ResTrail) trail;
    res_trail_init(&trail, suffix);
    wait->guessed_taking =
        res_taking_guess(&trail, res_core_thread(trail.core, (size_t)wait->holder), wait->object);
}

GArray *res_waits_find(ResSuffix *suffix) {
    ResCore *core = res_code_core(res_suffix_code(suffix));
    GArray *waits = g_array_new(FALSE, FALSE, sizeof(ResWait));
    for (size_t i = 0; i < res_core_thread_count(core); i++) {
        ResWait wait = read_wait(core, res_core_thread(core, i));
        if (res_wait_is_for_lock(&wait) && !wait.gone_owner) {
            consult_fingerprints(core, &wait);
            consult_history(suffix, core, &wait);
            guess_taking(suffix, waits, &wait);
        }
        g_array_append_val(waits, wait);
    }
    return waits;
}

unsigned res_waits_cycle_length(const GArray *waits, int thread) {
    int at = thread;
    for (unsigned length = 1; length <= waits->len && at != RES_NO_THREAD; length++)
        if ((at = res_wait_of(waits, at)->holder) == thread)
            return length;
    return 0;
}

int res_waits_find_deadlock(const GArray *waits) {
    for (int i = 0; i < (int)waits->len; i++)
        if (res_wait_is_for_lock(res_wait_of(waits, i)) && res_waits_cycle_length(waits, i))
            return i;
    return RES_NO_THREAD;
}
