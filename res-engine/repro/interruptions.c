/* The signals that threads send each other or wait for, and the alarm.  A thread takes one when its
 * next stint begins, which is when the playback lets it run. */
#include "repro/replica.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/time.h>

enum { SECOND = 1000000000, MICROSECOND = 1000 };

static uint64_t blocked_in(const ResReplica *replica, unsigned thread) {
    return thread == replica->current ? replica->guest->blocked
                                      : replica->actors.items[thread].blocked;
}

/* Those of the signals that run a handler, or end the process. */
static uint64_t heeded(const ResGuest *guest, uint64_t signals) {
    for (uint64_t left = signals; left; left &= left - 1) {
        int signal = __builtin_ctzll(left) + 1;
        if (res_guest_ignores(guest, signal))
            signals &= ~res_signal_bit(signal);
    }
    return signals;
}

bool res_replica_is_signalled(const ResReplica *replica, unsigned thread) {
    const ResActor *actor = &replica->actors.items[thread];
    uint64_t pending = actor->pending | replica->guest->pending;
    return actor->state == RES_ACTOR_WAITS &&
           (pending & actor->awaited ||
            heeded(replica->guest, pending & ~blocked_in(replica, thread)));
}

/* Whether the waiting thread makes its call after the handler, or has it fail with EINTR. */
static bool calls_again(const ResReplica *replica, int signal) {
    const ResActor *actor = res_replica_actor(replica);
    bool may_restart = replica->guest->actions[signal].flags & SA_RESTART;
    /* A schedule holds it before such a call, and inside any other. */
    if (actor->awaits_descriptor)
        return replica->actors.count > 1 ||
               (may_restart && (actor->call == SYS_read || actor->call == SYS_recvfrom));
    return may_restart && actor->futex && actor->deadline == RES_NEVER;
}

static void end_sleep(ResReplica *replica, uint64_t signals) {
    ResActor *actor = res_replica_actor(replica);
    ResGuest *guest = replica->guest;
    if (res_actor_is_woken(actor, guest->memory))
        res_replica_return(replica, -EAGAIN);
    else if (!calls_again(replica, __builtin_ctzll(signals) + 1))
        res_replica_return(replica, -EINTR);
    if (actor->is_suspended) {
        guest->blocked = actor->blocked_before & ~signals;
        guest->blocked_after = actor->blocked_before;
    }
    actor->state = RES_ACTOR_READY;
    actor->futex = actor->awaited = 0;
    actor->awaits_descriptor = actor->is_suspended = false;
}

void res_replica_take_signals(ResReplica *replica) {
    ResActor *actor = res_replica_actor(replica);
    ResGuest *guest = replica->guest;
    uint64_t kept = guest->blocked | actor->awaited,
             due = heeded(guest, (actor->pending | guest->pending) & ~kept);
    actor->pending &= kept;
    if (!due || actor->state == RES_ACTOR_GONE)
        return;
    if (actor->state == RES_ACTOR_WAITS)
        end_sleep(replica, due);
    guest->pending |= due;
    guest->straight_from = guest->registers->pc;
    res_guest_deliver_pending(guest);
}

/* The playback's threads run at gdb's pace, so with several an alarm is left until nothing else can
 * happen.  The kernel prefers the main thread for it. */
bool res_replica_ring_alarm(ResReplica *replica, uint64_t timed) {
    ResAlarm *alarm = &replica->alarm;
    ResActor *first = &replica->actors.items[0];
    if (!alarm->due || first->state != RES_ACTOR_WAITS ||
        (timed && (replica->actors.count > 1 || first->deadline < alarm->due)) ||
        replica->guest->actions[SIGALRM].handler <= (uintptr_t)SIG_IGN)
        return false;
    replica->slept += alarm->due - MIN(alarm->due, res_replica_now(replica));
    alarm->due = alarm->interval && replica->actors.count == 1 ? alarm->due + alarm->interval : 0;
    first->pending |= res_signal_bit(SIGALRM);
    return true;
}

