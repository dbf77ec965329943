/* One thread cancels a callback between main's check and its call.  It cannot do so before main has
 * begun, and main exits without waiting for it.  A file named LINGER makes the race sure. */
#include <pthread.h>
#include <unistd.h>

static volatile int started, lingers, ticks;

static void tick(void) {
    ticks++;
}

static void (*volatile callback)(void) = tick;

static void *cancel(void *unused) {
    while (!started) {
    }
    callback = NULL;
    return unused;
}

int main(void) {
    lingers = access(LINGER, F_OK) == 0;
    pthread_t thread;
    pthread_create(&thread, NULL, cancel, NULL);
    if (callback) {
        started = 1;
        while (lingers && callback) {
        }
        callback(); /* fault */
    }
    _exit(0);
}
