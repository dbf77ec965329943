/* What the threads were doing when a signal came from outside, and whether they wait for each
 * other. */
#include "analysis/place.h"
#include "analysis/why/explanation.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>

enum { FRAMES_SEARCHED = 16, NO_THREAD = -1 };

/* A thread that waits for one of glibc's mutexes sleeps on its first word while that is 2. */
static int find_holder(const ResCore *core, const ResThread *waiter) {
    enum { CONTENDED = 2 };
    const ResBits *slots = waiter->registers.slots;
    pthread_mutex_t mutex;
    if (waiter->syscall != SYS_futex || slots[RES_RDX].value != CONTENDED ||
        res_core_read(core, slots[RES_RDI].value, sizeof mutex, &mutex) != sizeof mutex)
        return NO_THREAD;
    for (size_t i = 0; i < res_core_thread_count(core); i++)
        if (res_core_thread(core, i)->lwp == mutex.__data.__owner)
            return (int)i;
    return NO_THREAD;
}

static char *mutex_text(ResCore *core, const ResThread *waiter) {
    g_autoptr(ResScope) scope =
        res_scope_new(&(ResState){.core = core, .registers = &waiter->registers});
    g_auto(ResName) name = {0};
    if (!res_scope_name(scope, res_range(waiter->registers.slots[RES_RDI].value, 1), &name))
        return g_strdup("a mutex");
    char *inside = strstr(name.text, "__data.__lock");
    if (inside && inside > name.text)
        inside[inside[-1] == '>' ? -2 : -1] = '\0';
    g_autofree char *plain = why_plain_name(name.text);
    return plain ? g_strdup_printf("the mutex %s", plain) : g_strdup("a mutex");
}

/* For a place without a name, the nearest of its callers that has one; or NULL. */
static char *named_caller(ResTrail *trail, const ResThread *thread, const Site *site) {
    ResSymbol symbol;
    if (site->function || res_core_symbol_at(trail->core, site->pc, &symbol))
        return NULL;
    g_autoptr(GArray) frames =
        res_core_unwind(trail->core, &thread->registers, FRAMES_SEARCHED, NULL);
    for (unsigned i = 1; i < frames->len; i++) {
        uint64_t pc = g_array_index(frames, ResFrame, i).pc - 1;
        if (!res_trail_is_library(trail, pc) && res_core_symbol_at(trail->core, pc, &symbol))
            return res_abbreviate(res_symbol_text(symbol.name));
    }
    return NULL;
}

/* A signal cuts a sleep short with EINTR, or with one of the kernel's codes for a restart.  A
 * thread that polls may be caught just as its time runs out. */
static bool is_asleep(const ResThread *thread) {
    enum { FIRST_RESTART = 512, LAST_RESTART = 516 };
    uint64_t error = -thread->registers.slots[RES_RAX].value;
    return thread->syscall >= 0 && (error == EINTR || error == ETIMEDOUT ||
                                    (error >= FIRST_RESTART && error <= LAST_RESTART));
}

char *why_activity_text(ResTrail *trail, const ResThread *thread, const Site *site) {
    const ResBits unknown[6] = {0};
    const ResSyscall *model =
        thread->syscall < 0 ? NULL : res_syscall_model((uint64_t)thread->syscall, unknown);
    const char *name = site->callee ? site->callee : model ? model->name : NULL;
    g_autofree char *caller = named_caller(trail, thread, site);
    GString *text = g_string_new(is_asleep(thread) ? "was waiting" : "was running");
    if (caller)
        g_string_append_printf(text, " under %s", caller);
    int holder = find_holder(trail->core, thread);
    if (holder != NO_THREAD) {
        g_autofree char *mutex = mutex_text(trail->core, thread);
        g_string_append_printf(text, " for %s that LWP %d holds", mutex,
                               res_core_thread(trail->core, (size_t)holder)->lwp);
    } else if (name) {
        g_autofree char *callee = res_symbol_text(name);
        g_string_append_printf(text, " in %s", callee);
    }
    return g_string_free(text, FALSE);
}

/* How many threads are in the cycle of waits for mutexes that @thread is part of; or 0. */
static unsigned cycle_length(const ResCore *core, int thread) {
    int at = thread;
    for (unsigned length = 1; length <= res_core_thread_count(core) && at != NO_THREAD; length++)
        if ((at = find_holder(core, res_core_thread(core, (size_t)at))) == thread)
            return length;
    return 0;
}

static bool all_wait_for_locks(const ResCore *core) {
    for (size_t i = 0; i < res_core_thread_count(core); i++)
        if (res_core_thread(core, i)->syscall != SYS_futex)
            return false;
    return true;
}

/* The thread that holds up the others, or NO_THREAD. */
static int diagnose_waits(Explanation *why) {
    const ResCore *core = why->trail.core;
    int holder = NO_THREAD;
    for (size_t i = 0; i < res_core_thread_count(core); i++) {
        unsigned length = cycle_length(core, (int)i);
        if (holder == NO_THREAD || length)
            holder = find_holder(core, res_core_thread(core, i));
        if (!length)
            continue;
        why->kind = KIND_DEADLOCK;
        why->diagnosis = length == 1 ? g_strdup("deadlock of a thread with itself")
                                     : g_strdup_printf("deadlock of %u threads", length);
        return holder;
    }
    if (holder == NO_THREAD || !all_wait_for_locks(core))
        return NO_THREAD;
    why->kind = KIND_DEADLOCK;
    why->diagnosis = g_strdup("deadlock (every thread waits)");
    return holder;
}

static void add_thread(Explanation *why, size_t index, bool holds) {
    ResCore *core = why->trail.core;
    const ResThread *thread = res_core_thread(core, index);
    Site site =
        why_site_of_state(&why->trail, &(ResState){.core = core, .registers = &thread->registers});
    g_autofree char *activity = why_activity_text(&why->trail, thread, &site);
    char *what = g_strdup_printf("in LWP %d %s%s", thread->lwp,
                                 holds ? "held a mutex that is waited for, and " : "", activity);
    /* A wait may have a timeout, and another process may share a mutex. */
    why_add_link(why, site, holds ? RES_LIKELY : RES_PROVEN, what)->lwp = thread->lwp;
}

bool why_add_threads(Explanation *why) {
    bool is_outside = why->kind == KIND_SENT_SIGNAL || why->kind == KIND_NONE;
    if (!is_outside && why->kind != KIND_ABORT && why->kind != KIND_RAISED_SIGNAL)
        return false;
    int holder = diagnose_waits(why);
    if (!is_outside && holder == NO_THREAD)
        return false;
    if (holder != NO_THREAD) {
        why->cause = (int)why->links->len;
        add_thread(why, (size_t)holder, true);
    }
    for (size_t i = 1; i < res_core_thread_count(why->trail.core) && why->links->len < MOST_LINKS;
         i++)
        if ((int)i != holder)
            add_thread(why, i, false);
    return true;
}
