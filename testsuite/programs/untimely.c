/* Races whose cause is not where the failing value was made; -DCASE picks one.  The tests stop
 * both threads at start(), and then have gdb run one at a time up to a marked line. */
#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static long calls;
static volatile long sum;
static struct session {
    long *volatile counter;
    volatile int references;
} *volatile session;

/* The block is freed between the read of its address and its use. */

static void freed_main(void) {
    struct session *own = session;
    ++*own->counter; /* freed: use */
}

static void freed_other(void) {
    free(session); /* freed: cause */
    session = NULL;
} /* freed: done */

/* The block moves, and its pages go, in the middle of a loop over it. */

enum { CELLS = 40000 };
static long *volatile cells;

static void moved_main(void) {
    long *own = cells;
    for (int i = 0; i < CELLS; i++) {
        if (i == 20)
            sum = 0; /* moved: use */
        sum += own[i];
    }
}

static void moved_other(void) {
    cells = realloc(cells, 64L * CELLS * sizeof *cells); /* moved: cause */
} /* moved: done */

/* Each drops its reference before either looks at the count. */

static void *volatile text;

static void drop(void) {
    __sync_fetch_and_sub(&session->references, 1);
    if (!session->references) /* twice: use */
        free(text);           /* twice: cause */
}

static void twice_main(void) {
    drop();
}

static void twice_other(void) {
    drop();
} /* twice: done */

/* An object is published before it is filled in. */

static struct session *volatile fresh;

static void early_main(void) {
    ++*fresh->counter; /* early: use */
}

static void early_other(void) {
    struct session *own = calloc(1, sizeof *own);
    fresh = own;
    sum = 1;               /* early: done */
    own->counter = &calls; /* early: cause */
}

/* One operand is read before an update, and the other after it. */

static volatile int low, high = 4;

static void operand_main(void) {
    int end = high;
    int width = end - low; /* operand: use */
    assert(width >= 0);
}

static void operand_other(void) {
    low = 10; /* operand: cause */
    high = 14;
} /* operand: done */

/* The table is replaced by one that nothing has written. */

static long *full[2] = {&calls, &calls}, *empty[2], **volatile table = full;
static volatile int count = 2;

static void table_main(void) {
    if (count)
        ++*table[1]; /* table: use */
}

static void table_other(void) {
    table = empty; /* table: cause */
    count = 0;
} /* table: done */

/* The last item is taken between the check and the pop.  Its link was made long before. */

static struct item { struct item *next; } items[7], *volatile top;

static int pop(void) {
    if (!top)
        return 0;
    struct item *item = top; /* popped: use */
    top = item->next;        /* popped: cause */
    return 1;
}

static void popped_main(void) {
    pop();
}

static void popped_other(void) {
    while (pop())
        sum++;
} /* popped: done */

/* An entry is spoilt as it leaves the table, by a thread that then forgets where it was. */

static struct session *slots[4];

static void evicted_main(void) {
    struct session *own = slots[0];
    ++*own->counter; /* evicted: use */
}

static void evict(int key) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    struct session *entry = slots[key & 3];
    slots[key & 3] = NULL;
    pthread_mutex_unlock(&lock);
    entry->counter = NULL; /* evicted: cause */
}

static void evicted_other(void) {
    for (int key = 0; key < 4; key++) {
        if (key == 3)
            sum = 0; /* evicted: done */
        evict(key);
    }
}

/* No race: a bad value is handed over in good order. */

static volatile int ready;
static long *volatile box = &calls;

static long *choose(void) {
    return NULL; /* orderly: cause */
}

static void orderly_main(void) {
    while (!ready) { /* orderly: use */
    }
    ++*box;
}

static void orderly_other(void) {
    box = choose();
    ready = 1;
} /* orderly: done */

#define PASTE(name, part) name##part
#define PART(name, part) PASTE(name, part)

static pthread_barrier_t go;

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
    text = malloc(3000);
    session = malloc(sizeof *session);
    *session = (struct session){&calls, 2};
    cells = calloc(CELLS, sizeof *cells);
    free(malloc(50));
    for (int i = 0; i < 7; i++) {
        items[i].next = top;
        top = &items[i];
    }
    for (int i = 0; i < 4; i++) {
        slots[i] = malloc(sizeof **slots);
        slots[i]->counter = &calls;
    }
    pthread_t thread;
    pthread_barrier_init(&go, NULL, 2);
    pthread_create(&thread, NULL, other, NULL);
    pthread_barrier_wait(&go);
    start();
    PART(CASE, _main)();
}
