/* Optimised, the crashing function is reached by two jumps, and a third that never ran. */
static volatile int route;

__attribute__((noipa)) int fetch(int *from) {
    return *from;
}

__attribute__((noipa)) int by_sea(int *from) {
    route = 2;
    return fetch(from + 2);
}

__attribute__((noipa)) int by_land(int *from) {
    route = 1;
    return fetch(from + 1);
}

__attribute__((noipa)) int dispatch(int *from, int far) {
    return far ? by_sea(from) : by_land(from);
}

int main(int argc, char **argv) {
    route = argc; /* before */
    return dispatch(0, argc > 1) + 1;
}
