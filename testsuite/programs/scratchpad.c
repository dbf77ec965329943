/* Only call frame information can unwind a frame whose size varies. */
#include <stddef.h>

int copy_first(const char *text, int size) {
    char pad[size];
    pad[0] = *text;
    return pad[0];
}

int main(int count, char **words) {
    const char *text = NULL; /* cause */
    return copy_first(text, count);
}
