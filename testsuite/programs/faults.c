/* One fault of each kind.  -DFAULT=name picks the function that main calls. */
#include <assert.h>
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define APART __attribute__((noipa))

struct engine {
    long power;
    int *gauge;
};

struct car {
    char plate[8];
    struct engine *engine;
    void (*horn)(void);
};

int gauge = 5;
struct engine engine = {90, &gauge};
struct car car = {"", &engine, NULL};

APART long power_of(const struct car *driven) {
    return driven->engine->power; /* null: failure */
}

APART void strip(struct car *wreck) {
    wreck->engine = NULL; /* null: cause */
}

APART long null(char **argv) {
    strip(&car);
    return power_of(&car) + 1;
}

struct engine *spare;

APART long never_set(char **argv) {
    return spare->power; /* never_set: cause */
}

APART void scrap(struct engine *old) {
    free(old); /* freed: cause */
}

APART int read_gauge(const struct engine *running) {
    return *running->gauge;
}

APART long use_after_free(char **argv) {
    struct engine *rented = malloc(sizeof *rented);
    *rented = engine;
    scrap(rented);
    return read_gauge(rented) + 1;
}

APART long double_free(char **argv) {
    struct engine *rented = malloc(sizeof *rented);
    scrap(rented);
    free(rented); /* double_free: failure */
    return 0;
}

APART long tail_free(char **argv) {
    struct engine *rented = malloc(sizeof *rented);
    scrap(rented); /* tail_free: cause */
    scrap(rented); /* tail_free: failure */
    return 0;
}

APART long moved_block(char **argv) {
    struct engine *fleet = malloc(sizeof *fleet), *first = fleet;
    char *fence = malloc(1);
    *fleet = engine;
    fleet = realloc(fleet, 8 * sizeof *fleet); /* moved_block: cause */
    return read_gauge(first) + *fence + fleet->power;
}

APART void mount(struct engine *part) {
    car.engine = part;
}

APART long borrow(void) {
    struct engine loan = engine;
    mount(&loan); /* escaped: cause */
    return loan.power;
}

APART long litter(void) {
    volatile long junk[8] = {-9999, -9999, -9999, -9999, -9999, -9999, -9999, -9999};
    return junk[0];
}

APART long escaped(char **argv) {
    borrow();
    litter();
    return *car.engine->gauge;
}

struct {
    long mileage;
    int *dials[2];
} panel = {123456, {&gauge, &gauge}};

APART int find_dial(void) {
    return -1; /* negative_index: cause */
}

APART long negative_index(char **argv) {
    return *panel.dials[find_dial()];
}

APART long heap_damage(char **argv) {
    long *cells = malloc(3 * sizeof *cells);
    cells[gauge - 2] = -1; /* heap_damage: cause */
    return (long)malloc(4000);
}

APART char *skip_prefix(char *text) {
    return text + 3; /* invalid_free: cause */
}

APART long invalid_free(char **argv) {
    free(skip_prefix(calloc(1, 32)));
    return 0;
}

enum { INSURED = 0x1, LEASED = 0x200 };

struct contract {
    unsigned terms;
    struct engine *engine;
} contract = {INSURED, &engine};

APART void cancel(struct contract *ended) {
    if (!(ended->terms & LEASED)) /* not_owned: test */
        scrap(ended->engine);
    ended->engine = NULL;
}

APART long not_owned(char **argv) {
    cancel(&contract);
    return 0;
}

/* free takes the word before the pointer for the size of a block in another thread's arena. */
_Alignas(16) long odometer[4] = {0, 0x1005};

APART long *trip_meter(void) {
    return &odometer[2]; /* free_faults: cause */
}

APART long free_faults(char **argv) {
    free(trip_meter());
    return 0;
}

APART long obey(const char *order) {
    return spare->power + *order;
}

APART long bad_order(char **argv) {
    char *order = strdup("start the spare engine");
    return obey(order) + obey(order + 1);
}

APART void register_as(char *plate, const char *text) {
    strcpy(plate, text); /* copied: cause */
}

APART long field_overflow(char **argv) {
    register_as(car.plate, argv[1]);
    return power_of(&car) + 1;
}

APART void fill(long *cells, int count) {
    for (int i = 0; i < count; i++)
        cells[i] = 0x1111 * i; /* filled: cause */
}

APART long heap_overflow(char **argv) {
    long *cells = malloc(3 * sizeof *cells);
    struct engine *next = malloc(sizeof *next);
    *next = engine;
    fill(cells, 6);
    return read_gauge(next) + cells[0];
}

APART long local_overflow(char **argv) {
    struct {
        int rows[4];
        int *total;
    } sheet = {.total = &gauge};
    for (int i = 0; i <= gauge; i++)
        sheet.rows[i] = 7; /* local_overflow: cause */
    return *sheet.total;
}

APART long smash(char **argv) {
    char plate[8];
    register_as(plate, argv[1]);
    return plate[0];
}

APART long checked_overflow(char **argv) {
    char plate[8];
    strcpy(plate, argv[1]); /* checked_overflow: failure */
    return puts(plate);
}

APART int to_handle(const void *pointer) {
    return (int)(intptr_t)pointer; /* truncated: cause */
}

APART long truncated(char **argv) {
    return *(char *)(intptr_t)to_handle(argv[1]) + 1;
}

int wheels = 4;

APART void remove_wheels(int count) {
    wheels -= count; /* wheels: cause */
}

APART long division(char **argv) {
    remove_wheels(4);
    return engine.power / wheels;
}

APART long assertion(char **argv) {
    remove_wheels(3);
    assert(wheels > 2); /* assertion: failure */
    return 0;
}

APART long aborted(char **argv) {
    remove_wheels(1);
    if (wheels != 4)
        abort();
    return 0;
}

