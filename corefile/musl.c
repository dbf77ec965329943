#include "corefile/musl.h"

#include <elf.h>

/* The fs base is a struct pthread.  Where it points to its locale varies with the version. */
enum { THREAD_WORDS = 32 };

/* struct __libc, up to the locale that threads begin with. */
typedef struct {
    uint8_t can_do_threads, threaded, secure, need_locks;
    uint32_t other_threads;
    uint64_t auxv, tls_head, tls_size, tls_align, tls_count, page_size;
} Globals;

/* Older versions have the flag for set-user-ID programs where these have their first four bytes. */
static bool are_globals(const ResCore *core, uint64_t address) {
    Globals globals;
    uint64_t page_size, is_secure;
    return res_core_read(core, address, sizeof globals, &globals) == sizeof globals &&
           globals.can_do_threads == 1 && globals.threaded <= 1 && !globals.secure &&
           res_core_auxv(core, AT_SECURE, &is_secure) && !is_secure &&
           res_core_auxv(core, AT_PAGESZ, &page_size) && globals.page_size == page_size &&
           res_core_mapping_at(core, globals.auxv) && globals.tls_align &&
           !(globals.tls_align & (globals.tls_align - 1));
}

uint64_t res_core_musl_thread_flag(const ResCore *core) {
    uint64_t base = res_core_thread(core, 0)->registers.slots[RES_FS_BASE].value;
    uint64_t words[THREAD_WORDS];
    size_t count = res_core_read(core, base, sizeof words, words) / sizeof *words;
    /* musl has the next of a ring of threads in the word where glibc has flags. */
    if (count < 4 || words[0] != base || !res_core_mapping_at(core, words[3]))
        return 0;
    for (size_t i = 4; i < count; i++)
        if (are_globals(core, words[i] - sizeof(Globals)))
            return words[i] - sizeof(Globals) + offsetof(Globals, threaded);
    return 0;
}
