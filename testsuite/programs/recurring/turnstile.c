/* A state machine that keeps none of its input.  Maintenance leaves it without a counter. */
#include <stdio.h>

struct gate {
    int locked, coins, alarms, *passages;
};

static int morning, evening;
struct gate gate = {.locked = 1, .passages = &morning};

__attribute__((noinline)) void handle(struct gate *g, int event) {
    switch (event) {
    case 'c':
        g->coins++;
        g->locked = 0;
        break;
    case 'p':
        if (g->locked)
            g->alarms ^= 1;
        g->locked = 1;
        break;
    case 'r': g->coins >>= 1; break;
    case 'm':
        if (g->locked)
            g->passages = NULL; /* cause */
        else
            g->passages = &evening;
        break;
    case 'x': g->passages = NULL; break;
    case '=': ++*g->passages; break;
    }
}

int main(void) {
    for (int event; (event = getchar()) != EOF;)
        handle(&gate, event);
}
