/* Runs a few opcodes through a switch that is compiled to a table. */
unsigned char program[] = {3, 0, 4, 1, 5, 2};
static volatile long total, started;

__attribute__((noipa)) static void execute(int opcode) {
    switch (opcode) {
    case 0: total += 11; break;
    case 1: total *= 3; break;
    case 2: total -= 5; break;
    case 3: total ^= 0x40; break;
    case 4: total <<= 1; break;
    case 5: total = ~total; break;
    default: break;
    }
}

int main(void) {
    started = 1; /* before */
    for (unsigned i = 0; i < sizeof program; i++)
        execute(program[i]);
    return *(char *)total;
}
