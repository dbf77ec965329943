/* A crash handler sends the signal again.  It arrives when the handler returns, or with
 * -DFLAGS=SA_NODEFER inside it. */
#include <signal.h>

#ifndef FLAGS
#define FLAGS 0
#endif

static int *volatile target;
static volatile int reported;

static void report(int number) {
    reported = number;
    raise(number);
}

int main(int argc, char **argv) {
    struct sigaction action = {.sa_handler = report, .sa_flags = SA_RESETHAND | FLAGS};
    sigaction(SIGSEGV, &action, 0);
    reported = argc; /* before */
    target = 0;
    return *target;
}
