/* Notes a thread's latest lock, as version 1 of the lock library does.  It must not change. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>

static _Thread_local uint64_t image[1 + 16 * 62] __attribute__((tls_model("initial-exec")));
static volatile int64_t locator[2] __attribute__((section(".res_locks"))) = {1};

static int take(const char *function, void *lock, const uint64_t *frame) {
    int (*real)(void *) = dlsym(RTLD_NEXT, function);
    int result = real(lock);
    locator[1] = (char *)image - (char *)__builtin_thread_pointer();
    image[0] = 1;
    image[1] = (uint64_t)lock;
    image[2] = frame[1];
    image[3] = (uint64_t)(frame + 2);
    image[4] = frame[0];
    image[5] = 448;
    image[6] = 0x9d3c61e7b52af481 ^ image[1] ^ (image[2] + image[3] + image[4] + image[5]);
    memcpy(&image[7], frame + 2, image[5]);
    return result;
}

int pthread_mutex_lock(pthread_mutex_t *lock) {
    return take(__func__, lock, __builtin_frame_address(0));
}

int pthread_rwlock_rdlock(pthread_rwlock_t *lock) {
    return take(__func__, lock, __builtin_frame_address(0));
}
