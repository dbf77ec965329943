/* The first call goes through the loader, and the second does not. */
#include <stdlib.h>

static const char *volatile text = "-42";
static int *volatile target;

int main(int argc, char **argv) {
    target = 0; /* before */
    long first = strtol(text, 0, 10);
    long second = strtol(text + argc, 0, 10);
    return target[first + second];
}
