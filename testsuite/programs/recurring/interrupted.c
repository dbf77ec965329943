/* A signal's handler and main call the same function, which forgets the way that it went. */
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef ROUNDS
#define ROUNDS 1
#endif

static volatile int tally, *volatile nowhere;

__attribute__((noinline)) static void count(int event) {
    if (event & 1)
        tally = 1;
    if (event & 2)
        tally = 2;
    tally = 0;
}

static void note_signal(int number) {
    for (volatile int i = 0; i < ROUNDS; i++)
        count(number + i);
}

int main(void) {
    struct sigaction old;
    signal(SIGUSR1, note_signal);
    sigaction(SIGUSR1, NULL, &old);
    if (old.sa_handler != note_signal)
        return 1;
    int pid = getpid();
    for (char event; read(0, &event, 1) == 1;) {
        count(event);
        /* Not by a call, so that it comes as if from outside. */
        long number = SYS_kill;
        __asm__ volatile("syscall"
                         : "+a"(number)
                         : "D"(pid), "S"(event == 's' ? SIGUSR1 : 0)
                         : "rcx", "r11", "memory");
    }
    return *nowhere;
}
