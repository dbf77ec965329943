/* Builds a tiny program and its core, for tests.  It is part of $(unit_ldadd).
 *
 *     const uint8_t code[] = {0x48, 0x8b, 0x00};
 *     g_autoptr(ResCore) core = fake_core_open(&(FakeCore){.code = code, .code_size = 3});
 *
 * The files are in a temporary folder that is removed at exit. */
#pragma once

#include "corefile/core.h"

/* Each area is FAKE_AREA_SIZE bytes, zero past what the test gives. */
enum {
    FAKE_AREA_SIZE = 0x4000,
    FAKE_CODE = 0x404000,
    FAKE_RODATA = 0x408000,
    FAKE_DATA = 0x40c000,
    FAKE_STACK = 0x7ff00000,
    FAKE_SP = FAKE_STACK + FAKE_AREA_SIZE / 2,
    FAKE_FS_BASE = FAKE_STACK + FAKE_AREA_SIZE - 0x100,
    FAKE_PID = 100,
};

/* A symbol and an FDE.  At the entry the CFA is rsp + 8; @cfi holds DW_CFA instructions, with a
 * code factor of 1 and a data factor of -8. */
typedef struct {
    const char *name; /* or NULL for no symbol */
    size_t offset, size;
    const uint8_t *cfi;
    size_t cfi_size;
    uint64_t lsda;
} FakeFunction;

typedef struct {
    const char *name;
    uint64_t address, size;
} FakeSection;
enum { FAKE_SECTIONS = 3 };

typedef struct {
    const void *code, *rodata, *data;
    size_t code_size, rodata_size, data_size;
    const FakeFunction *functions; /* by default one, "main", that covers the code */
    size_t function_count;
    FakeSection sections[FAKE_SECTIONS]; /* names for parts of the areas */
    const uint64_t *stack;               /* words from FAKE_SP + 8 * @stack_index upward */
    size_t stack_count;
    int stack_index;
    uint64_t pc;                         /* by default FAKE_CODE */
    uint64_t general[RES_GENERAL_COUNT]; /* rsp is by default FAKE_SP */
    uint64_t rflags;
    int signal; /* by default SIGSEGV */
    uint64_t fault_address;
    bool had_threads;
    const char *program_name; /* in the core, by default its path; fix it to fix the digest */
    uint8_t build;            /* the last byte of the build ID */
    const void *xsave;        /* by default, SSE registers that are all zero */
    size_t xsave_size;
} FakeCore;

/* Writes "program" and "core" into a new folder, and returns its path, which lasts until exit. */
const char *fake_core_write(const FakeCore *fake);
ResCore *fake_core_open(const FakeCore *fake);

/* A new empty folder.  It and the files directly in it are removed at exit. */
const char *fake_folder(void);
void fake_file_write(const char *path, const void *bytes, size_t size);
