/* The core shows room in the array, as if the last call had not needed to make it. */
#include <stdlib.h>
#include <string.h>

struct list {
    char **items;
    int count, room;
};

static int *volatile target;

__attribute__((noipa)) static void append(struct list *list, const char *name) {
    if (list->count == list->room) {
        list->room = list->room ? 2 * list->room : 2;
        list->items = realloc(list->items, list->room * sizeof *list->items);
    }
    char *copy = strdup(name);
    list->items[list->count++] = copy;
}

int main(void) {
    struct list list = {0};
    append(&list, "a");
    append(&list, "b");
    append(&list, "c"); /* before */
    return *target;
}
