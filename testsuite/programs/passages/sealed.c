/* The program changes a page of its own, and then makes that read-only. */
#include <sys/mman.h>

#define PAGE_SIZE 4096

static QUALIFIER _Alignas(PAGE_SIZE) long settings[PAGE_SIZE / sizeof(long)] = {7};
static volatile long seen;

int main(void) {
    volatile long *volatile limit = (long *)settings;
    mprotect((void *)settings, PAGE_SIZE, PROT_READ | PROT_WRITE);
    seen = *limit; /* before */
    *limit = 22;
    seen = 0;
    mprotect((void *)settings, PAGE_SIZE, PROT_READ);
    *limit = 23;
}
