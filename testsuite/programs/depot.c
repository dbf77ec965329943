/* Several bugs in one program, for triage.  Usage: depot BUG PLACE [TEXT] */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A call leaves its return address behind.  Inlined, two of the bugs leave the same core. */
#ifndef KEPT_APART
#define KEPT_APART __attribute__((noipa))
#endif

struct route {
    int stops, hours;
};
struct parcel {
    char *label;
    long grams;
};
struct van {
    char plate[8];
    struct route *route;
    struct parcel *load;
} van;
struct route coast = {4, 9};
int events;

static void checked_free(void *block) {
    if (block)
        free(block); /* wrapped */
}

void deliver(struct van *used) {
    checked_free(used->load); /* delivered */
    events++;
}

void send_back(struct van *used) {
    events--;
    checked_free(used->load); /* sent back */
    events--;
}

KEPT_APART void park(struct van *used) {
    used->route = NULL; /* parked */
    events++;
}

KEPT_APART void break_down(struct van *used) {
    events += 2;
    used->route = NULL; /* broken down */
}

void repaint(struct van *used, const char *plate) {
    strcpy(used->plate, plate); /* repainted */
    events++;
}

int stops_of(struct van *used) {
    return used->route->stops + 1;
}

int hours_of(struct van *used) {
    return used->route->hours * 60;
}

int initial_of(struct van *used) {
    return used->load->label[0];
}

int length_of(struct van *used) {
    return (int)strlen(used->load->label);
}

int wait_here(struct van *used) {
    return kill(getpid(), SIGABRT) + used->plate[0];
}

/* The signal that the kernel sends for memory that it found to be bad. */
int check_machine(struct van *used) {
    siginfo_t info = {.si_signo = SIGBUS, .si_code = BUS_MCEERR_AO};
    info.si_addr = used;
    return (int)syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), SIGBUS, &info);
}

int main(int count, char **words) {
    static int (*const places[])(struct van *) = {stops_of,  hours_of,  initial_of,
                                                  length_of, wait_here, check_machine};
    van.route = &coast;
    van.load = calloc(1, sizeof *van.load);
    van.load->label = strdup("books");
    switch (words[1][0]) {
    case 'p': park(&van); break;
    case 'b': break_down(&van); break;
    case 'd': deliver(&van); break;
    case 's': send_back(&van); break;
    case 'r': repaint(&van, words[count - 1]); break;
    }
    return places[words[2][0] - '0'](&van);
}
