/* Software that can change a process and leave no step in its thread's history. */
#include "corefile/symbols.h"
#include "screen/private.h"
#include "x86/abi.h"

#include <string.h>
#include <sys/rseq.h>

/* A handler's frame lies at least this far below the stack pointer: past the red zone, the state
 * of the FPU, and the siginfo. */
enum { FRAME_DEPTH = RES_ABI_RED_ZONE + RES_FXSAVE_SIZE + RES_SIGINFO_SIZE };

static bool is_own_data(const ResMapping *mapping) {
    return mapping->module && !mapping->module->is_runtime && mapping->file;
}

/* Whether the program, or a library outside the runtime, imports one of @names. */
static bool imports(ResCore *core, const char *const *names) {
    size_t count;
    const ResMapping *mappings = res_core_mappings(core, &count);
    for (const ResMapping *mapping = mappings; mapping < mappings + count; mapping++) {
        if (!is_own_data(mapping) || mapping->executable)
            continue;
        for (uint64_t at = mapping->range.start; at < mapping->range.end; at += RES_ABI_WORD) {
            const char *name = res_core_import_name(core, at);
            if (name && g_strv_contains(names, name))
                return true;
        }
    }
    return false;
}

/* A static program has the whole C library in it, so it shows nothing of what it uses. */
static bool is_static(const ResCore *core) {
    for (size_t i = 0; i < res_core_module_count(core); i++)
        if (res_core_module(core, i)->is_loader)
            return false;
    return true;
}

#define IMPORTS(core, ...) imports(core, (const char *const[]){__VA_ARGS__, NULL})

static bool names_its_memory_file(const ResCore *core) {
    static const char ENDING[] = "/mem";
    size_t count, size;
    const ResMapping *mappings = res_core_mappings(core, &count);
    for (const ResMapping *mapping = mappings; mapping < mappings + count; mapping++) {
        const uint8_t *bytes = res_core_bytes(core, mapping->range.start, &size);
        if (bytes && is_own_data(mapping) && memmem(bytes, size, ENDING, sizeof ENDING) &&
            memmem(bytes, size, "/proc/", strlen("/proc/")))
            return true;
    }
    return false;
}

const char *res_screen_find_patcher(ResCore *core) {
    if (is_static(core))
        return "a static program may have patched it";
    if (IMPORTS(core, "mprotect", "pkey_mprotect", "ptrace") || names_its_memory_file(core))
        return "the program has the means to patch it";
    return IMPORTS(core, "syscall") ? "the program makes system calls of its own, and so may have "
                                      "patched it"
                                    : NULL;
}

static bool has_asynchronous_io(const ResCore *core) {
    size_t count;
    const ResMapping *mappings = res_core_mappings(core, &count);
    for (const ResMapping *mapping = mappings; mapping < mappings + count; mapping++)
        if (mapping->file &&
            (strstr(mapping->file, "[io_uring]") || strstr(mapping->file, "[aio]")))
            return true;
    return false;
}

const char *res_screen_find_sharer(ResCore *core) {
    if (has_asynchronous_io(core))
        return "the kernel may have written to memory, for asynchronous I/O";
    if (names_its_memory_file(core))
        return "the program may have written to memory as a file";
    return IMPORTS(core, "clone", "process_vm_writev", "ptrace")
               ? "another process may have written to memory"
               : NULL;
}

static bool lacks_writable_memory(const ResCore *core) {
    size_t count, size;
    const ResMapping *mappings = res_core_mappings(core, &count);
    for (const ResMapping *mapping = mappings; mapping < mappings + count; mapping++)
        if (mapping->writable && !res_core_bytes(core, mapping->range.start, &size))
            return true;
    return false;
}

bool res_screen_may_hide_handler(ResCore *core, uint64_t stack_depth) {
    if (lacks_writable_memory(core) && IMPORTS(core, "sigaltstack"))
        return true;
    return stack_depth >= FRAME_DEPTH &&
           (is_static(core) || IMPORTS(core, "signal", "sigaction", "__sysv_signal", "sigset"));
}

ResRange res_screen_rseq_area(ResCore *core, const ResThread *thread) {
    ResSymbol symbol;
    uint64_t offset;
    if (!res_core_find_symbol(core, "__rseq_offset", &symbol) ||
        !res_core_read_word(core, symbol.range.start, &offset))
        return (ResRange){0};
    return res_range(thread->registers.slots[RES_FS_BASE].value + offset, sizeof(struct rseq));
}
