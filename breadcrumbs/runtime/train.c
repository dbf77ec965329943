#include "breadcrumbs/runtime/train.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

/* Taints are kept in chunks, each mapped when something in it is first tainted. */
enum { ADDRESS_BITS = 47, CHUNK_BITS = 28 };
static uint8_t *_Atomic chunks[1 << (ADDRESS_BITS - CHUNK_BITS)];

static _Thread_local struct { uint64_t callee, arguments, returner, result; } handed;

static uint8_t *taint_at(uint64_t address, bool needed) {
    uint64_t size = UINT64_C(1) << CHUNK_BITS;
    uint8_t *_Atomic *slot = &chunks[address % (UINT64_C(1) << ADDRESS_BITS) / size];
    if (!*slot && needed) {
        uint8_t *chunk = mmap(NULL, size, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        uint8_t *none = NULL;
        if (chunk == MAP_FAILED) {
            perror("res cc --train: cannot map memory for taints");
            _exit(EXIT_FAILURE);
        }
        if (!atomic_compare_exchange_strong(slot, &none, chunk))
            munmap(chunk, size);
    }
    return *slot ? *slot + address % size : NULL;
}

uint64_t res_train_load(uint64_t address, uint64_t size) {
    for (uint64_t i = 0; i < size; i++) {
        const uint8_t *taint = taint_at(address + i, false);
        if (taint && *taint)
            return 1;
    }
    return 0;
}

uint64_t res_train_store(uint64_t address, uint64_t size, uint64_t taint) {
    for (uint64_t i = 0; i < size; i++) {
        uint8_t *held = taint_at(address + i, taint);
        if (held && *held != taint)
            *held = (uint8_t)taint;
    }
    return 0;
}

uint64_t res_train_copy(uint64_t to, uint64_t from, uint64_t size) {
    for (uint64_t i = 0; i < size; i++) {
        uint64_t at = to < from ? i : size - 1 - i;
        res_train_store(to + at, 1, res_train_load(from + at, 1));
    }
    return 0;
}

/* A line is written at once, so that a run that crashes or forks still counts. */
static void append_line(const char *prefix, const char *name) {
    const char *path = getenv("RES_PROFILE");
    int saved = errno;
    int file = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666) : -1;
    const char *header = file >= 0 && !lseek(file, 0, SEEK_END) ? RES_PROFILE_HEADER "\n" : "";
    const struct iovec parts[] = {{(char *)header, strlen(header)},
                                  {(char *)prefix, strlen(prefix)},
                                  {(char *)name, strlen(name)},
                                  {"\n", 1}};
    if (path && writev(file, parts, sizeof parts / sizeof *parts) < 0) {
        fprintf(stderr, "res cc --train: cannot write to $RES_PROFILE, %s\n", path);
        _exit(EXIT_FAILURE);
    }
    if (path)
        close(file);
    errno = saved;
}

uint64_t res_train_branch(uint64_t record, uint64_t taint) {
    char *known = (char *)record;
    if (*known <= (char)taint) {
        *known = (char)(1 + taint);
        append_line(taint ? RES_PROFILE_INPUT : RES_PROFILE_SEEN, known + 1);
    }
    return 0;
}

uint64_t res_train_call(uint64_t callee, uint64_t taints) {
    handed.callee = callee;
    handed.arguments = taints;
    handed.returner = 0;
    return 0;
}

/* What comes from code that was compiled otherwise, as main's arguments do, may be input. */
uint64_t res_train_enter(uint64_t function) {
    uint64_t taints = handed.callee == function ? handed.arguments : UINT64_MAX;
    handed.callee = 0;
    return taints;
}

uint64_t res_train_leave(uint64_t function, uint64_t taint) {
    handed.returner = function;
    handed.result = taint;
    return 0;
}

uint64_t res_train_returned(uint64_t callee, uint64_t taints) {
    /* After a tail call, the function that returns is not the one that was called. */
    return handed.returner == callee ? handed.result : taints || (handed.returner && handed.result);
}

static bool is_among(const char *name, const char *list) {
    size_t length = strlen(name);
    for (const char *at = list; length && (at = strstr(at, name)); at++)
        if (at > list && at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static uint64_t size_of_string(uint64_t address) {
    return address ? strlen((const char *)address) + 1 : 0;
}

static uint64_t taint_of_string(uint64_t address) {
    return res_train_load(address, size_of_string(address));
}

static uint64_t take_input(uint64_t address, uint64_t size) {
    return res_train_store(address, (int64_t)size > 0 ? size : 0, 1) + 1;
}

uint64_t res_train_library(uint64_t name, uint64_t result, uint64_t first, uint64_t second,
                           uint64_t third, uint64_t fourth) {
    const char *function = (const char *)name;
    if (is_among(function, " read pread recv recvfrom readlink "))
        return take_input(second, result);
    if (is_among(function, " fread "))
        return take_input(first, result * second);
    if (is_among(function, " fgets "))
        return take_input(result, size_of_string(result));
    if (is_among(function, " getline getdelim "))
        return take_input(*(uint64_t *)first, result);
    if (is_among(function, " mmap "))
        return (fourth & MAP_ANONYMOUS) || result == (uint64_t)MAP_FAILED
                   ? 0
                   : take_input(result, second);
    if (is_among(function, " scanf fscanf sscanf ")) {
        /* The sizes of what it stored are not known, but one byte taints a whole value. */
        const uint64_t targets[] = {second, third, fourth};
        int skipped = function[1] != 'c';
        for (int i = 0; i < (int)result && skipped + i < 3; i++)
            take_input(targets[skipped + i], 1);
        return 1;
    }
    if (is_among(function, " memcpy memmove "))
        return res_train_copy(first, second, third);
    if (is_among(function, " strcpy stpcpy "))
        return res_train_copy(first, second, size_of_string(first));
    if (is_among(function, " strncpy "))
        return res_train_copy(first, second, strnlen((const char *)first, third));
    if (is_among(function, " strdup strndup "))
        return res_train_copy(result, first, size_of_string(result));
    if (is_among(function, " calloc "))
        return res_train_store(result, result ? first * second : 0, 0);
    if (is_among(function, " realloc "))
        return res_train_copy(result, first, result && first ? second : 0);
    if (is_among(function, " strlen strchr strrchr atoi atol atof strtol strtoll strtoul strtod "))
        return taint_of_string(first);
    if (is_among(function, " strcmp strcasecmp strstr strspn strcspn strpbrk "))
        return taint_of_string(first) | taint_of_string(second);
    if (is_among(function, " memcmp bcmp strncmp strncasecmp "))
        return res_train_load(first, third != 0) | res_train_load(second, third != 0);
    if (is_among(function, " memchr "))
        return res_train_load(first, third != 0);
    return is_among(function, " getc fgetc getchar uflow feof getenv open openat fopen accept poll "
                              "select epoll_wait recvmsg stat fstat lseek time rand random ");
}
