/* A pointer in shared memory is NULL. */
#include <stddef.h>
#include <sys/mman.h>

int main(void) {
    int **slots = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return *slots[0];
}
