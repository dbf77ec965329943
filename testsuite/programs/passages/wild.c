/* Goes where no code is: by a call, or optimised, by a jump. */
static int (*volatile callback)(int);

__attribute__((noipa)) static int notify(int event) {
    return callback(event + 1);
}

int main(int argc, char **argv) {
    callback = (int (*)(int))0x12340; /* before */
    return notify(argc) + 1;
}
