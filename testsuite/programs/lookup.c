/* Optimised, the lookup returns the very pointer that ended its search. */
#include <string.h>

struct part {
    const char *name;
    int count;
    struct part *next;
};

struct part parts[] = {{"bolt", 4, parts + 1}, {"nut", 9, parts + 2}, {"gear", 1, NULL}};

__attribute__((noipa)) static struct part *find(const char *name) {
    for (struct part *part = parts; part; part = part->next) /* cause */
        if (!strcmp(part->name, name))
            return part;
    return NULL;
}

int main(int argc, char **argv) {
    return find(argv[argc - 1])->count;
}
