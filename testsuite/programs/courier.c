/* A library that is loaded with dlopen returns NULL, and the program reads through that. */
#include <dlfcn.h>
#include <stddef.h>

#ifdef LIBRARY
static const int rates[] = {120, 150, LIBRARY};

const int *find_rate(int zone) {
    if (zone < 3)
        return &rates[zone];
    return NULL; /* cause */
}
#else
int main(int count, char **words) {
    const int *(*find_rate)(int) = dlsym(dlopen("librates.so", RTLD_NOW), "find_rate");
    return *find_rate(count + 6); /* crash */
}
#endif
