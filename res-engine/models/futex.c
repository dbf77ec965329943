#include "models/futex.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>

bool res_futex_wait_read(const ResCore *core, const ResThread *thread, ResFutexWait *wait) {
    const ResBits *slots = thread->registers.slots;
    uint32_t command = (uint32_t)slots[RES_RSI].value & (uint32_t)FUTEX_CMD_MASK, word;
    *wait = (ResFutexWait){.address = slots[RES_RDI].value,
                           .expected = (uint32_t)slots[RES_RDX].value,
                           .is_lock = command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2,
                           .has_timeout = slots[RES_R10].value != 0,
                           .is_private = slots[RES_RSI].value & FUTEX_PRIVATE_FLAG};
    if (thread->syscall != SYS_futex || slots[RES_RAX].value == (uint64_t)-EAGAIN ||
        !(wait->is_lock || command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET))
        return false;
    wait->has_changed = !wait->is_lock &&
                        res_core_read(core, wait->address, sizeof word, &word) == sizeof word &&
                        word != wait->expected;
    return true;
}
