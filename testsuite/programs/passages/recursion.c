/* Overflows a stack of a set size, some hundreds of calls deep. */
#include <sys/resource.h>

static volatile int started;

__attribute__((noipa)) static int descend(int depth) {
    volatile char scratch[500];
    scratch[0] = (char)depth;
    return depth < 0 ? 0 : descend(depth + 1) + scratch[0];
}

int main(int argc, char **argv) {
    setrlimit(RLIMIT_STACK, &(struct rlimit){256 << 10, 256 << 10});
    started = argc; /* before */
    return descend(argc) + started;
}
