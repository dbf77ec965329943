/* Never runs out of history: the walk back through its loop is slow, and has no start to find. */
#include <stdint.h>

static volatile uint64_t count, mixed;

int main(void) {
    for (uint64_t left = 20000000; left; left--) {
        count += 3;
        mixed ^= count;
    }
    return *(char *)(mixed & 8);
}
