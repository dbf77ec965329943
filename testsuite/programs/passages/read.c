/* The kernel overwrites a pointer that the program has just used. */
#include <stdint.h>
#include <unistd.h>

static int slot = 5;
static volatile int seen;
static int *target = &slot;

int main(void) {
    int ends[2];
    const uintptr_t wild = 0x18;
    if (pipe(ends) || write(ends[1], &wild, sizeof wild) != sizeof wild)
        return 1;
    seen = *target; /* before */
    if (read(ends[0], &target, sizeof target) != sizeof target)
        return 1;
    return *target;
}
