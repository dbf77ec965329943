#include "models/sync.h"

#include "models/library.h"

#include <glib.h>

static const ResSyncModel models[] = {
    {"pthread_mutex_lock __pthread_mutex_lock ___pthread_mutex_lock pthread_spin_lock "
     "pthread_rwlock_wrlock mtx_lock",
     RES_SYNC_LOCK, false},
    {"pthread_mutex_trylock pthread_mutex_timedlock pthread_mutex_clocklock pthread_spin_trylock "
     "pthread_rwlock_trywrlock pthread_rwlock_timedwrlock pthread_rwlock_clockwrlock mtx_trylock "
     "mtx_timedlock",
     RES_SYNC_LOCK, true},
    {"pthread_rwlock_rdlock", RES_SYNC_READ_LOCK, false},
    {"pthread_rwlock_tryrdlock pthread_rwlock_timedrdlock pthread_rwlock_clockrdlock",
     RES_SYNC_READ_LOCK, true},
    {"pthread_mutex_unlock __pthread_mutex_unlock ___pthread_mutex_unlock pthread_spin_unlock "
     "pthread_rwlock_unlock mtx_unlock",
     RES_SYNC_UNLOCK, false},
    {"pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait cnd_wait cnd_timedwait",
     RES_SYNC_WAIT, false},
    {"pthread_cond_signal pthread_cond_broadcast cnd_signal cnd_broadcast", RES_SYNC_SIGNAL, false},
    {"pthread_barrier_wait", RES_SYNC_BARRIER, false},
    {"sem_post", RES_SYNC_POST, false},
    {"sem_wait", RES_SYNC_TAKE, false},
    {"sem_trywait sem_timedwait sem_clockwait", RES_SYNC_TAKE, true},
    {"pthread_create thrd_create", RES_SYNC_CREATE, false},
    {"pthread_join thrd_join", RES_SYNC_JOIN, false},
    {"pthread_tryjoin_np pthread_timedjoin_np pthread_clockjoin_np", RES_SYNC_JOIN, true},
};

const ResSyncModel *res_sync_model(const char *name) {
    for (size_t i = 0; name && i < G_N_ELEMENTS(models); i++)
        if (res_names_list(models[i].names, name))
            return &models[i];
    return NULL;
}
