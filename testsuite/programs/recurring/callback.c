/* The cause lies in a function that the C library calls. */
#include <stdlib.h>
#include <unistd.h>

int keys[4], count, *counter = &count;

static int compare(const void *a, const void *b) {
    int left = *(const int *)a, right = *(const int *)b;
    if (left == 'X' || right == 'X')
        counter = NULL; /* cause */
    return left - right;
}

__attribute__((noinline)) void disconnect(void) {
    if (count > 1000 && write(1, "bye", 3) > 0)
        counter = NULL; /* innocent */
}

int main(void) {
    int used = 0;
    for (char key; read(0, &key, 1) == 1;) {
        if (key == '!')
            ++*counter;
        if (key == '.')
            disconnect();
        keys[used++] = key;
        if (used == 4) {
            qsort(keys, 4, sizeof *keys, compare);
            used = 0;
        }
    }
}
