/* Calls, a loop, an inlined function, the heap and a system call, and then a division by zero. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ITEMS = 6 };

struct item {
    int price, count;
};

struct basket {
    struct item *items;
    long total;
    int shares;
};

struct stamp {
    int day;
    volatile int ticks[4];
    int desk;
};

struct basket basket = {.shares = 4};
struct stamp stamp = {.day = 17, .desk = 3};
char magic[4], label[16] = "groceries";

static inline __attribute__((always_inline)) int with_tax(int price) {
    return price + price / 10;
}

__attribute__((noipa)) int cost(const struct item *item, int discount) {
    return with_tax(item->price) * item->count - discount; /* cost */
}

__attribute__((noipa)) void fill(struct basket *b) {
    b->total = 0; /* empty */
    for (int i = 0; i < ITEMS; i++) {
        b->items[i].price = 100 * (i + 1);
        b->items[i].count = 2;
        b->total += cost(&b->items[i], 5); /* add */
    }
}

__attribute__((noipa)) long split(const struct basket *b, size_t unused) {
    return b->total / b->shares; /* crash */
}

int main(int argc, char **argv) {
    basket.items = malloc(ITEMS * sizeof(struct item));
    if (read(open(argv[0], O_RDONLY), magic, sizeof magic) != sizeof magic)
        return 1;
    stamp.ticks[1] = (int)__builtin_ia32_rdtsc();
    stamp.ticks[1] = 0; /* wipe */
    fill(&basket);      /* fill */
    size_t letters = strlen(label);
    basket.shares = 0; /* cause */
    return split(&basket, letters) > 0;
}
