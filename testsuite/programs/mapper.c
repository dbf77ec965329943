/* Maps the files that its arguments name, loads the first as a library, and crashes in that. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/mman.h>

#ifdef LIBRARY
int first_of(const int *numbers) {
    return *numbers;
}
#else
int main(int count, char **paths) {
    for (int i = 2; i < count; i++)
        if (mmap(NULL, 1, PROT_READ, MAP_SHARED, open(paths[i], O_RDONLY), 0) == MAP_FAILED)
            return 1;
    int (*first_of)(const int *) = dlsym(dlopen(paths[1], RTLD_NOW), "first_of");
    return first_of(NULL);
}
#endif
