/* What well-known functions of the C and C++ libraries do with their arguments. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    RES_CALL_OTHER,
    RES_CALL_ALLOCATES,
    RES_CALL_FREES,       /* its first argument */
    RES_CALL_RESIZES,     /* frees its first argument, unless it returns it, and allocates */
    RES_CALL_COPIES,      /* a number of bytes, which may hold anything */
    RES_CALL_WRITES_TEXT, /* a string */
    RES_CALL_READS_INPUT, /* into memory, or as its result */
    RES_CALL_PARSES,      /* its result comes from the text at its source */
    RES_CALL_TRUNCATES,   /* a file */
    RES_CALL_UNLOADS,     /* a library */
} ResCallRole;

enum { RES_NO_ARGUMENT = -1 };

typedef struct {
    const char *names; /* with spaces between them */
    ResCallRole role;
    int8_t destination, source, size; /* arguments */
} ResCallModel;

static inline bool res_call_allocates(const ResCallModel *model) {
    return model->role == RES_CALL_ALLOCATES || model->role == RES_CALL_RESIZES;
}

static inline bool res_call_frees(const ResCallModel *model) {
    return model->role == RES_CALL_FREES || model->role == RES_CALL_RESIZES;
}

static inline bool res_call_truncates(const ResCallModel *model) {
    return model->role == RES_CALL_TRUNCATES;
}

/* Never NULL.  @name may be. */
const ResCallModel *res_call_model(const char *name);

/* Whether it allocates or frees, and writes nothing but the block and the allocator's own data. */
bool res_call_only_manages_heap(const char *name);

/* For an allocator that fills its block, the arguments whose product is the size. */
typedef struct {
    int8_t first, last; /* RES_NO_ARGUMENT if no argument says */
} ResFilledSize;
bool res_call_fills_block(const char *name, ResFilledSize *size);

/* Whether @name is among @names, which have spaces between them. */
bool res_names_list(const char *names, const char *name);
