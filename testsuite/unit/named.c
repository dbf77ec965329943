/* Has a variable of each kind, notes the addresses of some of their parts in `marks`, and dies. */
#include <stdint.h>
#include <stdlib.h>

struct item {
    char code[4];
    int price;
};

struct order {
    struct order *next;
    unsigned urgent : 1;
    union {
        char initial;
        long number;
    };
    struct item items[5];
};

struct text {
    int length;
    char bytes[];
};

enum shade { DARK = -1, LIGHT = 5 };

void *volatile marks[16];
short grid[3][4];
struct text *volatile title;
_Thread_local struct item recent;

static inline __attribute__((always_inline)) void die(int status, enum shade shade) {
    __asm__ volatile("ud2" : : "r"(status), "r"(shade) : "memory");
}

__attribute__((noinline)) int inspect(struct order *order, long *totals, int status) {
    static int calls;
    marks[8] = &calls;
    die(status, (enum shade)totals[0]);
    return order->items[0].price + (int)totals[1];
}

int main(int count, char **arguments) {
    char line[24];
    struct order *order = calloc(1, sizeof *order);
    order->next = calloc(1, sizeof *order);
    long *totals = calloc(100, sizeof *totals);
    totals[0] = DARK;
    title = malloc(sizeof *title + 60);
    marks[0] = &order->items[3].price;
    marks[1] = &order->next->number;
    marks[2] = &totals[70];
    marks[3] = &grid[2][1];
    marks[4] = &title->bytes[40];
    marks[5] = &line[8];
    marks[6] = &recent.price;
    marks[7] = malloc(8);
    marks[9] = &order->next + 1;
    return inspect(order, totals, count + 41) + line[count] + !arguments;
}
