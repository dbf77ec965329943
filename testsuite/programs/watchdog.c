/* Takes two locks in opposite orders, which deadlocks for sure if a file named LINGER exists.  A
 * thread, or with ALARM a signal's handler, aborts it then. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { PATIENCE = 2 };

pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
volatile int lingers, holders[2];

void *work(void *side) {
    int first = side != NULL;
    pthread_mutex_lock(&locks[first]);
    holders[first] = 1;
    while (lingers && !holders[!first])
        usleep(1000);
    pthread_mutex_lock(&locks[!first]); /* second */
    pthread_mutex_unlock(&locks[!first]);
    pthread_mutex_unlock(&locks[first]);
    return NULL;
}

void ring(int number) {
    abort();
}

void *watch(void *unused) {
    sleep(PATIENCE);
    abort();
}

int main(void) {
    lingers = access(LINGER, F_OK) == 0;
    pthread_t other;
#ifdef ALARM
    signal(SIGALRM, ring);
    alarm(PATIENCE);
#else
    pthread_create(&other, NULL, watch, NULL);
#endif
    pthread_create(&other, NULL, work, &other);
    work(NULL);
    pthread_join(other, NULL);
}
