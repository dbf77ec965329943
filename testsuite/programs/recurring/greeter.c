/* Many later calls of free, with arguments that are not known, could be the one that matters. */
#include <stdlib.h>
#include <unistd.h>

struct user {
    void (*greet)(void);
} * current;
char *notes[3];
int at;

static void hello(void) {}

int main(void) {
    current = malloc(sizeof *current);
    current->greet = hello;
    for (char key; read(0, &key, 1) == 1;) {
        if (key == 'k') {
            free(current); /* cause */
        } else if (key == 'u') {
            current->greet();
        } else if (key & 1) {
            free(notes[at]);
            notes[at] = malloc(100);
        } else {
            at = (at + 1) % 3;
        }
    }
}
