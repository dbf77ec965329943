/* Lock fingerprints: a library to preload, which notes where each lock that a thread holds was
 * taken.  It copies the top of the stack, and leaves the unwinding to whoever reads the core. */
#include "crumbs/format.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

enum { PAGE_BYTES = 4096 };

#define PER_THREAD static _Thread_local __attribute__((tls_model("initial-exec")))

PER_THREAD ResLocksImage locks;
/* The part of the thread's stack that is known to be readable. */
PER_THREAD uint64_t stack_top, stack_size;

static volatile ResImageLocator locator
    __attribute__((section(RES_LOCKS_SECTION))) = {.version = RES_LOCKS_VERSION};

/* The function that this library stands in for.  It may be needed before any constructor runs. */
#define NEXT(name)                                                                                 \
    __extension__({                                                                                \
        static void *_Atomic next;                                                                 \
        if (__builtin_expect(!next, false))                                                        \
            next = dlsym(RTLD_NEXT, #name);                                                        \
        (__typeof__(&(name)))next;                                                                 \
    })

/* The kernel keeps at least this much below the first stack free of other mappings. */
enum { FIRST_STACK_BYTES = 1 << 20 };

__attribute__((constructor)) static void locate_locks(int argc __attribute__((unused)),
                                                      char **argv) {
    locator.offset = (char *)&locks - (char *)__builtin_thread_pointer();
    stack_top = (uint64_t)argv;
    stack_size = FIRST_STACK_BYTES;
}

typedef struct {
    void *(*function)(void *);
    void *argument;
    size_t stack_size;
} Start;

static void *start_thread(void *data) {
    Start start = *(Start *)data;
    free(data);
    stack_top = (uint64_t)__builtin_dwarf_cfa();
    /* The rest may have gone to thread-local storage. */
    stack_size = start.stack_size / 2;
    return start.function(start.argument);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
                   void *argument) {
    Start *start = malloc(sizeof *start);
    if (!start)
        return EAGAIN;
    *start = (Start){function, argument, 0};
    pthread_attr_t defaults;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(attributes ? attributes : &defaults, &start->stack_size);
    pthread_attr_destroy(&defaults);
    int result = NEXT(pthread_create)(thread, attributes, start_thread, start);
    if (result)
        free(start);
    return result;
}

/* Locks that are released out of order leave free slots below the last. */
static inline ResHeldImage *take_slot(void) {
    if (locks.count < RES_HELD_LOCKS)
        return &locks.held[locks.count++];
    for (ResHeldImage *held = locks.held; held < locks.held + RES_HELD_LOCKS; held++)
        if (!held->lock)
            return held;
    return NULL;
}

/* @frame is that of the locking function: the caller's rbp, its return address, then its stack. */
static inline int note_taken(int result, const volatile void *lock, const uint64_t *frame) {
    ResHeldImage *held = !result || result == EOWNERDEAD ? take_slot() : NULL;
    if (!held)
        return result;
    uint64_t sp = (uint64_t)(frame + 2);
    /* A coroutine's stack may end with any page. */
    uint64_t room = stack_top - sp < stack_size ? stack_top - sp : PAGE_BYTES - sp % PAGE_BYTES;
    held->lock = (uint64_t)lock;
    held->bp = frame[0];
    held->pc = frame[1];
    held->sp = sp;
    held->size = room < sizeof held->stack ? room : sizeof held->stack;
    held->check = res_held_check(held);
    memcpy(held->stack, frame + 2, held->size);
    return result;
}

static inline int note_released(int result, const volatile void *lock) {
    uint64_t count = locks.count;
    if (result || count > RES_HELD_LOCKS)
        return result;
    for (uint64_t i = count; i-- > 0;) {
        if (locks.held[i].lock == (uint64_t)lock) {
            locks.held[i].lock = 0;
            break;
        }
    }
    while (count && !locks.held[count - 1].lock)
        count--;
    locks.count = count;
    return result;
}

#define TAKES(name, parameters, arguments)                                                         \
    int name parameters {                                                                          \
        return note_taken(NEXT(name) arguments, lock, __builtin_frame_address(0));                 \
    }
#define TAKES_ALL_WAYS(type, prefix, verb)                                                         \
    TAKES(prefix##verb, (type * lock), (lock))                                                     \
    TAKES(prefix##try##verb, (type * lock), (lock))                                                \
    TAKES(prefix##timed##verb, (type * lock, const struct timespec *until), (lock, until))         \
    TAKES(prefix##clock##verb, (type * lock, clockid_t clock, const struct timespec *until),       \
          (lock, clock, until))

TAKES_ALL_WAYS(pthread_mutex_t, pthread_mutex_, lock)
TAKES_ALL_WAYS(pthread_rwlock_t, pthread_rwlock_, rdlock)
TAKES_ALL_WAYS(pthread_rwlock_t, pthread_rwlock_, wrlock)
TAKES(mtx_lock, (mtx_t * lock), (lock))
TAKES(mtx_trylock, (mtx_t * lock), (lock))
TAKES(mtx_timedlock, (mtx_t * lock, const struct timespec *until), (lock, until))

int mtx_unlock(mtx_t *lock) {
    return note_released(NEXT(mtx_unlock)(lock), lock);
}

int pthread_mutex_unlock(pthread_mutex_t *lock) {
    return note_released(NEXT(pthread_mutex_unlock)(lock), lock);
}

int pthread_rwlock_unlock(pthread_rwlock_t *lock) {
    return note_released(NEXT(pthread_rwlock_unlock)(lock), lock);
}
