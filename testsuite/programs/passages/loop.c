/* A hash that cannot be undone, of input that is still in the core. */
#include <stdint.h>

unsigned char input[64] = "Pack my box with five dozen liquor jugs";
int rounds = 1000;

__attribute__((noipa)) static uint64_t hash(void) {
    uint64_t sum = 7;
    for (int i = 0; i < rounds; i++)
        sum = (sum >> 3) + sum * 30 + input[i % sizeof input];
    return sum;
}

int main(void) {
    return *(char *)(hash() | UINT64_C(1) << 62);
}
