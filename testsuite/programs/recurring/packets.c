/* Reads packets of a kind, a length and a body.  A reset frees the peer, and keeps the pointer. */
#include <stdlib.h>
#include <unistd.h>

struct peer {
    void (*acknowledge)(void);
    long spare[7];
};

struct peer *peer;
long acknowledged, large, small;

static void count(void) {
    acknowledged++;
}

__attribute__((noinline)) static void receive(unsigned char kind, ssize_t size) {
    if (kind == 'R')
        free(peer); /* cause */
    else if (kind == 'A')
        peer->acknowledge();
    else if (size > 20)
        large ^= size;
    else
        small |= size; /* small */
}

int main(void) {
    peer = malloc(sizeof *peer);
    peer->acknowledge = count;
    for (unsigned char head[2], body[256]; read(0, head, sizeof head) == sizeof head;)
        receive(head[0], read(0, body, head[1]));
}
