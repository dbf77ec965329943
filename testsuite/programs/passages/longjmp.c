/* Leaves two frames at once. */
#include <setjmp.h>

static jmp_buf recovery;
static int *volatile target;

__attribute__((noipa)) static void give_up(int code) {
    target = 0;
    longjmp(recovery, code);
}

__attribute__((noipa)) static int attempt(int code) {
    give_up(code + 2);
    return code;
}

int main(int argc, char **argv) {
    target = &argc; /* before */
    if (!setjmp(recovery))
        return attempt(argc);
    return *target;
}
