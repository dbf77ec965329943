/* Two threads with a bug that shows in only some orders; -DCASE picks it.  The tests stop both at
 * start(), and then have gdb run one at a time up to a marked line. */
#include <assert.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

static pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, right = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t go;
static long lines;
static long *volatile sink = &lines, *volatile table, *volatile nowhere;
static volatile int pending = 1, ready, result;

/* The pointer is cleared between its check and its use. */

static void check_main(void) {
    if (sink)    /* check */
        ++*sink; /* use */
    pause();     /* survived */
}

static void check_other(void) {
    sink = NULL; /* clear */
} /* cleared */

/* The check and the use each hold the lock, but not together. */

static void split_main(void) {
    pthread_mutex_lock(&left);
    int has_work = pending > 0; /* look */
    pthread_mutex_unlock(&left);
    if (has_work) { /* between */
        pthread_mutex_lock(&left);
        assert(pending > 0); /* assertion */
        pending--;           /* take */
        pthread_mutex_unlock(&left);
    }
} /* took */

static void split_other(void) {
    split_main();
}

/* The pointer is cleared while it is still needed. */

static void teardown_main(void) {
    for (;;)
        ++*sink; /* count */
}

static void teardown_other(void) {
    check_other();
}

/* The pointer is used before it is set. */

static void early_main(void) {
    ++*table; /* too early */
    pause();
}

static void early_other(void) {
    usleep(1);      /* nap */
    table = &lines; /* set */
}

/* The same, before a use that fails in any order. */

static void again_main(void) {
    ++*table;
    ++*nowhere; /* second look */
}

static void again_other(void) {
    early_other();
}

/* Both write between two rounds of one barrier. */

static void rounds_main(void) {
    for (int i = 0; i < 6; i++)
        result = i;
    pthread_barrier_wait(&go);
    __builtin_trap();
}

static void rounds_other(void) {
    result = 9;
    pthread_barrier_wait(&go); /* meet */
}

/* Two locks in opposite orders. */

static void take(pthread_mutex_t *lock) {
    pthread_mutex_lock(lock); /* first lock */
}

static void cross(pthread_mutex_t *first, pthread_mutex_t *second) {
    take(first);
    pthread_mutex_lock(second); /* second lock */
    lines++;
    pthread_mutex_unlock(second);
    pthread_mutex_unlock(first);
}

static void deadlock_main(void) {
    cross(&left, &right);
    pause();
}

static void deadlock_other(void) {
    cross(&right, &left);
}

/* Races of each class, and a failure that has nothing to do with them. */

static void bystander_main(void) {
    while (!ready) /* poll */
        ;
    pthread_mutex_lock(&left);
    lines++;
    pthread_mutex_unlock(&left);
    lines += *table; /* look up */
    result = 1;      /* last word */
    pending = 7;     /* same again */
    __builtin_trap();
}

static void bystander_other(void) {
    pthread_mutex_lock(&left);
    lines++;
    pthread_mutex_unlock(&left);
    ready = 1; /* raise */
    table = NULL;
    table = &lines; /* publish */
    result = 2;     /* first word */
    pending = 7;    /* same */
} /* spoke */

/* The pointer is cleared for a moment, and is good again in the core. */

static void undone_main(void) {
    if (sink) {            /* test */
        long *held = sink; /* load */
        ++*held;           /* bump */
    }
    pause();
}

static void undone_other(void) {
    sink = NULL;   /* withdraw */
    sink = &lines; /* restore */
} /* restored */

/* One of two updates is lost. */

static void lost_other(void) {
    int before = result;
    result = before + 1; /* store */
} /* added */

static void lost_main(void) {
    lost_other();
    assert(result == 2);
}

/* The same, where the history shows what the sum began with. */

static void counted_other(void) {
    pthread_barrier_wait(&go); /* line up */
    lost_other();
} /* counted */

