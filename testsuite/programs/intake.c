/* Fails by what it takes in.  The first argument says how it does that. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

volatile int width = 1;
int (*volatile hook)(void);

__attribute__((noinline)) int lay_out(void) {
    return 640 / width; /* fault */
}

__attribute__((noinline)) int descend(int depth) {
    char label[2000];
    snprintf(label, sizeof label, "%s", depth % 2 ? "odd" : getenv("PATH"));
    return descend(depth + 1) + label[width];
}

/* Without a buffer, the core has none of the input. */
static int obey(FILE *commands, int keeps) {
    int total = 0;
    if (!keeps)
        setvbuf(commands, NULL, _IONBF, 0);
    for (char line[32]; fgets(line, sizeof line, commands);) {
        int draws = !strcmp(line, "draw\n");
        if (!strncmp(line, "width ", 6))
            width = atoi(line + 6);
        explicit_bzero(line, sizeof line);
        if (draws)
            total += lay_out();
    }
    return total;
}

static int obey_and_log(const char *name, const char *log_name) {
    FILE *commands = fopen(name, "r+"), *log = fopen(log_name, "a");
    if (!commands || !log || ftell(log) || fputs("begun\n", log) < 0 || fflush(log))
        return 1;
    ungetc(getc(commands), commands);
    return ftruncate(fileno(commands), 0) || obey(commands, 1);
}

int main(int count, char **words) {
    assert(count > 1);
    switch (words[1][0]) {
    case 's': return obey(stdin, 0);
    case 'f': return obey_and_log(words[2], words[3]);
    case 'a':
        width = strcmp(words[2], "secret") != 0;
        explicit_bzero(words[2], strlen(words[2]));
        break;
    case 'p':
        if (!fork())
            _exit(0);
        wait(NULL);
        abort();
    case 'c':
        setvbuf(stdin, NULL, _IONBF, 0);
        if (getchar() == 'k')
            return hook() + 1; /* late */
        return hook() + 2;
    case 'd': return descend(0);
    case 'w': return getchar();
    default:
        for (int i = 2; i < count; i++)
            printf("[%s]", words[i]);
        printf("[%s]\n", getenv("ODD"));
        width = fflush(stdout);
    }
    return lay_out() + 1;
}
