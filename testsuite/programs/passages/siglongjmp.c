/* Survives one fault by jumping out of its handler, and dies of a second. */
#include <setjmp.h>
#include <signal.h>

static sigjmp_buf recovery;
static int *volatile target;
static volatile int stage;

static void escape(int number) {
    signal(number, SIG_DFL);
    siglongjmp(recovery, 1);
}

int main(void) {
    signal(SIGSEGV, escape);
    stage = 1; /* before */
    if (!sigsetjmp(recovery, 1))
        stage = *target;
    stage = 2;
    return target[1];
}
