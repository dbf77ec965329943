/* Catches an exception, and crashes later. */
static int *volatile target;
static volatile int cleanups;

struct Guard {
    ~Guard() {
        cleanups = cleanups + 1;
    }
};

__attribute__((noipa)) static int parse(int code) {
    Guard guard;
    target = nullptr; /* before */
    if (code)
        throw code;
    return 0;
}

int main(int argc, char **) {
    target = &argc;
    try {
        return parse(argc);
    } catch (int code) {
        cleanups = cleanups + code;
    }
    return *target;
}
