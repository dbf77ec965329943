/* Six threads that each wait for ever, for another reason.  There is no cycle. */
#include <pthread.h>
#include <semaphore.h>

static pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, guard = PTHREAD_MUTEX_INITIALIZER, robust;
static pthread_cond_t news = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t meeting;
static sem_t tokens;

static void *leave_locked(void *unused) {
    pthread_mutex_lock(&left);
    return unused;
}

static void *want_left(void *unused) {
    pthread_mutex_lock(&left);
    return unused;
}

static void *want_robust(void *unused) {
    pthread_mutex_lock(&robust);
    return unused;
}

static void *miss_news(void *unused) {
    pthread_mutex_lock(&guard);
    pthread_cond_wait(&news, &guard);
    return unused;
}

static void *meet_nobody(void *unused) {
    pthread_barrier_wait(&meeting);
    return unused;
}

static void *tell_news(void *unused) {
    pthread_t thread;
    pthread_cond_signal(&news); /* signal */
    pthread_create(&thread, NULL, miss_news, NULL);
    pthread_join(thread, NULL);
    return unused;
}

__attribute__((noinline)) static void begin(void) {
    pthread_mutex_lock(&robust); /* taken */
}

int main(void) {
    pthread_t thread;
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust, &kind);
    pthread_barrier_init(&meeting, NULL, 2);
    sem_init(&tokens, 0, 0);
    pthread_create(&thread, NULL, leave_locked, NULL);
    pthread_join(thread, NULL);

    begin();
    void *(*const roles[])(void *) = {want_left, want_robust, tell_news, meet_nobody};
    for (unsigned i = 0; i < sizeof roles / sizeof *roles; i++)
        pthread_create(&thread, NULL, roles[i], NULL);
    sem_wait(&tokens);
}
