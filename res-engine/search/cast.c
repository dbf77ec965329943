#include "search/cast.h"

#include "x86/abi.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

/* How far below a thread's stack pointer its old frames are searched for pointers. */
enum { DEAD_STACK_BYTES = 16384 };

ResRange res_thread_stack(const ResCore *core, const ResThread *thread) {
    size_t count;
    const ResMapping *mappings = res_core_mappings(core, &count);
    uint64_t sp = thread->registers.slots[RES_RSP].value;
    const ResMapping *mapping = res_core_mapping_at(core, sp);
    for (mapping = mapping ? mapping : mappings; mapping < mappings + count; mapping++)
        if (mapping->range.end > sp && mapping->writable)
            return mapping->range;
    return (ResRange){0, 0};
}

static void note_word(ResCast *cast, const ResRanges *stacks, ResRange holder, uint64_t word) {
    if (word - stacks->items[0].start <
            stacks->items[stacks->count - 1].end - stacks->items[0].start &&
        !res_range_contains(holder, word) && res_ranges_overlap(stacks, res_range(word, 1)))
        g_array_append_val(cast->escapes, word);
}

/* A plain fault would read far ahead, into the megabytes of each stack that were never used. */
static void fetch(const uint8_t *bytes, size_t size) {
    size_t before = (uintptr_t)bytes % (size_t)getpagesize();
    posix_madvise((void *)(bytes - before), before + size, POSIX_MADV_WILLNEED);
}

static void note_words(ResCast *cast, const ResRanges *stacks, ResRange holder, ResRange range) {
    for (uint64_t at = range.start & ~UINT64_C(7); at < range.end;) {
        size_t size;
        const uint8_t *bytes = res_core_bytes(cast->core, at, &size);
        if (!bytes)
            return;
        size = MIN(size, range.end - at);
        if (range.start > holder.start)
            fetch(bytes, size);
        for (size_t i = 0; i + RES_ABI_WORD <= size; i += RES_ABI_WORD) {
            uint64_t word;
            memcpy(&word, bytes + i, sizeof word);
            note_word(cast, stacks, holder, word);
        }
        at += size;
    }
}

static gint by_value(gconstpointer a, gconstpointer b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static void find_escapes(ResCast *cast) {
    g_auto(ResRanges) stacks = {0}, used = {0};
    for (size_t i = 0; i < res_core_thread_count(cast->core); i++) {
        const ResThread *thread = res_core_thread(cast->core, i);
        ResRange stack = res_thread_stack(cast->core, thread);
        uint64_t sp = thread->registers.slots[RES_RSP].value;
        res_ranges_add(&stacks, stack);
        /* A stack that the program made for itself may lie among other data. */
        bool is_own =
            i == 0 || res_range_contains(stack, thread->registers.slots[RES_FS_BASE].value);
        if (is_own && sp > stack.start + DEAD_STACK_BYTES)
            stack.start = sp - DEAD_STACK_BYTES;
        res_ranges_add(&used, stack);
    }
    if (!stacks.count)
        return;
    size_t count;
    const ResMapping *mappings = res_core_mappings(cast->core, &count);
    for (const ResMapping *mapping = mappings; mapping < mappings + count; mapping++) {
        g_auto(ResRanges) parts = {0};
        res_ranges_add_within(&parts, &used, mapping->range);
        if (!parts.count && mapping->writable)
            res_ranges_add(&parts, mapping->range);
        for (size_t i = 0; i < parts.count; i++)
            note_words(cast, &stacks, mapping->range, parts.items[i]);
    }
    for (size_t i = 0; i < res_core_thread_count(cast->core); i++) {
        const ResThread *thread = res_core_thread(cast->core, i);
        ResRange stack = res_thread_stack(cast->core, thread);
        for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
            note_word(cast, &stacks, stack, thread->registers.slots[slot].value);
    }
    g_array_sort(cast->escapes, by_value);
}

/* Nothing says how large the mapping was.  A history seldom strays further in it than this. */
static ResRange find_withdrawn(const ResProcess *process) {
    enum { REACH = 1 << 20 };
    return process->signal == SIGSEGV && process->signal_code == SEGV_MAPERR &&
                   process->fault_address > 2 * (uint64_t)REACH
               ? res_range(process->fault_address - REACH, 2 * (uint64_t)REACH)
               : (ResRange){0, 0};
}

ResCast *res_cast_new(ResCode *code) {
    ResCast *cast = g_new(ResCast, 1);
    *cast = (ResCast){.core = res_code_core(code),
                      .code = code,
                      .flow = res_flow_new(code),
                      .crumbs = res_crumbs_new(res_code_core(code)),
                      .threaded = !res_core_always_single_threaded(res_code_core(code)),
                      .escapes = g_array_new(false, false, sizeof(uint64_t))};
    if (cast->threaded) {
        find_escapes(cast);
        cast->withdrawn = find_withdrawn(res_core_process(cast->core));
    }
    return cast;
}

void res_cast_free(ResCast *cast) {
    res_flow_free(cast->flow);
    g_clear_pointer(&cast->crumbs, res_crumbs_free);
    g_array_unref(cast->escapes);
    res_ranges_deinit(&cast->stacks);
    res_ranges_deinit(&cast->contested);
    g_free(cast);
}
