/* One thread clears a pointer between another's check and its use, while IDLE others sleep. */
#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
static sem_t asleep, checked, cleared;
static long lines;
static long *volatile sink = &lines;

static void *idle(void *unused) {
    pthread_mutex_lock(&lock);
    sem_post(&asleep);
    for (;;)
        pthread_cond_wait(&work, &lock);
    return unused;
}

static void *rotate(void *unused) {
    sem_wait(&checked);
    sink = NULL; /* cause */
    sem_post(&cleared);
#ifndef EXITS
    sem_wait(&checked);
#endif
    return unused;
}

int main(void) {
    pthread_t thread;
    sem_init(&asleep, 0, 0);
    sem_init(&checked, 0, 0);
    sem_init(&cleared, 0, 0);
    for (int i = 0; i < IDLE; i++) {
        pthread_create(&thread, NULL, idle, NULL);
        sem_wait(&asleep);
    }
    pthread_create(&thread, NULL, rotate, NULL);
    if (sink) { /* check */
        sem_post(&checked);
#ifdef EXITS
        pthread_join(thread, NULL);
#else
        sem_wait(&cleared);
#endif
        ++*sink; /* use */
    }
}
