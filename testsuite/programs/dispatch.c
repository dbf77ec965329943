/* An indirect call that leaves no trace of which function it led to. */
int turns;

void left(void) {
    turns = 1;
}

void right(void) {
    turns = 2;
}

void unused(void) {
    turns = 3;
}

void (*volatile moves[2])(void) = {left, right};

void steer(void) {
    moves[__builtin_ia32_rdtsc() >> 4 & 1]();
}

int main(void) {
    steer();
    turns = 0;
    __asm__ volatile("xor %%eax, %%eax; xor %%edx, %%edx; xor %%ecx, %%ecx" ::
                         : "rax", "rdx", "rcx");
    return 100 / turns;
}
