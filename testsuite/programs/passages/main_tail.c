/* Optimised, main leaves by a computed jump, so that no frame shows it. */
static int *volatile source;

static int first(void) {
    return source[0];
}

static int second(void) {
    return source[1];
}

int main(int argc, char **argv) {
    static int (*const volatile readers[])(void) = {first, second};
    source = 0; /* before */
    return readers[argc & 1]();
}
