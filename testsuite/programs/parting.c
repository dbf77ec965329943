/* With optimisation, the thread that clears the pointer leaves no frame behind. */
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

static long count;
static long *volatile counter = &count;
static sem_t never;

/* Its result is that of its last call, as a tail call needs. */
static int part(void) {
    counter = NULL; /* cause */
    return sem_wait(&never);
}

int main(void) {
    pthread_t thread;
    sem_init(&never, 0, 0);
    pthread_create(&thread, NULL, (void *(*)(void *))(void (*)(void))part, NULL);
    while (counter)
        usleep(1000);
    usleep(50000);
    return (int)*counter;
}
