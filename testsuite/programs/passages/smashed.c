/* Writes over its return address, and returns. */
static volatile int length = 48, copied;

__attribute__((noipa)) static void fill(volatile char *to, int count) {
    for (int i = 0; i < count; i++)
        to[i] = 'A';
}

__attribute__((noipa)) static int greet(void) {
    char name[16];
    fill(name, length); /* before */
    copied = 1;
    return name[0];
}

int main(void) {
    return greet() + 1;
}
