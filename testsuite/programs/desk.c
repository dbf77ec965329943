/* Takes its input in the ways that tools commonly do.  The first argument says which. */
#define _GNU_SOURCE
#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <immintrin.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static volatile int is_trusted, is_raised;
static char *volatile nowhere;

static void log_in(const char *name) {
    is_trusted = name && !strcmp(name, "administrator");
}

static void raise_rights(const char *unused) {
    is_raised = is_trusted;
}

static void purge(const char *name) {
    assert(!is_raised || name);
}

static const struct {
    const char *name;
    void (*run)(const char *);
} commands[] = {{"login", log_in}, {"elevate", raise_rights}, {"purge", purge}};

static void obey(void) {
    for (char line[80]; fgets(line, sizeof line, stdin); explicit_bzero(line, sizeof line)) {
        char *name = strtok(line, " \n"), *operand = strtok(NULL, " \n");
        for (size_t i = 0; name && i < sizeof commands / sizeof *commands; i++)
            if (!strcmp(name, commands[i].name))
                commands[i].run(operand);
    }
}

static void measure(void) {
    int year, key;
    double kelvin;
    if (scanf("%d-%x %lf", &year, &key, &kelvin) == 3 && year == 2038 && key == 0xc0ffee)
        assert(kelvin < 273.15 || kelvin > 273.16);
}

static void count_lines(void) {
    int lines = 0;
    for (int letter; (letter = getchar()) != EOF;)
        lines += letter == '\n';
    assert(lines < 3000);
}

static void split(char *options) {
    int found = 0;
    unsetenv("DESK");
    for (char *option; (option = strsep(&options, ","));) {
        char *name = strsep(&option, ":");
        if (option && !strcmp(name, "size"))
            found++;
    }
    assert(found < 2);
}

static void configure(const char *folder, const char *name) {
    char path[4096];
    int limit = 1;
    snprintf(path, sizeof path, "%s%s", folder, name);
    FILE *file = fopen(path, "r");
    assert(!file || fscanf(file, "limit %d", &limit) != 1 || limit);
}

static void work_off(const char *spool) {
    DIR *folder = opendir(spool);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (strstr(entry->d_name, ".job") && !chdir(spool))
            configure("", entry->d_name);
}

static void archive(const char *name) {
    if (!mkdir("done", 0777) && !rename(name, "done/job"))
        configure("", "done/job");
}

static int requests[2], replies;

static void *serve(void *unused) {
    for (char request; read(requests[0], &request, 1) == 1; eventfd_write(replies, 1))
        assert(request != '!');
    return unused;
}

static void converse(void) {
    pthread_t server;
    struct pollfd reply = {replies = eventfd(0, 0), POLLIN};
    if (pipe(requests) || pthread_create(&server, NULL, serve, NULL))
        return;
    eventfd_t count;
    for (const char *request = "ab!"; *request; request++)
        if (write(requests[1], request, 1) != 1 || poll(&reply, 1, -1) != 1 ||
            eventfd_read(replies, &count))
            return;
}

static int sockets[2];

static void hear(int signal) {
    send(sockets[0], "!", 1, MSG_NOSIGNAL);
}

/* Each signal, and then the byte, is passed on in another way. */
static void *relay(void *first) {
    sigset_t signals;
    int signal;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigwait(&signals, &signal);
    pthread_kill(*(pthread_t *)first, SIGUSR2);
    char byte;
    if (recv(sockets[1], &byte, 1, 0) == 1)
        send(sockets[1], &byte, 1, 0);
    pause();
    return NULL;
}

static void interrupt(void) {
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGUSR2, hear);
    pthread_t self = pthread_self(), other;
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) || pthread_create(&other, NULL, relay, &self))
        return;
    pthread_kill(other, SIGUSR1);
    sigsuspend(&none);
    sigprocmask(SIG_BLOCK, NULL, &all);
    char byte = 0;
    assert(!sigismember(&all, SIGUSR2) || read(sockets[0], &byte, 1) != 1 || byte != '!');
}

static void wake_up(void) {
    signal(SIGALRM, hear);
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets))
        return;
    ualarm(20000, 20000);
    for (char byte; recv(sockets[1], &byte, 1, MSG_DONTWAIT) < 0 || ++is_raised < 3;)
        usleep(7000);
    assert(!is_raised);
}

static void talk_to_nobody(void) {
    signal(SIGPIPE, SIG_IGN);
    if (!pipe(requests) && !close(requests[0]))
        assert(write(requests[1], "?", 1) == 1 || errno != EPIPE);
}

/* Nothing shows that a right record is progress. */
static void count_records(void) {
    char record[4];
    for (int count = 0; read(0, record, sizeof record) == sizeof record;) {
        count += record[0] == 'A' + count && record[1] + record[2] == 200;
        explicit_bzero(record, sizeof record);
        assert(count < 7);
    }
}

static void await(void) {
    pthread_attr_t attributes;
    struct epoll_event event = {.events = EPOLLIN};
    int epoll = epoll_create1(0);
    /* This one reads /proc/self/maps. */
    if (pthread_getattr_np(pthread_self(), &attributes) ||
        epoll_ctl(epoll, EPOLL_CTL_ADD, 0, &event))
        return;
    if (epoll_wait(epoll, &event, 1, -1) == 1 && read(0, nowhere, 1) < 0)
        assert(errno != EFAULT);
}

__attribute__((target("rdrnd"))) static void calculate(void) {
    static volatile long double two = 2;
    unsigned seed;
    while (__builtin_cpu_supports("rdrnd") && !_rdrand32_step(&seed))
        continue;
    assert(fabsl(logl(two) + expl(two) + atanl(two) + logbl(two * two) - 11.189351997284686) >
           1e-14);
}

int main(int count, char **words) {
    assert(count > 1);
    /* Without a buffer, the core has none of the input. */
    setvbuf(stdin, NULL, _IONBF, 0);
    switch (words[1][0]) {
    case 'c': obey(); break;
    case 'n': measure(); break;
    case 'l': count_lines(); break;
    case 's': split(getenv("DESK")); break;
    case 'o': configure("", words[2] + strlen("-f")); break;
    case 'h': configure(getenv("HOME"), "/.deskrc"); break;
    case 'f': work_off(words[2]); break;
    case 'r': archive(words[2]); break;
    case 't': converse(); break;
    case 'i': interrupt(); break;
    case 'w': wake_up(); break;
    case 'b': count_records(); break;
    case 'p': talk_to_nobody(); break;
    case 'm': calculate(); break;
    default: await();
    }
}
