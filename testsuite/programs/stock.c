/* An assertion fails, after a call into libc and a change to a thread-local variable. */
#include <assert.h>
#include <stdlib.h>

static _Thread_local int orders = 40;
static int stock = 5;
static void *receipt;

void sell(int count) {
    orders += 1;    /* count */
    stock -= count; /* cause */
}

int main(void) {
    receipt = malloc(200); /* allocate */
    sell(7);               /* sell */
    assert(stock >= 0);    /* check */
}
