/* What the library's functions for threads do to the objects that they are given. */
#pragma once

#include <stdbool.h>

typedef enum {
    RES_SYNC_LOCK,
    RES_SYNC_READ_LOCK,
    RES_SYNC_UNLOCK,
    RES_SYNC_WAIT, /* on a condition variable: unlocks its second argument, and locks it again */
    RES_SYNC_SIGNAL,
    RES_SYNC_BARRIER,
    RES_SYNC_POST,
    RES_SYNC_TAKE, /* from a semaphore */
    RES_SYNC_CREATE,
    RES_SYNC_JOIN,
} ResSyncRole;

typedef struct {
    const char *names; /* with spaces between them */
    ResSyncRole role;
    bool may_fail;  /* it does nothing unless it returns 0 */
    unsigned bytes; /* that it may write at its first argument */
} ResSyncModel;

/* NULL for any other function.  @name may be. */
const ResSyncModel *res_sync_model(const char *name);
/* Whether it does nothing but let other threads run.  @name may be NULL. */
bool res_call_only_sleeps(const char *name);
