/* One thread clears a pointer between another's check and its use.  It hardly ever happens, unless
 * a file named LINGER makes the user wait; so the core can be had, and the search has no such help.
 */
#include <pthread.h>
#include <unistd.h>

long total, *volatile sink = &total;
volatile int started, lingers;

void *use(void *unused) {
    started = 1;
    for (int round = 0; round < 100; round++) {
        if (sink) {
            while (lingers && sink) {
            }
            ++*sink; /* fault */
        }
    }
    return unused;
}

void *clear(void *unused) {
    while (!started) {
    }
    usleep(lingers ? 100000 : 1000);
    sink = NULL;
    return unused;
}

int main(void) {
    lingers = access(LINGER, F_OK) == 0;
    pthread_t user, clearer;
    pthread_create(&clearer, NULL, clear, NULL);
    pthread_create(&user, NULL, use, NULL);
    pthread_join(user, NULL);
    pthread_join(clearer, NULL);
}
