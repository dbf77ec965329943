#include "crumbs/locks.h"

#include "crumbs/locator.h"

#include <string.h>

bool res_fingerprint_find(const ResCore *core, const ResThread *thread, uint64_t lock,
                          ResFingerprint *fingerprint) {
    int64_t offset = 0;
    for (size_t i = 0; !offset && i < res_core_module_count(core); i++)
        offset = res_read_locator(core, res_core_module(core, i), RES_LOCKS_SECTION,
                                  RES_LOCKS_VERSION, NULL)
                     .offset;
    ResBits pointer = thread->registers.slots[RES_FS_BASE];
    ResLocksImage locks;
    if (!offset || !res_bits_is_exact(pointer) ||
        res_core_read(core, pointer.value + (uint64_t)offset, sizeof locks, &locks) <
            sizeof locks ||
        locks.count > RES_HELD_LOCKS)
        return false;
    for (const ResHeldImage *held = locks.held; held < locks.held + locks.count; held++) {
        if (held->lock != lock || held->check != res_held_check(held) ||
            held->size > sizeof held->stack)
            continue;
        *fingerprint = (ResFingerprint){*held, {.pc = held->pc}};
        fingerprint->registers.slots[RES_RSP] = res_bits_exact(held->sp);
        fingerprint->registers.slots[RES_RBP] = res_bits_exact(held->bp);
        return true;
    }
    return false;
}

static ResBits load(void *context, uint64_t address, unsigned size) {
    const ResHeldImage *held = context;
    uint64_t at = address - held->sp, value = 0;
    if (at > held->size || size > held->size - at)
        return RES_BITS_UNKNOWN;
    memcpy(&value, held->stack + at, size);
    return res_bits_exact(value);
}

ResState res_fingerprint_state(ResCore *core, ResFingerprint *fingerprint) {
    return (ResState){core, &fingerprint->registers, load, &fingerprint->image};
}

bool res_module_takes_fingerprints(const ResModule *module) {
    return res_module_section(module, RES_LOCKS_SECTION).end;
}
