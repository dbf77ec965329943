/* Feeds its input to library.c in a forked child, which signals interrupt. */
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

extern int level, *gauge;
void adjust(int event);

static volatile sig_atomic_t alarms;

static void note_alarm(int number) {
    for (int i = 0; i < number; i++)
        alarms = alarms & 1 ? 0 : 1;
}

int main(void) {
    if (fork())
        return wait(NULL) < 0;
    signal(SIGALRM, note_alarm);
    for (int event; (event = getchar()) != EOF;) {
        if (event == 's')
            raise(SIGALRM);
        else if (event == '=')
            ++*gauge;
        else
            adjust(event);
    }
}
