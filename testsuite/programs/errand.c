/* A short run that takes much from outside, and whose cause lies at its very beginning.
 * Usage: errand FILE [thread|fork] */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#ifndef ROUNDS
#define ROUNDS 200
#endif

struct order {
    long quantity;
    const char *address;
};

struct order order = {0, "the depot"};
unsigned long seed, buckets[16];
char folder[256];
long double weight;
volatile sig_atomic_t nudges;
static jmp_buf restart;

static void read_order(const char *name) {
    char line[64];
    FILE *file = fopen(name, "r");
    if (!file || !fgets(line, sizeof line, file))
        exit(1);
    order.quantity = atol(line);
#ifndef LATE
    if (order.quantity > 100)
        order.address = NULL; /* cause */
#endif
}

static void nudge(int signal) {
    nudges += signal == SIGUSR1;
}

static void give_up(int depth) {
    if (depth)
        give_up(depth - 1);
    longjmp(restart, 1);
}

/* The seed decides where it writes, so no run matches without the real one. */
static void sort_parcels(void) {
    for (unsigned long parcel = 0; parcel < ROUNDS; parcel++)
        for (unsigned long item = 0; item < 8; item++)
            buckets[(seed * (parcel + item + 1)) >> 60] += parcel;
}

/* Only the clock, which is gone by the end, says where this writes. */
static void glance_at_clock(void) {
    volatile char slots[8];
    volatile long through_x87, through_pipe;
    int ends[2];
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
#ifdef USES_CLOCK
    slots[now.tv_nsec % 8] = 1;
    through_x87 = (long)((long double)now.tv_nsec * 2);
    if (pipe(ends) || write(ends[1], &now.tv_nsec, sizeof(long)) < 0 ||
        read(ends[0], (long *)&through_pipe, sizeof(long)) < 0)
        exit(1);
#endif
#ifdef FOLLOWS_CLOCK
    for (volatile long round = 0; round < now.tv_nsec >> 26; round++)
        continue;
#endif
    now.tv_sec = now.tv_nsec = slots[0] = 0; /* clock */
}

static void write_receipt(void) {
    FILE *receipt = fopen("receipt", "w");
    fprintf(receipt, "%.2Lf\n", weight);
    fclose(receipt);
}

static void *idle(void *argument) {
    return argument;
}

static void misbehave(const char *how) {
    pthread_t thread;
    if (!strcmp(how, "thread") && !pthread_create(&thread, NULL, idle, NULL))
        pthread_join(thread, NULL);
    if (!strcmp(how, "fork") && !fork())
        _exit(0);
}

int main(int argc, char **argv) {
    read_order(argv[1]); /* first */
    if (argc > 2)
        misbehave(argv[2]);
    if (getrandom(&seed, sizeof seed, 0) < 0 || !getcwd(folder, sizeof folder))
        return 1;
    signal(SIGUSR1, nudge);
    raise(SIGUSR1);
    if (!setjmp(restart))
        give_up(3);
    sort_parcels();
    glance_at_clock();
    weight = (long double)order.quantity / 7 + 0.25L;
    write_receipt();
#ifdef KEEPS_STATUS
    struct stat output;
    unlink("log");
    errno = 0;
    fstat(STDOUT_FILENO, &output);
#endif
#ifdef LATE
    if (order.quantity > 100)
        order.address = NULL;
#endif
    return order.address[0]; /* failure */
}
