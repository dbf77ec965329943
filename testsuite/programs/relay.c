/* Two threads take turns.  Each keeps its own number in r12, and in a local of the same name. */
#include <pthread.h>
#include <stddef.h>

static volatile int turn;
static long total;
static long *volatile baton = &total;

static void *second(void *unused) {
    volatile long leg = 22;            /* second: leg */
    __asm__ volatile("mov $22, %r12"); /* second: r12 */
    while (turn != 1)
        ;
    baton = NULL; /* cause */
    turn = 2;
    for (;;)
        ;
    return (void *)leg;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, second, NULL);
    volatile long leg = 11;            /* first: leg */
    __asm__ volatile("mov $11, %r12"); /* first: r12 */
    turn = 1;                          /* first: turn */
    while (turn != 2)
        ;
    return (int)(*baton + leg); /* failure */
}
