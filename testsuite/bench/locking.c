/* Does nothing but take and release one mutex, as often as its argument says. */
#include <pthread.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    for (long left = atol(argv[argc - 1]); left > 0; left--) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    }
}
