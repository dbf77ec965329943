/* The bytes of a suffix file, as docs/suffix-format.md describes them. */
#pragma once

#include "corefile/reader.h"
#include "suffix/schedule.h"

#define RES_FORMAT_MAGIC "RES suffix "

enum { RES_FORMAT_VERSION = 1, RES_FORMAT_CHECKSUM_SIZE = 32 };

/* Files hold these numbers.  A change to any of them needs a new version. */
G_STATIC_ASSERT(RES_GRADE_COUNT == 3 && RES_SUMMARY_FUNCTION == 7 && RES_FACT_DATA == 9);
G_STATIC_ASSERT(RES_EVENT_JOIN == 11 && RES_TALLY_COUNT == 7);
G_STATIC_ASSERT(RES_STOP_START == 9 && RES_MASK0 == 26 && RES_REGISTER_COUNT == 290);

static inline bool res_fact_has_bits(ResFactKind kind) {
    return kind <= RES_FACT_SET_MEMORY;
}

static inline bool res_fact_has_size(ResFactKind kind) {
    return kind >= RES_FACT_MEMORY && kind != RES_FACT_SWITCH;
}

static inline bool res_fact_is_in_memory(ResFactKind kind) {
    return res_fact_has_size(kind) && kind != RES_FACT_FORGET_REGISTERS;
}

static inline void res_format_checksum(const void *bytes, size_t size, uint8_t *checksum) {
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    gsize length = RES_FORMAT_CHECKSUM_SIZE;
    g_checksum_update(sum, bytes, (gssize)size);
    g_checksum_get_digest(sum, checksum, &length);
}

/* The whole file. */
GString *res_format_encode(const ResSuffix *suffix);

/* Its strings point into the file, and are empty for what the module lacks. */
typedef struct {
    const char *name, *path, *build_id;
} ResNamedModule;

/* What the file was made from. */
typedef struct {
    const char *core_path, *core_digest;
    GArray *modules; /* of ResNamedModule, the program first */
} ResOrigin;

/* Each returns NULL, or the name of the first field that is not valid.  The caller frees
 * @origin's modules in either case. */
const char *res_format_decode_origin(ResReader *reader, ResOrigin *origin);
const char *res_format_decode_history(ResReader *reader, ResSuffix *suffix);
