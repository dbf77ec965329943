/* Everyday slips with the C and C++ libraries.  The first argument chooses one. */
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <map>
#include <string>
#include <sys/mman.h>
#include <unordered_map>

#define APART __attribute__((noipa))

static int one;

APART void *map_file(int file) {
    return mmap(nullptr, 100, PROT_READ, MAP_PRIVATE, file, 0); /* map_failed */
}

APART long map_failed() {
    return *static_cast<char *>(map_file(-1));
}

APART long unmapped() {
    void *area = mmap(nullptr, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(area, 8192); /* unmapped */
    return static_cast<char *>(area)[100];
}

APART long unloaded() {
    void *library = dlopen("libresolv.so.2", RTLD_NOW);
    auto get16 = reinterpret_cast<unsigned (*)(const char *)>(dlsym(library, "ns_get16"));
    dlclose(library); /* unloaded */
    return get16("ab");
}

struct Node {
    long keys[3];
    Node *next;
};

APART long unset_field() {
    std::free(std::memset(std::malloc(sizeof(Node)), 'x', sizeof(Node)));
    Node *node = new Node; /* unset_field */
    return node->next->keys[0];
}

APART unsigned long distance(long from, long to) {
    return to - from; /* long_loop */
}

APART long long_loop() {
    static char samples[64];
    unsigned long count = distance(5, one), sum = 0;
    for (unsigned long i = 0; i < count; i += 4096)
        sum += samples[i];
    return sum;
}

APART char *default_list() {
    return const_cast<char *>("a,b"); /* literal */
}

APART long literal() {
    return *std::strtok(default_list(), ",");
}

union Value {
    long number;
    const char *text;
};

APART long number_as_text() {
    Value value;
    value.number = one + 41; /* number_as_text */
    return std::strlen(value.text);
}

APART long other_text() {
    char word[8] = "hello";
    word[0] -= 32 * one; /* other_text */
    assert(std::strcmp(word, "hello") == 0);
    return 0;
}

APART int key_of(int number) {
    return number * 7 + 1; /* key */
}

APART long ordered_key() {
    std::map<int, int> ports{{1, 80}, {2, 22}, {3, 21}};
    int key = key_of(one);
    return ports.at(key);
}

APART long hashed_key() {
    std::unordered_map<int, int> ports{{1, 80}, {2, 22}, {3, 21}};
    int key = key_of(one);
    return ports.at(key);
}

APART long no_extension() {
    std::string name = "README";
    size_t dot = name.rfind('.'); /* no_extension */
    return name.substr(dot).size();
}

struct Stream {
    virtual void flush() = 0;
    APART void close() {
        flush();
    }
    virtual ~Stream() { /* pure_virtual */
        close();
    }
};

APART long pure_virtual() {
    struct File : Stream {
        void flush() override {}
    } file;
    return 0;
}

APART long no_variable() {
    const char *home = std::getenv("NO_SUCH_VARIABLE"); /* no_variable */
    return std::string(home).size();
}

APART int pick(int key) {
    return key % 3; /* empty_entry */
}

APART long empty_entry() {
    static int *entries[] = {&one, nullptr, &one};
    int index = pick(one + 3);
    return *entries[index];
}

static int by_text(const void *a, const void *b) {
    return std::strcmp(*static_cast<char *const *>(a), *static_cast<char *const *>(b));
}

APART long small_elements() {
    static const char *names[] = {"pear", "fig", "lime", "date"};
    std::qsort(names, 4, sizeof(int), by_text); /* small_elements */
    return *names[0];
}

static const char *setting;

APART long kept_variable() {
    setting = std::getenv("NO_SUCH_VARIABLE"); /* kept_variable */
    return std::atoi(setting);
}

APART void release(long *references) {
    if (!--*references)
        std::free(references); /* released_twice */
}

APART long released_twice() {
    void *spare[] = {std::malloc(200), std::malloc(200)};
    auto *references = static_cast<long *>(std::malloc(200));
    *references = 1;
    std::free(spare[0]);
    std::free(spare[1]);
    release(references);
    release(references);
    void *next = std::malloc(200);
    return std::malloc(200) == next;
}

int main(int argc, char **argv) {
    one = argc - 1;
#define TRY(slip)                                                                                  \
    if (!std::strcmp(argv[1], #slip))                                                              \
    return (int)slip()
    TRY(map_failed);
    TRY(unmapped);
    TRY(unloaded);
    TRY(unset_field);
    TRY(long_loop);
    TRY(literal);
    TRY(number_as_text);
    TRY(other_text);
    TRY(ordered_key);
    TRY(hashed_key);
    TRY(no_extension);
    TRY(pure_virtual);
    TRY(no_variable);
    TRY(empty_entry);
    TRY(small_elements);
    TRY(kept_variable);
    TRY(released_twice);
    return std::atoi(argv[2]); /* no_argument */
}
