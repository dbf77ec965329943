/* Writes a function into anonymous memory, as a JIT compiler does, and uses the NULL it returns. */
#include <string.h>
#include <sys/mman.h>

/* mov %rdi, %rax; sub %rsi, %rax; ret */
static const unsigned char subtract[] = {0x48, 0x89, 0xf8, 0x48, 0x29, 0xf0, 0xc3};

int main(int count, char **words) {
    void *page = mmap(NULL, sizeof subtract, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, subtract, sizeof subtract);
    mprotect(page, sizeof subtract, PROT_READ | PROT_EXEC);
    int *(*difference)(char **, char **) = page;
    return *difference(words, words); /* crash */
}
