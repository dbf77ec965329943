/* Crashes inside the handler of another signal. */
#include <signal.h>

static int *volatile target;
static volatile int seen;

static void notice(int number) {
    seen = number;
    *target = number;
}

int main(int argc, char **argv) {
    signal(SIGUSR1, notice);
    seen = argc; /* before */
    raise(SIGUSR1);
    return seen;
}
