/* Allocates from the top of the heap and from a freed block, and frees both. */
#include <stdlib.h>

static int *volatile first, *volatile second, *volatile target;

int main(int argc, char **argv) {
    target = 0; /* before */
    first = malloc(24);
    *first = argc;
    free(first);
    first = malloc(24);
    second = malloc(4000);
    *second = argc;
    free(second);
    free(first);
    return *target;
}
