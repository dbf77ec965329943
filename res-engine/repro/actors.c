/* The system calls that make, end and suspend threads. */
#include "repro/replica.h"

#include <errno.h>
#include <linux/futex.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>

static int32_t tid_of(const ResReplica *replica, unsigned thread) {
    return res_core_process(replica->stage->core)->pid + (int32_t)thread;
}

static void store_tid(ResReplica *replica, uint64_t address, int32_t tid) {
    res_memory_store(replica->guest->memory, address, sizeof tid, res_bits_exact((uint32_t)tid));
}

static void spawn(ResReplica *replica, const struct clone_args *request) {
    ResGuest *guest = replica->guest;
    if (!(request->flags & CLONE_THREAD)) {
        res_guest_give_up(guest, "it started another process, which RES cannot emulate");
        return;
    }
    if (replica->actors.count == RES_MOST_ACTORS) {
        res_guest_give_up(guest, "it started more than %d threads", RES_MOST_ACTORS);
        return;
    }
    if (replica->pause) {
        replica->ending = RES_ENDING_PAUSE;
        return;
    }
    int32_t tid = tid_of(replica, replica->actors.count);
    res_replica_return(replica, tid);
    ResActor child = {.registers = *guest->registers,
                      .x87 = guest->unit.x87,
                      .signal_stack.flags = SS_DISABLE,
                      .blocked = guest->blocked,
                      .tid_address =
                          request->flags & CLONE_CHILD_CLEARTID ? request->child_tid : 0};
    child.registers.slots[RES_RAX] = res_bits_exact(0);
    child.registers.slots[RES_RSP] = res_bits_exact(request->stack + request->stack_size);
    if (request->flags & CLONE_SETTLS)
        child.registers.slots[RES_FS_BASE] = res_bits_exact(request->tls);
    if (request->flags & CLONE_PARENT_SETTID)
        store_tid(replica, request->parent_tid, tid);
    if (request->flags & CLONE_CHILD_SETTID)
        store_tid(replica, request->child_tid, tid);
    RES_PUSH(replica->actors) = child;
    res_replica_end_stint(replica, RES_UNTIL_SPAWN);
}

static void exit_thread(ResReplica *replica) {
    ResActor *actor = res_replica_actor(replica);
    if (actor->tid_address)
        store_tid(replica, actor->tid_address, 0);
    actor->state = RES_ACTOR_GONE;
    res_replica_end_stint(replica, RES_UNTIL_EXIT);
}

static void futex(ResReplica *replica, const uint64_t *arguments) {
    ResActor *actor = res_replica_actor(replica);
    uint32_t command = arguments[1] & (uint32_t)FUTEX_CMD_MASK, value = (uint32_t)arguments[2];
    if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) {
        res_replica_return(replica, 0);
        return;
    }
    if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) {
        res_guest_give_up(replica->guest, "it used futex operation %u, which RES cannot emulate",
                          command);
        return;
    }
    bool sleeps =
        res_memory_load(replica->guest->memory, arguments[0], sizeof value).value == value;
    if (!sleeps && actor->state == RES_ACTOR_READY) {
        res_replica_return(replica, -EAGAIN);
        return;
    }
    int clock = command == FUTEX_WAIT                 ? -1
                : arguments[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME
                                                      : CLOCK_MONOTONIC;
    actor->futex = arguments[0];
    actor->futex_value = value;
    res_replica_wait_until(replica, res_replica_deadline(replica, arguments[3], clock),
                           sleeps ? -ETIMEDOUT : -EAGAIN);
}

/* When a call that waits for descriptors gives up. */
static uint64_t deadline_of(ResReplica *replica, uint64_t number, const uint64_t *arguments) {
    enum { MILLISECOND = 1000000 };
    int milliseconds = (int)arguments[number == SYS_poll ? 2 : 3];
    switch (number) {
    case SYS_read:
    case SYS_recvfrom: return RES_NEVER;
    case SYS_ppoll: return res_replica_deadline(replica, arguments[2], -1);
    case SYS_pselect6: return res_replica_deadline(replica, arguments[4], -1);
    default:
        return milliseconds < 0 ? RES_NEVER
                                : res_replica_now(replica) + (uint64_t)milliseconds * MILLISECOND;
    }
}

/* The playback cannot tell whether such a call would block, so it counts arrivals there.  Returns
 * false once the call is to be made. */
static bool await_descriptor(ResReplica *replica, uint64_t number, const uint64_t *arguments) {
    ResActor *actor = res_replica_actor(replica);
    bool blocks = res_guest_would_block(replica->guest, number, arguments);
    if (actor->awaits_descriptor) {
        if (blocks)
            replica->slept += actor->deadline - MIN(actor->deadline, res_replica_now(replica));
        actor->state = RES_ACTOR_READY;
        return actor->awaits_descriptor = false;
    }
    uint64_t deadline = blocks ? deadline_of(replica, number, arguments) : 0;
    if (deadline <= res_replica_now(replica))
        return false;
    actor->state = RES_ACTOR_WAITS;
    actor->awaits_descriptor = true;
    actor->deadline = deadline;
    actor->call = number;
    memcpy(actor->arguments, arguments, sizeof actor->arguments);
    res_replica_end_stint(replica, RES_UNTIL_ARRIVAL);
    return true;
}

bool res_replica_thread_call(ResReplica *replica, uint64_t number, const uint64_t *arguments) {
    struct clone_args request = {.flags = arguments[0],
                                 .stack = arguments[1],
                                 .parent_tid = arguments[2],
                                 .child_tid = arguments[3],
                                 .tls = arguments[4]};
    switch (number) {
    case SYS_clone3:
        res_guest_read(replica->guest, arguments[0], &request, CLONE_ARGS_SIZE_VER0);
        G_GNUC_FALLTHROUGH;
    case SYS_clone: spawn(replica, &request); break;
    case SYS_fork:
    case SYS_vfork: spawn(replica, &(struct clone_args){0}); break;
    case SYS_set_tid_address:
        res_replica_actor(replica)->tid_address = arguments[0];
        G_GNUC_FALLTHROUGH;
    case SYS_gettid: res_replica_return(replica, tid_of(replica, replica->current)); break;
    case SYS_exit: exit_thread(replica); break;
    case SYS_exit_group:
        if (res_replica_put_off_exit(replica))
            break;
        replica->exit_status = (uint8_t)arguments[0];
        replica->ending = RES_ENDING_EXIT;
        break;
    case SYS_futex: futex(replica, arguments); break;
    case SYS_nanosleep:
        res_replica_wait_until(replica, res_replica_deadline(replica, arguments[0], -1), 0);
        break;
    case SYS_clock_nanosleep:
        res_replica_wait_until(
            replica,
            res_replica_deadline(replica, arguments[2],
                                 arguments[1] & TIMER_ABSTIME ? (int)arguments[0] : -1),
            0);
        break;
    case SYS_sched_yield: res_replica_wait_until(replica, res_replica_now(replica), 0); break;
    default: return await_descriptor(replica, number, arguments);
    }
    return true;
}
