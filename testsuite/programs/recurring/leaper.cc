// Leaves its loop by a throw or a longjmp now and then, and visits a coroutine.
#include <csetjmp>
#include <ucontext.h>
#include <unistd.h>

static int level;
static int *volatile gauge = &level;
static volatile int tally;
static std::jmp_buf top;
static ucontext_t outer, inner;

__attribute__((noinline)) static void pass(ucontext_t *from, ucontext_t *to) {
    swapcontext(from, to);
    tally = 0;
}

static void visitor() {
    for (;;)
        pass(&inner, &outer);
}

__attribute__((noinline)) static void handle(char event) {
    if (event == 't')
        throw 1;
    if (event == 'j')
        std::longjmp(top, 1);
    if (event == 'c')
        pass(&outer, &inner);
    if (event == 'z')
        gauge = nullptr; /* cause */
}

int main() {
    static char stack[1 << 14];
    getcontext(&inner);
    inner.uc_stack = {stack, 0, sizeof stack};
    makecontext(&inner, visitor, 0);
    for (char event; read(0, &event, 1) == 1;) {
        if (setjmp(top))
            continue;
        try {
            handle(event);
        } catch (int) {
            tally = 0;
        }
    }
    return *gauge;
}
