/* A loop overruns a field, among calls of getchar that a search summarises. */
#include <stdio.h>

struct {
    char name[8];
    void (*flush)(void);
    int sum;
} channel;

static void reset(void) {
    channel.sum = 0;
}

static void label(int length) {
    for (int i = 0; i < length + 3; i++)
        channel.name[i] = (char)('A' + i); /* cause */
}

int main(void) {
    setvbuf(stdin, NULL, _IONBF, 0);
    channel.flush = reset;
    for (int key; (key = getchar()) != EOF;) {
        if (key == 'L')
            label(getchar() - '0');
        else if (key == 'F')
            channel.flush();
        else
            channel.sum = key & 1 ? channel.sum >> 1 : channel.sum | 64;
    }
}
