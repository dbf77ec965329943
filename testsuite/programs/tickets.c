/* Two threads sell from one stock under a lock, and use a price without one. */
#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t sold, closed;
static volatile int stock = 2, price = 9, notes;

static void sell(void) {
    pthread_mutex_lock(&lock);   /* lock */
    int left = stock;            /* check */
    stock = left - 1;            /* take */
    pthread_mutex_unlock(&lock); /* unlock */
}

static void *clerk(void *unused) {
    sell();
    price = 9; /* reprice */
    sem_post(&sold);
    sem_wait(&closed);
    return unused;
}

int main(void) {
    pthread_t thread;
    sem_init(&sold, 0, 0);
    sem_init(&closed, 0, 0);
    pthread_create(&thread, NULL, clerk, NULL);
    sell();
    int quoted = price;  /* quote */
    int charged = price; /* charge */
    notes = quoted;      /* note */
    sem_wait(&sold);
    return charged / stock; /* failure */
}
