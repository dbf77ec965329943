/* A race that nothing arranges: one thread keeps clearing a pointer that another tests and uses. */
#include <pthread.h>
#include <stddef.h>

static long lines;
static long *volatile sink = &lines;

static void *rotate(void *unused) {
    for (;;) {
        sink = NULL; /* cause */
        sink = &lines;
    }
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, rotate, NULL);
    for (;;)
        if (sink)    /* check */
            ++*sink; /* use */
}
