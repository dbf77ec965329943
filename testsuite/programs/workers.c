/* One thread crashes while another waits. */
#include <pthread.h>
#include <stddef.h>
#include <unistd.h>

static _Thread_local int identity;

static int first_of(const int *values) {
    return values[0];
}

static void *work(void *unused) {
    /* Or else main may still be inside pthread_create. */
    usleep(200000);
    identity = 2;
    int *values = NULL; /* cause */
    return (void *)(long)first_of(values);
}

int main(void) {
    identity = 1;
    pthread_t worker;
    pthread_create(&worker, NULL, work, NULL);
    pthread_join(worker, NULL);
}
