/* Fails only after one of 2^48 ways through, which leave nothing but a hash behind. */
#include <assert.h>
#include <stdint.h>
#include <unistd.h>

enum { TURNS = 48 };

static volatile uint64_t hash;

__attribute__((noinline)) static void go_left(void) {
    hash = hash * 6364136223846793005 + 1;
}

__attribute__((noinline)) static void go_right(void) {
    hash = hash * 2862933555777941757 + 3;
}

int main(void) {
    char turn;
    for (int i = 0; i < TURNS && read(0, &turn, 1) == 1; i++)
        if (turn == 'L')
            go_left();
        else
            go_right();
    assert(hash != EXIT);
}
