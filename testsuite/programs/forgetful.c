/* Overwrites every trace of a value, and of the branch that was taken on it. */
#include <stddef.h>

static volatile int secret, scratch;
static int *volatile target;

int main(int argc, char **argv) {
    secret = (int)__builtin_ia32_rdtsc();
    if (secret & 1)
        scratch = 1; /* odd */
    else
        scratch = 2; /* even */
    secret = 77;     /* overwrite */
    scratch = 0;
    target = NULL;
    __asm__ volatile("xor %%eax, %%eax; xor %%edx, %%edx; xor %%ecx, %%ecx" ::
                         : "rax", "rdx", "rcx");
    return *target;
}
