/* Divides by zero, after reading memory that it keeps out of cores. */
#include <stddef.h>
#include <sys/mman.h>

__attribute__((noinline)) long spread(const long *prices) {
    return 100 / (prices[1] - prices[0]); /* cause */
}

int main(void) {
    long *prices = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(prices, 8192, MADV_DONTDUMP);
    prices[0] = prices[1] = 40;
    return (int)spread(prices);
}
