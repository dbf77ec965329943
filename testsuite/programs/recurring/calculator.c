/* Runs instructions as they arrive, through a table of functions.  One makes a divisor zero. */
#include <unistd.h>

long registers[8] = {1, 2, 3, 4, 5, 6, 7, 8};

static void set(unsigned to, unsigned number) {
    registers[to] = number;
}

static void blend(unsigned to, unsigned from) {
    registers[to] = (registers[to] ^ registers[from % 8]) | 1;
}

static void shift(unsigned to, unsigned bits) {
    registers[to] >>= bits % 32; /* cause */
}

static void divide(unsigned to, unsigned by) {
    registers[to] /= registers[by % 8];
}

void (*operations[])(unsigned, unsigned) = {set, blend, shift, divide};

int main(void) {
    for (unsigned char code[3]; read(0, code, sizeof code) == sizeof code;)
        operations[code[0] % 4](code[1] % 8, code[2]);
}
