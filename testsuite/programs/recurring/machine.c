/* A computed goto, a frame of varying size, and arithmetic that becomes a call or a branch. */
#include <math.h>
#include <string.h>
#include <unistd.h>

__int128 total = 1000;
unsigned long bucket = 1;
double level = 2;
int scale = 3;

static int next(void) {
    unsigned char byte;
    return read(0, &byte, 1) == 1 ? byte : 'f';
}

__attribute__((noinline)) static int scan(int size) {
    char bytes[size];
    memset(bytes, size, size);
    return strnlen(bytes, size) > 2;
}

int main(void) {
    static void *handlers[] = {&&share, &&root, &&look, &&set, &&divide, &&end};
    goto *handlers[next() - 'a'];
share:
    total = total / (next() + scale) + 99999;
    bucket = (bucket * 0x9e3779b97f4a7c15) % (unsigned long)total << (scale & 1) * 31;
    goto *handlers[next() - 'a'];
root:
    level = sqrt(level + 7);
    goto *handlers[next() - 'a'];
look:
    level += scan(next() - '0');
    goto *handlers[next() - 'a'];
set:
    scale = 'z' - next(); /* cause */
    goto *handlers[next() - 'a'];
divide:
    return (int)level / scale;
end:
    return 0;
}
