/* Either of two stores may have cleared the pointer, and nothing is left that tells which. */
#include <unistd.h>

int spare, *volatile slot = &spare;

int main(void) {
    __asm__ volatile("test %1, %1\n"
                     "jz 1f\n"
                     "movq $0, %0\n"
                     "jmp 2f\n"
                     "1: movq $0, %0\n"
                     "jmp 2f\n"
                     "2: xor %%eax, %%eax\n"
                     : "=m"(slot)
                     : "a"(getpid() & 1));
    return *slot;
}
