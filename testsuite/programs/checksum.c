/* Millions of steps on one line, from input that is still in the core. */
#include <stdint.h>

static unsigned char table[256] = {3, 1, 4, 1, 5, 9, 2, 6};
static uint64_t sum;

void mix(void) {
    sum = 7; /* seed */
    // clang-format off
    for (int i = 0; i < 200000; i++) sum = sum * 31 + table[i & 255]; /* loop */
    // clang-format on
    sum |= UINT64_C(1) << 62; /* mark */
}

int main(void) {
    mix();
    return *(char *)sum;
}
