/* Whether the process ever had a second thread.
 *
 * glibc records the first pthread_create in two places, and undoes neither, not even in the child
 * of a fork.  musl has one such record. */
#include "corefile/musl.h"
#include "corefile/private.h"
#include "corefile/symbols.h"

static const char single_threaded_flag[] = "__libc_single_threaded";

/* The start of glibc's thread control block, at the fs base. */
typedef struct {
    uint64_t tcb, dtv, self;
    uint32_t multiple_threads, gscope_flag;
} ControlBlock;

/* musl's block passes the first two checks, but has a pointer where the flags are. */
static bool control_block_shows_one_thread(const ResCore *core) {
    uint64_t base = res_core_thread(core, 0)->registers.slots[RES_FS_BASE].value;
    ControlBlock block;
    return res_core_read(core, base, sizeof block, &block) == sizeof block && block.tcb == base &&
           block.self == base && !block.multiple_threads && block.gscope_flag <= 2;
}

bool res_core_always_single_threaded(ResCore *core) {
    if (core->threads->len != 1 || res_core_thread(core, 0)->lwp != core->process.pid)
        return false;
    uint8_t value;
    uint64_t musl_flag = res_core_musl_thread_flag(core);
    if (musl_flag)
        return res_core_read(core, musl_flag, 1, &value) == 1 && value == 0;
    if (!control_block_shows_one_thread(core))
        return false;
    /* Stripped static programs and glibc before 2.32 lack the symbol.  With a copy relocation, the
     * first definition is the one that glibc keeps up to date. */
    ResSymbol flag;
    return !res_core_find_symbol(core, single_threaded_flag, &flag) ||
           (res_core_read(core, flag.range.start, 1, &value) == 1 && value == 1);
}

void res_core_add_thread_flags(ResCore *core, ResRanges *ranges) {
    uint64_t musl_flag = res_core_musl_thread_flag(core);
    if (musl_flag) {
        res_ranges_add(ranges, res_range(musl_flag, 1));
        return;
    }
    uint64_t base = res_core_thread(core, 0)->registers.slots[RES_FS_BASE].value;
    res_ranges_add(ranges,
                   res_range(base + offsetof(ControlBlock, multiple_threads), sizeof(uint32_t)));
    ResSymbol flag;
    if (res_core_find_symbol(core, single_threaded_flag, &flag))
        res_ranges_add(ranges, res_range(flag.range.start, 1));
}
