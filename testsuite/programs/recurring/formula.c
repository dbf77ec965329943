/* The cause lies in more loops than the failure, and clang makes one branch of the last two tests.
 */
#include <assert.h>
#include <unistd.h>

int look, depth;
volatile int result;

static void advance(void) {
    char byte;
    look = read(0, &byte, 1) == 1 ? byte : -1;
}

static int sum(void);

static int atom(void) {
    int value = look;
    if (look == '#')
        depth = -1; /* cause */
    advance();
    if (value == '(') {
        value = sum();
        advance();
    }
    return value;
}

static int product(void) {
    int value = atom();
    while (look == '*') {
        advance();
        value &= atom();
    }
    return value;
}

static int sum(void) {
    int value = product();
    while (look == '+') {
        advance();
        value |= product();
    }
    return value;
}

int main(void) {
    for (advance(); look > 0; advance()) {
        if (look == '?')
            assert(depth >= 0);
        result = sum();
    }
}
