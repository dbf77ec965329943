/* Sessions are filed by a hash of their name, so closing one may drop another. */
#include <stdio.h>
#include <stdlib.h>

enum { SLOTS = 251 };

struct session {
    long requests;
};

struct session *table[SLOTS];

__attribute__((noinline)) static unsigned slot_of(const char *name) {
    unsigned hash = 0;
    while (*name > ' ')
        hash += (unsigned char)*name++;
    return hash % SLOTS;
}

__attribute__((noinline)) static void open_session(const char *name) {
    table[slot_of(name)] = calloc(1, sizeof(struct session));
}

__attribute__((noinline)) static void close_session(const char *name) {
    table[slot_of(name)] = NULL; /* cause */
}

__attribute__((noinline)) static void serve(const char *name) {
    table[slot_of(name)]->requests++;
}

int main(void) {
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        if (line[0] == '+')
            open_session(line + 1);
        else if (line[0] == '-')
            close_session(line + 1);
        else
            serve(line + 1);
    }
}