static void set_alarm(ResReplica *replica, uint64_t delay, uint64_t interval) {
    replica->alarm = (ResAlarm){delay ? res_replica_now(replica) + delay : 0, interval};
}

static uint64_t nanoseconds_of(struct timeval time) {
    return MIN((uint64_t)time.tv_sec, UINT32_MAX) * SECOND + (uint64_t)time.tv_usec * MICROSECOND;
}

static void set_timer(ResReplica *replica, const uint64_t *arguments) {
    struct itimerval timer;
    res_guest_read(replica->guest, arguments[1], &timer, sizeof timer);
    if ((int)arguments[0] == ITIMER_REAL)
        set_alarm(replica, nanoseconds_of(timer.it_value), nanoseconds_of(timer.it_interval));
}

static void signal_thread(ResReplica *replica, uint64_t tid, uint32_t signal) {
    uint32_t thread = (uint32_t)tid - (uint32_t)res_core_process(replica->stage->core)->pid;
    int error =
        signal > RES_SIGNAL_COUNT ? EINVAL
        : thread >= replica->actors.count || replica->actors.items[thread].state == RES_ACTOR_GONE
            ? ESRCH
            : 0;
    res_replica_return(replica, -error);
    if (!error && signal)
        replica->actors.items[thread].pending |= res_signal_bit((int)signal);
}

static void await_signal(ResReplica *replica, const uint64_t *arguments) {
    ResActor *actor = res_replica_actor(replica);
    ResGuest *guest = replica->guest;
    if (actor->state == RES_ACTOR_READY) {
        res_guest_read(guest, arguments[0], &actor->awaited, sizeof actor->awaited);
        res_replica_wait_until(replica, res_replica_deadline(replica, arguments[2], -1), 0);
        return;
    }
    uint64_t *pending = actor->pending & actor->awaited ? &actor->pending : &guest->pending;
    siginfo_t info = {.si_signo = __builtin_ffsll((long long)(*pending & actor->awaited)),
                      .si_code = pending == &actor->pending ? SI_TKILL : SI_USER};
    info.si_pid = res_core_process(replica->stage->core)->pid;
    actor->awaited = 0;
    if (info.si_signo) {
        *pending &= ~res_signal_bit(info.si_signo);
        actor->deadline = 0;
        if (arguments[1])
            res_guest_write(guest, arguments[1], &info, sizeof info);
    }
    res_replica_wait_until(replica, RES_NEVER, info.si_signo ? info.si_signo : -EAGAIN);
}

static void suspend(ResReplica *replica, uint64_t mask) {
    ResActor *actor = res_replica_actor(replica);
    actor->is_suspended = true;
    actor->blocked_before = replica->guest->blocked;
    res_guest_read(replica->guest, mask, &replica->guest->blocked, sizeof(uint64_t));
    res_replica_wait_until(replica, RES_NEVER, 0);
}

bool res_replica_signal_call(ResReplica *replica, uint64_t number, const uint64_t *arguments) {
    switch (number) {
    case SYS_alarm: set_alarm(replica, (uint32_t)arguments[0] * (uint64_t)SECOND, 0); return false;
    case SYS_setitimer: set_timer(replica, arguments); return false;
    case SYS_rt_sigsuspend: suspend(replica, arguments[0]); return true;
    case SYS_pause: res_replica_wait_until(replica, RES_NEVER, 0); return true;
    case SYS_rt_sigtimedwait: await_signal(replica, arguments); return true;
    case SYS_tkill: signal_thread(replica, arguments[0], (uint32_t)arguments[1]); break;
    case SYS_tgkill: signal_thread(replica, arguments[1], (uint32_t)arguments[2]); break;
    /* These may unblock one. */
    case SYS_rt_sigprocmask:
    case SYS_rt_sigreturn: res_guest_system_call(replica->guest); break;
    default: return false;
    }
    res_replica_take_signals(replica);
    return true;
}