APART long trapped(char **argv) {
    remove_wheels(1);
    if (wheels != 4)
        __builtin_trap();
    return 0;
}

APART int count_wheels(void) {
    return wheels - 3; /* counted: cause */
}

APART void require_wheels(int found, int wanted) {
    assert(found >= wanted);
}

APART long assertion_of_result(char **argv) {
    require_wheels(count_wheels(), 4);
    return 0;
}

typedef float Vector __attribute__((vector_size(16)));
Vector readings[4];

APART char *past_header(char *packet) {
    return packet + 4; /* misaligned: cause */
}

APART long misaligned(char **argv) {
    if (wheels != 4)
        return 0;
    readings[3] = *(volatile Vector *)past_header((char *)readings);
    return 0;
}

void *landing[5];

APART void bail_out(void) {
    strip(&car);
    __builtin_longjmp(landing, 1);
}

APART long jumped(char **argv) {
    if (!__builtin_setjmp(landing))
        bail_out();
    return power_of(&car) + 1;
}

APART long jumped_with_local(char **argv) {
    int *volatile dial = &gauge;
    if (__builtin_setjmp(landing))
        return *dial;
    dial = NULL; /* jumped_with_local: cause */
    bail_out();
    return 0;
}

APART long huge_frame(char **argv) {
    size_t size = strlen(argv[1]) << 20;
    char scratch[size]; /* huge_frame: cause */
    return strlen(strcpy(scratch, argv[1]));
}

APART long index_from_input(char **argv) {
    static int seats[4];
    int ends[2];
    long seat = 0;
    if (pipe(ends) || write(ends[1], "\0\0\0\0\1", 5) != 5 || read(ends[0], &seat, 5) != 5)
        return 0;
    seats[seat] = 1;
    return seats[0];
}

APART long index_from_environment(char **argv) {
    return argv[1][(long)*getenv("SEAT") << 40] + 1;
}

APART long parsed_environment(char **argv) {
    return argv[1][strtol(getenv("SEAT"), NULL, 10) << 40] + 1;
}

APART long index_from_argument(char **argv) {
    static int seats[4];
    long seat = atol(argv[2]); /* index_from_argument: cause */
    seats[seat / 2] = 1;
    return seats[0];
}

APART long huge_length(char **argv) {
    char *buffer = malloc(16);
    size_t length = strlen(argv[1]) - 1000; /* huge_length: cause */
    memset(buffer, 1, length);
    return 0;
}

APART long dirty(void) {
    volatile long junk[4] = {24, 24, 24, 24};
    return junk[0];
}

APART long read_unset(int is_set) {
    long *volatile target;
    if (is_set)
        target = &engine.power;
    return *target; /* uninitialised: cause */
}

APART long uninitialised(char **argv) {
    return dirty() + read_unset(0);
}

long pong(long depth);

APART long ping(long depth) {
    return pong(depth + 1) + 1; /* ping */
}

APART long pong(long depth) {
    return ping(depth + 1) + 1; /* pong */
}

APART long recursion(char **argv) {
    return ping(0);
}

char manuals[2][16] = {"see clutch.txt", "see brake.txt"};

APART long look_up(const char *manual) {
    return look_up(manuals[manual == manuals[0]]) + *manual;
}

APART long cross_reference(char **argv) {
    return look_up(manuals[0]);
}

APART long shrunken(char **argv) {
    int file = open("log", O_RDWR | O_CREAT, 0600);
    if (ftruncate(file, 8192))
        return 0;
    const char *text = mmap(NULL, 8192, PROT_READ, MAP_SHARED, file, 0);
    if (ftruncate(file, 100)) /* shrunken: cause */
        return 0;
    return text[5000];
}

APART long read_only(char **argv) {
    register_as((char *)"constant", "x");
    return 0;
}

APART long killed(char **argv) {
    pid_t parent = getpid();
    if (fork() == 0)
        _exit(kill(parent, SIGQUIT));
    return pause();
}

pthread_mutex_t brake = PTHREAD_MUTEX_INITIALIZER, clutch = PTHREAD_MUTEX_INITIALIZER;

static bool is_contended(pthread_mutex_t *mutex) {
    return __atomic_load_n(&mutex->__data.__lock, __ATOMIC_SEQ_CST) == 2;
}

static void *shift(void *unused) {
    pthread_mutex_lock(&clutch);
    pthread_mutex_lock(&brake); /* deadlock: second */
    return NULL;
}

/* The file names the system call that a thread sleeps in. */
static bool all_others_sleep(void) {
    glob_t threads;
    size_t asleep = 0;
    glob("/proc/self/task/*/syscall", 0, NULL, &threads);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        FILE *file = fopen(threads.gl_pathv[i], "r");
        int number;
        asleep += fscanf(file, "%d", &number) == 1 && number == SYS_futex;
        fclose(file);
    }
    globfree(&threads);
    return asleep == 2;
}

static void *watch(void *unused) {
    while (!is_contended(&clutch) || !all_others_sleep())
        sched_yield();
    abort();
}

APART long deadlock(char **argv) {
    pthread_t thread;
    pthread_mutex_lock(&brake);
    pthread_create(&thread, NULL, shift, NULL);
    while (!is_contended(&brake))
        sched_yield();
    pthread_create(&thread, NULL, watch, NULL);
    return pthread_mutex_lock(&clutch) + 1; /* deadlock: first */
}

static void abort_on_signal(int number) {
    abort();
}

static void raise_again(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

APART long handler_aborts(char **argv) {
    signal(SIGSEGV, abort_on_signal);
    return null(argv);
}

APART long handler_raises(char **argv) {
    signal(SIGSEGV, raise_again);
    return null(argv);
}

int main(int argc, char **argv) {
    return (int)FAULT(argv) + 1;
}
