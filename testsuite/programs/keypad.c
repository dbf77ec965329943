/* Reads one key at a time and keeps none; only one code reaches the fault.  With OPEN_KEY it is a
 * patch that hides the fault, and with FIXED one that removes it. */
#include <stddef.h>
#include <unistd.h>

#ifndef OPEN_KEY
#define OPEN_KEY '#'
#endif

int alarms, stage;
int *volatile counter = &alarms;

__attribute__((noinline)) void press(unsigned char key) {
    switch (stage) {
    case 0: stage = key == OPEN_KEY; break;
    case 1: stage = (key - '0') * 7 == 28 ? 2 : 0; break;
    case 2: stage = (key ^ 0x20) == 'z' ? 3 : 0; break;
    case 3:
#ifndef FIXED
        if (key == '*')
            counter = NULL;
#endif
        stage = 4;
        break;
    default:
        if (key == '!')
            ++*counter; /* fault */
    }
}

int main(void) {
    for (unsigned char key; read(0, &key, 1) == 1;)
        press(key);
}
