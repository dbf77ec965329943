/* Has more history than any search gets through.  Each round can be undone, but the count that the
 * loop began with is lost, so it cannot be run forward. */
#include <stdint.h>

static volatile uint64_t total;

int main(void) {
    for (uint64_t left = 20000000 + (__builtin_ia32_rdtsc() & 0xffff); left; left--)
        total += left;
    return *(char *)(total & 8);
}
