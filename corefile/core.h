/* What a dead process left: its memory, threads and modules.
 *
 * A ResCore owns everything that it hands out.  Memory comes from the core, or else from the module
 * that was mapped there; what is in neither is missing, never zero.  Errors and warnings are safe
 * to print; pass any other name through res_escape. */
#pragma once

#include "corefile/error.h"
#include "corefile/ranges.h"
#include "corefile/registers.h"

typedef struct ResCore ResCore;

typedef struct {
    const char *sysroot;          /* or NULL */
    const char *const *libraries; /* files to try first, ended by NULL; or NULL */
    /* Unless NULL, the build ID or NULL of each of those, which spares opening them all. */
    const char *const *build_ids;
} ResCoreOptions;

/* @path is in any form of unpack.h.  Fails if @program is not the one that dumped it; without a
 * @program, the one that the core names is looked for.  @options may be NULL. */
ResCore *res_core_open(const char *program, const char *path, const ResCoreOptions *options,
                       GError **error);
void res_core_free(ResCore *core);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResCore, res_core_free)

/* Fails if the core names a FIFO, or has a device for a library: gdb opens those, and would wait
 * for ever.  A core that cannot be read passes. */
bool res_core_check_for_gdb(const char *path, GError **error);

/* Absolute. */
const char *res_core_path(const ResCore *core);
/* As it was given, or as the program's path shows it; or NULL. */
const char *res_core_sysroot(const ResCore *core);
/* SHA-256, in hex, of the headers and notes. */
const char *res_core_digest(const ResCore *core);
/* One line for each thing that is missing but not fatal, ended by NULL. */
const char *const *res_core_warnings(const ResCore *core);

/* Modules */

typedef struct {
    const char *name;     /* the path in the core, or "[vdso]" */
    const char *path;     /* the file in use, absolute; NULL if there is none */
    const char *build_id; /* hex; NULL if the core shows none */
    const char *alias;    /* a library's name in the loader's list; NULL if it is not there */
    ResRange range;
    uint64_t bias; /* address in the process minus address in the file */
    bool is_program, is_loader;
    bool is_runtime; /* the loader, the vDSO, or a shared C, C++ or compiler support library */
} ResModule;

/* The program is module 0; libraries follow in load order. */
size_t res_core_module_count(const ResCore *core);
const ResModule *res_core_module(const ResCore *core, size_t index);
const ResModule *res_core_module_at(const ResCore *core, uint64_t address);
/* Where the section @name of its file is in memory; empty if it has none that is loaded. */
ResRange res_module_section(const ResModule *module, const char *name);

/* Memory */

typedef enum {
    RES_MEMORY_CONSTANT, /* a module's code, read-only data and RELRO */
    RES_MEMORY_PRIVATE,  /* only this process's instructions and system calls change it */
    RES_MEMORY_EXTERNAL, /* the kernel or another process may: vvar, files, shared memory */
} ResMemoryKind;

typedef struct {
    ResRange range;
    ResMemoryKind kind;
    bool readable, writable, executable;
    const char *file; /* as the core names it, or NULL */
    uint64_t file_offset;
    const ResModule *module; /* or NULL; a module's bss counts */
} ResMapping;

/* Sorted by address. */
const ResMapping *res_core_mappings(const ResCore *core, size_t *count);
const ResMapping *res_core_mapping_at(const ResCore *core, uint64_t address);
/* NULL if the process had none. */
const ResMapping *res_core_vdso(const ResCore *core);
/* The bytes at @address and how many follow in one piece, or NULL where memory is missing. */
const uint8_t *res_core_bytes(const ResCore *core, uint64_t address, size_t *available);
/* Returns how many leading bytes were there. */
size_t res_core_read(const ResCore *core, uint64_t address, size_t size, void *buffer);
bool res_core_read_word(const ResCore *core, uint64_t address, uint64_t *word);
/* Whether an address that is in no mapping was not mapped.  gcore may leave some out. */
bool res_core_lists_all_mappings(const ResCore *core);
/* Whether there is reason to think that it did so at @address, which is in no mapping. */
bool res_core_may_hide(const ResCore *core, uint64_t address);

/* Bytes that are both in the core and in a module's file, and that were never writable. */
typedef struct {
    uint64_t address;
    size_t size;
    const uint8_t *dumped, *original;
} ResFileCopy;

/* Those of @mapping, but for the ELF headers, which tools such as strip rewrite. */
ResFileCopy res_core_file_copy(const ResCore *core, const ResMapping *mapping);

/* The process and its threads */

enum { RES_SIGINFO_SIZE = 128, RES_FXSAVE_SIZE = 512 };

typedef struct {
    int pid, parent_pid, group;
    double user_seconds; /* of CPU time; 0 if the core does not say */
    int signal;          /* the kernel's number; 0 if none, as gcore may leave it */
    bool has_siginfo;
    int signal_code, sender_pid; /* the sender counts only if the code is 0 or less */
    uint64_t fault_address;      /* counts only if the code is above 0 */
    uint8_t siginfo[RES_SIGINFO_SIZE];
    const uint8_t *auxv;
    size_t auxv_size;
    uint64_t xcr0;       /* 0 without an XSAVE note */
    uint64_t xsave_size; /* of that note, if the kernel wrote it; else 0 */
} ResProcess;

typedef struct {
    int lwp;
    ResRegisters registers;
    int64_t syscall; /* the one it was in or just leaving (orig_rax), or -1 */
    uint64_t rflags;
    uint16_t cs, ss, ds, es, fs, gs;
    const uint8_t *fxsave; /* or NULL */
} ResThread;

const ResProcess *res_core_process(const ResCore *core);
bool res_core_auxv(const ResCore *core, uint64_t type, uint64_t *value);
/* In the order of the notes, which is gdb's.  Thread 0 took the signal. */
size_t res_core_thread_count(const ResCore *core);
const ResThread *res_core_thread(const ResCore *core, size_t index);
/* True only where the core shows that there never was a second thread. */
bool res_core_always_single_threaded(ResCore *core);
/* Where that is so, adds the variables that say it, which have not changed since start-up. */
void res_core_add_thread_flags(ResCore *core, ResRanges *ranges);
