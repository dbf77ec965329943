/* One crash, in a process that has GIB of heap, THREADS idle threads and FRAMES frames. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STACK_SIZE = 1 << 15 };

static sem_t started;
static int rates[3] = {120, 150, 210};
static volatile int zone = 7;

static void *idle(void *unused) {
    sem_post(&started);
    pause();
    return unused;
}

__attribute__((noipa)) static int *find_rate(int wanted) {
    return wanted < 3 ? &rates[wanted] : NULL;
}

__attribute__((noipa)) static int descend(int frames) {
    return frames ? descend(frames - 1) + zone : *find_rate(zone);
}

int main(void) {
    size_t size = (size_t)(GIB * 0x1p30) + 1;
    char *heap = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    /* Untouched, it would not be dumped.  A loop would make the history depend on the size. */
    heap[0] = heap[size - 1] = 1;

    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_SIZE);
    sem_init(&started, 0, 0);
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        if (pthread_create(&thread, &small, idle, NULL))
            return 1;
        sem_wait(&started);
    }
    return descend(FRAMES);
}
