/* What the threads were doing when a signal came from outside, and whether they wait for each
 * other. */
#include "trail/waits.h"
#include "analysis/place.h"
#include "analysis/why/explanation.h"
#include "crumbs/locks.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/syscall.h>

enum { FRAMES_SEARCHED = 16 };

static char *lock_text(ResCore *core, const ResThread *waiter, const ResWait *wait) {
    const char *kind = wait->kind == RES_WAIT_MUTEX ? "mutex" : "rwlock";
    g_autoptr(ResScope) scope =
        res_scope_new(&(ResState){.core = core, .registers = &waiter->registers});
    g_auto(ResName) name = {0};
    g_autofree char *plain = NULL;
    if (res_scope_name(scope, res_range(wait->object, 1), &name)) {
        char *inside = strstr(name.text, "__data.__");
        if (inside && inside > name.text)
            inside[inside[-1] == '>' ? -2 : -1] = '\0';
        plain = why_plain_name(name.text);
    }
    return plain ? g_strdup_printf("the %s %s", kind, plain)
                 : g_strdup_printf("the %s at 0x%" PRIx64, kind, wait->object);
}

char *why_named_caller(ResTrail *trail, const ResThread *thread, const Site *site) {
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

static char *activity_text(ResTrail *trail, const ResThread *thread, const ResWait *wait,
                           const Site *site) {
    const ResBits unknown[6] = {0};
    const ResSyscall *model =
        thread->syscall < 0 ? NULL : res_syscall_model((uint64_t)thread->syscall, unknown);
    const char *name = site->callee ? site->callee : model ? model->name : NULL;
    g_autofree char *caller = why_named_caller(trail, thread, site);
    GString *text = g_string_new(is_asleep(thread) ? "was waiting" : "was running");
    if (caller)
        g_string_append_printf(text, " under %s", caller);
    int holder =
        wait->holder == RES_NO_THREAD ? 0 : res_core_thread(trail->core, (size_t)wait->holder)->lwp;
    if (holder && wait->kind == RES_WAIT_JOIN) {
        g_string_append_printf(text, " for LWP %d to end", holder);
    } else if (holder && res_wait_is_for_lock(wait)) {
        g_autofree char *lock = lock_text(trail->core, thread, wait);
        g_string_append_printf(text, " for %s that LWP %d %s", lock, holder,
                               wait->grade == RES_GUESSED ? "may hold" : "holds");
    } else if (wait->gone_owner) {
        g_autofree char *lock = lock_text(trail->core, thread, wait);
        g_string_append_printf(text, " for %s that LWP %d left locked when it ended", lock,
                               wait->gone_owner);
    } else if (name) {
        g_autofree char *callee = res_symbol_text(name);
        g_string_append_printf(text, " in %s", callee);
    }
    return g_string_free(text, FALSE);
}

char *why_activity_text(ResTrail *trail, const ResThread *thread, const Site *site) {
    g_autoptr(GArray) waits = res_waits_find(trail->suffix);
    int index = 0;
    while (res_core_thread(trail->core, (size_t)index) != thread)
        index++;
    return activity_text(trail, thread, res_wait_of(waits, index), site);
}

static bool all_wait_for_locks(const ResCore *core) {
    for (size_t i = 0; i < res_core_thread_count(core); i++)
        if (res_core_thread(core, i)->syscall != SYS_futex)
            return false;
    return true;
}

/* The worst grade of the waits in the cycle that @thread is part of. */
static ResGrade grade_of_cycle(const GArray *waits, int thread) {
    ResGrade grade = RES_LIKELY;
    for (unsigned left = res_waits_cycle_length(waits, thread); left > 0; left--) {
        grade = MAX(grade, res_wait_of(waits, thread)->grade);
        thread = res_wait_of(waits, thread)->holder;
    }
    return grade;
}

/* A thread that waits for a lock for ever, or RES_NO_THREAD. */
static int diagnose_waits(Explanation *why, const GArray *waits) {
    int waiter = res_waits_find_deadlock(waits);
    if (waiter != RES_NO_THREAD && grade_of_cycle(waits, waiter) != RES_GUESSED) {
        unsigned length = res_waits_cycle_length(waits, waiter);
        why->kind = KIND_DEADLOCK;
        why->diagnosis = length == 1 ? g_strdup("deadlock of a thread with itself")
                                     : g_strdup_printf("deadlock of %u threads", length);
        return waiter;
    }
    for (int i = 0; i < (int)waits->len && all_wait_for_locks(why->trail.core); i++) {
        const ResWait *wait = res_wait_of(waits, i);
        if (res_wait_is_for_lock(wait) && wait->holder != RES_NO_THREAD &&
            wait->grade != RES_GUESSED) {
            why->kind = KIND_DEADLOCK;
            why->diagnosis = g_strdup("deadlock (every thread waits)");
            return i;
        }
    }
    return RES_NO_THREAD;
}

static Site site_of_thread(Explanation *why, const ResThread *thread) {
    return why_site_of_state(&why->trail,
                             &(ResState){.core = why->trail.core, .registers = &thread->registers});
}

static void add_thread(Explanation *why, const GArray *waits, int index, bool holds) {
    const ResThread *thread = res_core_thread(why->trail.core, (size_t)index);
    Site site = site_of_thread(why, thread);
    g_autofree char *activity =
        activity_text(&why->trail, thread, res_wait_of(waits, index), &site);
    char *what = g_strconcat(holds ? "held a lock that is waited for, and " : "", activity, NULL);
    /* A wait may have a timeout, and another process may share a lock. */
    ResGrade grade = holds ? RES_LIKELY : RES_PROVEN;
    if (res_wait_is_for_lock(res_wait_of(waits, index)) &&
        res_wait_of(waits, index)->grade == RES_GUESSED)
        grade = RES_GUESSED;
    why_add_link(why, site, grade, what)->lwp = thread->lwp;
}

/* Appends the user's functions among the callers of @site, as far as @state has their frames. */
static void append_callers(ResTrail *trail, const ResState *state, const Site *site,
                           GString *text) {
    ResFrame frame = res_frame_innermost(state->registers), caller;
    const char *separator = "; called from ";
    bool is_above = site->pc == frame.pc;
    for (unsigned i = 0; i < FRAMES_SEARCHED && res_frame_caller(state, &frame, i == 0, &caller);
         i++, frame = caller) {
        const ResInstruction *call = res_flow_call_before(trail->flow, caller.pc);
        Site outer;
        if (call && is_above && why_site_of_code(trail, call->address, &outer)) {
            g_autofree char *place = res_place_text(trail->core, call->address);
            g_string_append_printf(text, "%s%s", separator, place);
            separator = ", from ";
        }
        is_above |= call && call->address == site->pc;
    }
}

static void add_fingerprint(Explanation *why, const ResWait *wait, GString *what) {
    ResTrail *trail = &why->trail;
    const ResThread *holder = res_core_thread(trail->core, (size_t)wait->holder);
    ResFingerprint fingerprint;
    res_fingerprint_find(trail->core, holder, wait->object, &fingerprint);
    const ResInstruction *call = res_flow_call_before(trail->flow, fingerprint.registers.pc);
    if (call)
        fingerprint.registers.pc = call->address;
    ResState state = res_fingerprint_state(trail->core, &fingerprint);
    Site site = why_site_of_state(trail, &state);
    append_callers(trail, &state, &site, what);
    if (wait->taken_at) {
        Site step = why_site_of_step(trail, wait->taken_at);
        site = why_sites_share_line(&site, &step) &&
                       res_trail_step_grade(trail, wait->taken_at) != RES_GUESSED
                   ? step
                   : site;
    }
    why_add_link(why, site, RES_LIKELY, g_strdup(what->str))->lwp = holder->lwp;
}

/* Where the lock that thread @index waits for was taken, or who seems to hold it. */
static void add_holding(Explanation *why, const GArray *waits, int index) {
    ResTrail *trail = &why->trail;
    const ResWait *wait = res_wait_of(waits, index);
    const ResThread *waiter = res_core_thread(trail->core, (size_t)index);
    if (res_wait_shows_taking(wait)) {
        g_autofree char *lock = lock_text(trail->core, waiter, wait);
        g_autoptr(GString) what = g_string_new(NULL);
        g_string_printf(what, "took %s, which LWP %d waits for", lock, waiter->lwp);
        if (why->cause == NO_LINK)
            why->cause = (int)why->links->len;
        if (wait->has_fingerprint)
            add_fingerprint(why, wait, what);
        else
            why_add_link(why, why_site_of_step(trail, wait->taken_at),
                         MAX(wait->grade, res_trail_arrival_grade(trail, wait->taken_at)),
                         g_strdup(what->str));
    } else if (wait->guessed_taking) {
        g_autofree char *lock = lock_text(trail->core, waiter, wait);
        Site site;
        why_site_of_code(trail, wait->guessed_taking, &site);
        if (why->cause == NO_LINK)
            why->cause = (int)why->links->len;
        why_add_link(
            why, site, RES_GUESSED,
            g_strdup_printf("may have taken %s, which LWP %d waits for", lock, waiter->lwp))
            ->lwp = res_core_thread(trail->core, (size_t)wait->holder)->lwp;
    } else if (wait->kind == RES_WAIT_CONDITION) {
        int holder = res_core_thread(trail->core, (size_t)wait->holder)->lwp;
        why_add_link(why, site_of_thread(why, waiter), wait->grade,
                     g_strdup_printf("waits on a condition variable for a lock that LWP %d seems "
                                     "to hold, which closes the cycle",
                                     holder))
            ->lwp = waiter->lwp;
    }
}

static bool has_taking(const ResWait *wait) {
    return res_wait_shows_taking(wait) || wait->guessed_taking;
}

/* Follows the waits from @first for as long as each has a holder. */
static void add_deadlock(Explanation *why, const GArray *waits, int first, bool *told) {
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(int));
    bool is_cycle = res_waits_cycle_length(waits, first), has_acquisition = false;
    for (int at = first; at != RES_NO_THREAD && !told[at] && path->len < MOST_LINKS;
         at = res_wait_of(waits, at)->holder) {
        told[at] = true;
        has_acquisition |= has_taking(res_wait_of(waits, at));
        g_array_append_val(path, at);
    }
    for (unsigned i = 0; i < path->len; i++) {
        int thread = g_array_index(path, int, i);
        bool is_cause = !has_acquisition && thread == res_wait_of(waits, first)->holder;
        if (is_cause)
            why->cause = (int)why->links->len;
        if (thread || is_cause)
            add_thread(why, waits, thread, is_cause);
    }
    for (unsigned i = 0; i < path->len; i++)
        if (is_cycle || has_taking(res_wait_of(waits, g_array_index(path, int, i))))
            add_holding(why, waits, g_array_index(path, int, i));
}

bool why_add_threads(Explanation *why) {
    bool is_outside = why->kind == KIND_SENT_SIGNAL || why->kind == KIND_NONE;
    if (!is_outside && why->kind != KIND_ABORT && why->kind != KIND_RAISED_SIGNAL)
        return false;
    g_autoptr(GArray) waits = res_waits_find(why->trail.suffix);
    int waiter = diagnose_waits(why, waits);
    if (!is_outside && waiter == RES_NO_THREAD)
        return false;
    g_autofree bool *told = g_new0(bool, waits->len);
    if (waiter != RES_NO_THREAD)
        add_deadlock(why, waits, waiter, told);
    for (int i = 1; i < (int)waits->len && why->links->len < MOST_LINKS; i++)
        if (!told[i])
            add_thread(why, waits, i, false);
    return true;
}