static void counted_main(void) {
    result = 0;
    pthread_barrier_wait(&go);
    lost_main();
}

/* A flag is raised before the pointer that it announces is set. */

static void eager_main(void) {
    while (!ready) /* spin */
        usleep(1); /* doze */
    early_main();
}

static void eager_other(void) {
    ready = 1;
    early_other();
}

/* The other thread takes the work that a signal announced. */

static pthread_cond_t filled = PTHREAD_COND_INITIALIZER;

static void stolen_main(void) {
    pthread_mutex_lock(&left);
    if (!table) /* expect */
        pthread_cond_wait(&filled, &left);
    ++*table; /* consume */
    pthread_mutex_unlock(&left);
    pause();
}

static void stolen_other(void) {
    pthread_mutex_lock(&left);
    table = &lines;
    pthread_cond_signal(&filled);
    pthread_mutex_unlock(&left);
    pthread_mutex_lock(&left);
    table = NULL; /* steal */
    pthread_mutex_unlock(&left);
} /* stole */

/* Semaphores put the write between the check and the use. */

static sem_t asked, answered;

static void agreed_main(void) {
    if (sink) { /* glance */
        sem_post(&asked);
        sem_wait(&answered); /* listen */
        ++*sink;             /* trust */
    }
}

static void agreed_other(void) {
    sem_wait(&asked);
    check_other();
    sem_post(&answered);
} /* answered */

/* The pointer to a lock is cleared while the lock is held. */

static pthread_mutex_t *volatile guard = &left;

static void unlock_main(void) {
    for (;;) {
        pthread_mutex_lock(guard);
        pthread_mutex_unlock(guard); /* let go */
    }
}

static void unlock_other(void) {
    guard = NULL; /* drop */
} /* dropped */

/* The check is of another variable than the use. */

static void length_main(void) {
    if (pending) /* measure */
        ++*sink; /* index */
    pause();
}

static void length_other(void) {
    pending = 0;
    check_other();
} /* emptied */

/* Half of an update is seen. */

static volatile int low, high = 1;

static void half_main(void) {
    int from = low;     /* low half */
    int to = high;      /* high half */
    assert(from <= to); /* compare */
    pause();
}

static void half_other(void) {
    low = 2;  /* first half */
    high = 3; /* second half */
} /* slid */

/* What is shared lies behind a pointer: one that is set before the other thread starts, and one
 * that is set later. */

static struct pool {
    pthread_mutex_t lock;
    long *volatile slot;
} store = {PTHREAD_MUTEX_INITIALIZER, &lines}, *pool, *volatile latest;

static void pool_main(void) {
    pthread_mutex_lock(&pool->lock);
    int has_slot = pool->slot != NULL; /* ask */
    pthread_mutex_unlock(&pool->lock);
    if (has_slot)      /* asked */
        ++*pool->slot; /* fill */
    pause();
}

static void pool_other(void) {
    pthread_mutex_lock(&pool->lock);
    pool->slot = NULL; /* revoke */
    pthread_mutex_unlock(&pool->lock);
} /* revoked */

static void latest_main(void) {
    if (latest->slot)    /* peek */
        ++*latest->slot; /* poke */
    pause();
}

static void latest_other(void) {
    latest = &store;
    latest->slot = NULL; /* retract */
} /* retracted */

#define PASTE(name, part) name##part
#define PART(name, part) PASTE(name, part)

__attribute__((noinline)) static void start(void) {
    __asm__ volatile("");
}

static void *other(void *unused) {
    pthread_barrier_wait(&go);
    start();
    PART(CASE, _other)();
    pause();
    return unused;
}

int main(void) {
    pthread_t thread;
    pool = &store;
    sem_init(&asked, 0, 0);
    sem_init(&answered, 0, 0);
    pthread_barrier_init(&go, NULL, 2);
    pthread_create(&thread, NULL, other, NULL);
    pthread_barrier_wait(&go);
    start();
    PART(CASE, _main)();
}
