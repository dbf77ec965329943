/* Two threads take two locks in opposite orders, long after each took its first. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t prices = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t both;
static volatile int opened;

__attribute__((noinline)) static void open_ledger(void) {
    pthread_mutex_lock(&ledger); /* mutex */
    opened++;
}

__attribute__((noinline)) static void dawdle(void) {
    for (int i = 0; i < 3000; i++)
        if (rand() & 1)
            getppid();
    pthread_barrier_wait(&both);
}

static void *reprice(void *unused) {
    /* Hand over hand, which leaves every slot but the last free. */
    static pthread_mutex_t chain[16];
    for (int i = 0; i < 16; i++) {
        pthread_mutex_lock(&chain[i]);
        if (i)
            pthread_mutex_unlock(&chain[i - 1]);
    }
    open_ledger(); /* caller */
    dawdle();
    pthread_rwlock_wrlock(&prices);
    return unused;
}

static void *sell(void *unused) {
    pthread_rwlock_rdlock(&prices);
    pthread_rwlock_unlock(&prices);
    pthread_rwlock_rdlock(&prices); /* rwlock */
    dawdle();
    pthread_mutex_lock(&ledger);
    return unused;
}

int main(void) {
    pthread_t threads[2];
    pthread_barrier_init(&both, NULL, 2);
    pthread_create(&threads[0], NULL, reprice, NULL);
    pthread_create(&threads[1], NULL, sell, NULL);
    while (ledger.__data.__lock != 2 || !(prices.__data.__readers & 2))
        usleep(10000);
    usleep(200000);
    abort();
}
