/* One loop of -DROUNDS rounds, whose input is still in the core. */
#include <stdint.h>

static unsigned char input[4096] = "The quick brown fox jumps over the lazy dog";
static uint64_t digest;
static int phase;

void hash(void) {
    phase = 1; /* before */
    digest = 5381;
    // clang-format off
    for (long i = 0; i < ROUNDS; i++) digest = digest * 33 ^ input[i % sizeof input]; /* loop */
    // clang-format on
    digest |= UINT64_C(1) << 62; /* after */
}

int main(void) {
    hash();
    return *(char *)digest;
}
