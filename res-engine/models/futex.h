/* What a thread asked of the kernel, if it is in a wait on a futex. */
#pragma once

#include "corefile/core.h"

typedef struct {
    uint64_t address;
    uint32_t expected; /* the kernel lets it sleep only if the word holds this */
    bool is_lock;      /* the kernel itself takes the word as a lock, and expects no value */
    bool has_timeout;
    bool is_private;  /* no other process can end the wait */
    bool has_changed; /* the word holds something else in the core, so the wait may be over */
} ResFutexWait;

/* False if @thread is in no such wait, or the kernel refused to let it sleep. */
bool res_futex_wait_read(const ResCore *core, const ResThread *thread, ResFutexWait *wait);
