#include "models/sync.h"

#include "models/library.h"

#include <glib.h>
#include <pthread.h>
#include <semaphore.h>

enum {
    MUTEX = sizeof(pthread_mutex_t),
    SPIN = sizeof(pthread_spinlock_t),
    RWLOCK = sizeof(pthread_rwlock_t),
    CONDITION = sizeof(pthread_cond_t),
    BARRIER = sizeof(pthread_barrier_t),
    SEMAPHORE = sizeof(sem_t),
    THREAD = sizeof(pthread_t),
};

static const ResSyncModel models[] = {
    {"pthread_mutex_lock __pthread_mutex_lock ___pthread_mutex_lock mtx_lock", RES_SYNC_LOCK, false,
     MUTEX},
    {"pthread_mutex_trylock pthread_mutex_timedlock pthread_mutex_clocklock mtx_trylock "
     "mtx_timedlock",
     RES_SYNC_LOCK, true, MUTEX},
    {"pthread_mutex_unlock __pthread_mutex_unlock ___pthread_mutex_unlock mtx_unlock",
     RES_SYNC_UNLOCK, false, MUTEX},
    {"pthread_spin_lock", RES_SYNC_LOCK, false, SPIN},
    {"pthread_spin_trylock", RES_SYNC_LOCK, true, SPIN},
    {"pthread_spin_unlock", RES_SYNC_UNLOCK, false, SPIN},
    {"pthread_rwlock_wrlock", RES_SYNC_LOCK, false, RWLOCK},
    {"pthread_rwlock_trywrlock pthread_rwlock_timedwrlock pthread_rwlock_clockwrlock",
     RES_SYNC_LOCK, true, RWLOCK},
    {"pthread_rwlock_rdlock", RES_SYNC_READ_LOCK, false, RWLOCK},
    {"pthread_rwlock_tryrdlock pthread_rwlock_timedrdlock pthread_rwlock_clockrdlock",
     RES_SYNC_READ_LOCK, true, RWLOCK},
    {"pthread_rwlock_unlock", RES_SYNC_UNLOCK, false, RWLOCK},
    {"pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait cnd_wait cnd_timedwait",
     RES_SYNC_WAIT, false, CONDITION},
    {"pthread_cond_signal pthread_cond_broadcast cnd_signal cnd_broadcast", RES_SYNC_SIGNAL, false,
     CONDITION},
    {"pthread_barrier_wait", RES_SYNC_BARRIER, false, BARRIER},
    {"sem_post", RES_SYNC_POST, false, SEMAPHORE},
    {"sem_wait", RES_SYNC_TAKE, false, SEMAPHORE},
    {"sem_trywait sem_timedwait sem_clockwait", RES_SYNC_TAKE, true, SEMAPHORE},
    {"pthread_create thrd_create", RES_SYNC_CREATE, false, THREAD},
    {"pthread_join thrd_join", RES_SYNC_JOIN, false, 0},
    {"pthread_tryjoin_np pthread_timedjoin_np pthread_clockjoin_np", RES_SYNC_JOIN, true, 0},
};

const ResSyncModel *res_sync_model(const char *name) {
    for (size_t i = 0; name && i < G_N_ELEMENTS(models); i++)
        if (res_names_list(models[i].names, name))
            return &models[i];
    return NULL;
}

bool res_call_only_sleeps(const char *name) {
    return name && res_names_list("usleep sleep nanosleep clock_nanosleep thrd_sleep sched_yield "
                                  "thrd_yield",
                                  name);
}
