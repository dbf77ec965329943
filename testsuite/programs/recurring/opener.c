/* Opens library.c when it has started, and feeds it its input. */
#include <dlfcn.h>
#include <stdio.h>

int main(void) {
    void *library = dlopen("./libgauge.so", RTLD_NOW);
    if (!library)
        return 1;
    void (*adjust)(int) = (void (*)(int))dlsym(library, "adjust");
    int **gauge = dlsym(library, "gauge");
    for (int event; (event = getchar()) != EOF;)
        adjust(event);
    return **gauge;
}
