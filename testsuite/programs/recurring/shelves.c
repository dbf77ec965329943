/* clang makes one test of all the assertions. */
#include <assert.h>

long stock[4] = {40, 9, 2, 70};

__attribute__((noinline)) void take(long *shelf, long amount) {
    *shelf -= amount; /* cause */
}

int main(int argc, char **argv) {
    (void)argv;
    take(&stock[2], argc + 4);
    for (int i = 0; i < 4; i++)
        assert(stock[i] >= 0);
}
