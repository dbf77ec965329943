/* Holds the end of a run against the crash. */
#include "corefile/symbols.h"
#include "repro/replica.h"

#include <string.h>

static ResBits load(void *memory, uint64_t address, unsigned size) {
    return res_memory_load(memory, address, size);
}

static void unwind(ResReplica *replica, const ResRegisters *registers, ResStack *stack) {
    res_stack_init(stack,
                   &(ResState){replica->stage->core, registers, load, replica->guest->memory});
}

/* Each of the crash's threads needs a waiting one of its own, but for those that are @matched. */
static bool waits_alike(ResReplica *replica, uint64_t matched, unsigned *signalled) {
    enum { SYSCALL_LENGTH = 2 };
    const ResCrash *crash = replica->stage->crash;

    for (unsigned thread = 0; thread < replica->actors.count; thread++) {
        ResRegisters registers = replica->actors.items[thread].registers;
        if (replica->actors.items[thread].state != RES_ACTOR_WAITS)
            continue;
        registers.pc += SYSCALL_LENGTH;
        g_auto(ResStack) stack;
        unwind(replica, &registers, &stack);
        for (unsigned i = 0; i < MIN(crash->stacks.count, RES_MOST_ACTORS); i++) {
            if (matched >> i & 1 || !res_crash_has_stack(crash, i, &stack))
                continue;
            matched |= UINT64_C(1) << i;
            if (!i && signalled)
                *signalled = thread;
            break;
        }
    }
    return (unsigned)__builtin_popcountll(matched) == crash->stacks.count;
}

bool res_replica_fails_alike(ResReplica *replica, unsigned *signalled) {
    const ResCrash *crash = replica->stage->crash;
    if (crash->is_hang)
        return replica->ending == RES_ENDING_HANG && waits_alike(replica, 0, signalled);
    if (replica->ending != RES_ENDING_SIGNAL || replica->guest->fatal_signal != crash->signal)
        return false;
    g_auto(ResStack) stack;
    unwind(replica, replica->guest->registers, &stack);
    return res_crash_has_stack(crash, 0, &stack) && waits_alike(replica, 1, NULL);
}

static char *describe_death(ResReplica *replica) {
    g_auto(ResStack) stack;
    unwind(replica, replica->guest->registers, &stack);
    g_autofree char *place = res_core_describe(
        replica->stage->core, stack.sites.count ? stack.sites.items[0] : stack.pcs.items[0]);
    const char *name = sigabbrev_np(replica->guest->fatal_signal);
    return g_strdup_printf("it died of SIG%s at %s", name ? name : "RT", place);
}

char *res_replica_describe_ending(ResReplica *replica) {
    switch (replica->ending) {
    case RES_ENDING_SIGNAL: return describe_death(replica);
    case RES_ENDING_HANG: return g_strdup("every thread waited for ever");
    case RES_ENDING_EXIT: return g_strdup_printf("it exited with status %d", replica->exit_status);
    case RES_ENDING_TROUBLE: return g_strdup(replica->guest->trouble);
    default: return g_strdup("it was still going");
    }
}
