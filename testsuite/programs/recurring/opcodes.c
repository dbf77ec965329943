/* A switch in a loop, with a table that has no check of its bounds. */
#include <unistd.h>

int noise, divisor = 1;
volatile int shown;

int main(void) {
    for (unsigned char code; read(0, &code, 1) == 1;) {
        switch (code - 'a') {
        case 0: noise >>= 1; break;
        case 1: shown = noise |= 64; break;
        case 2: noise &= 0x55; break;
        case 3: shown = noise; break;
        case 4:
            divisor = 0; /* cause */
            break;
        case 5: shown = noise / divisor; break;
        default: __builtin_unreachable();
        }
    }
}
