/* The operations that write any amount of memory: move, fill and clobber. */
#include "ir/machine_private.h"

/* A larger move or fill makes its destination unknown, which bounds one step's time and memory.
 * Outside the core's mappings the bound is tighter, since nothing else limits the total there. */
enum { MAX_MAPPED_BYTES = 16 << 20, MAX_UNMAPPED_BYTES = 1 << 20 };

typedef struct {
    uint64_t count, bytes;
    unsigned size; /* of an element */
    bool descends;
} Extent;

static Extent extent_of(const ResOpValues *values) {
    uint64_t count = values->args[2].value;
    Extent extent = {.size = values->op->width / 8, .descends = (int64_t)count < 0};
    extent.count = extent.descends ? -count : count;
    if (!g_uint64_checked_mul(&extent.bytes, extent.count, extent.size))
        extent.bytes = UINT64_MAX;
    return extent;
}

static ResRange covered(Extent extent, uint64_t first_element) {
    if (!extent.descends)
        return res_range(first_element, extent.bytes);
    uint64_t end = res_range(first_element, extent.size).end;
    return (ResRange){end - MIN(end, extent.bytes), end};
}

static void fill(ResMemory *memory, ResRange to, unsigned size, ResBits element) {
    ResPage pattern;
    size_t chunk = MIN(to.end - to.start, RES_PAGE_SIZE);
    for (size_t at = 0; at < chunk; at += size) {
        memcpy(pattern.value + at, &element.value, size);
        memcpy(pattern.known + at, &element.known, size);
    }
    for (uint64_t done = 0; done < to.end - to.start; done += chunk)
        res_memory_write(memory, to.start + done, MIN(chunk, to.end - to.start - done),
                         pattern.value, pattern.known);
}

static void move(ResMemory *memory, uint64_t to, uint64_t from, Extent extent) {
    /* Where the destination runs ahead of the source, later elements read what earlier ones wrote.
     */
    uint64_t lead = extent.descends ? from - to : to - from;
    size_t chunk = lead == 0 ? RES_PAGE_SIZE : CLAMP(lead, extent.size, RES_PAGE_SIZE);
    chunk -= chunk % extent.size;
    ResPage buffer;
    for (uint64_t done = 0; done < extent.bytes; done += chunk) {
        size_t size = MIN(chunk, extent.bytes - done);
        uint64_t offset = extent.descends ? extent.bytes - done - size : done;
        res_memory_read(memory, from + offset, size, buffer.value, buffer.known);
        res_memory_write(memory, to + offset, size, buffer.value, buffer.known);
    }
}

static bool is_affordable(const ResMemory *memory, ResRange to, Extent extent) {
    return to.end - to.start == extent.bytes &&
           (extent.bytes <= MAX_UNMAPPED_BYTES ||
            (extent.bytes <= MAX_MAPPED_BYTES && res_memory_permits(memory, to, true)));
}

static bool move_or_fill(ResRun *run, ResMemory *memory, const ResInstruction *by,
                         const ResOpValues *values) {
    const ResBits *args = values->args;
    if (res_bits_is_exact(args[2]) && args[2].value == 0)
        return true;
    if (!res_bits_is_exact(args[0]) || !res_bits_is_exact(args[2])) {
        run->counts.unknown_stores++;
        return true;
    }
    Extent extent = extent_of(values);
    ResRange to = covered(extent, args[0].value), from = covered(extent, args[1].value);
    bool fills = values->op->code == RES_IR_FILL;
    bool reads = !fills && res_bits_is_exact(args[1]);
    if ((reads && !res_run_access(run, memory, by, from, false)) ||
        !res_run_access(run, memory, by, to, true))
        return false;

    res_journal_note_memory(run->journal, memory, to.start, to.end - to.start);
    bool affordable = is_affordable(memory, to, extent);
    if (affordable && fills)
        fill(memory, to, extent.size, args[1]);
    else if (affordable && reads && from.end - from.start == extent.bytes)
        move(memory, to.start, from.start, extent);
    else
        res_memory_forget(memory, to);
    return true;
}

/* It may write less than its range, or nothing, so it is never known to fault. */
static void clobber(ResRun *run, ResMemory *memory, const ResInstruction *by,
                    const ResOpValues *values) {
    ResRange range = RES_RANGE_ALL;
    if (values->op->args[0] != RES_SLOT_NONE) {
        if (!res_bits_is_exact(values->args[0]) || !res_bits_is_exact(values->args[1])) {
            run->counts.unknown_stores++;
            return;
        }
        range = res_range(values->args[0].value, values->args[1].value);
    }
    if (run->observer.access && !run->observer.access(run->observer.context, by, range, true))
        run->stopped = true;
    res_journal_note_memory(run->journal, memory, range.start, range.end - range.start);
    res_memory_forget(memory, range);
}

bool res_run_bulk(ResRun *run, ResMemory *memory, const ResInstruction *by,
                  const ResOpValues *values) {
    if (values->op->code != RES_IR_CLOBBER)
        return move_or_fill(run, memory, by, values);
    clobber(run, memory, by, values);
    return true;
}
