/* What malloc's own data, as the core has it, says about an abort in malloc or free. */
#include "analysis/why/explanation.h"
#include "trail/heap.h"

#include <inttypes.h>

/* A link that is this near to a block was changed by counting, not overwritten. */
enum { LARGEST_SLIP = 15 };

/* A copy is known as well as either of its ends. */
static bool is_value_likely(Explanation *why) {
    for (int i = 0; i < why_hop_count(why); i++) {
        if (why_value_grade(&why->trail, &why_hop(why, i)->source.datum) <= RES_LIKELY)
            return true;
        if (why_hop(why, i)->kind != RES_HOP_COPY || why_hop_grade(why, i) == RES_GUESSED)
            break;
    }
    return false;
}

static char *invalid_free_text(Explanation *why) {
    static const char wrong_free[] = "free of a pointer that malloc never returned";
    ResTrail *trail = &why->trail;
    if (!is_value_likely(why))
        return NULL;
    uint64_t address = why->subject.datum.bits.value;
    const ResMapping *mapping = res_core_mapping_at(trail->core, address);
    ResHeapBlock block;
    if (res_heap_block_at(trail->core, address, &block) && address > block.range.start)
        return g_strdup_printf("%s (%" PRIu64 " bytes into the block at 0x%" PRIx64 ")", wrong_free,
                               address - block.range.start, block.range.start);
    if (mapping && res_range_contains(mapping->range, why->failure.registers.slots[RES_RSP].value))
        return g_strconcat(wrong_free, " (it points to the stack)", NULL);
    if (mapping && mapping->module)
        return g_strconcat(wrong_free, " (it points to static data)", NULL);
    return address % RES_HEAP_ALIGNMENT ? g_strdup(wrong_free) : NULL;
}

static char *damage_text(const ResCore *core, const ResHeapDamage *damage) {
    ResHeapBlock block;
    if (!damage->is_link)
        return res_heap_block_at(core, damage->address - 1, &block)
                   ? g_strdup_printf("overflow of the heap block at 0x%" PRIx64 " (%" PRIu64
                                     " bytes)",
                                     block.range.start, block.range.end - block.range.start)
                   : NULL;
    if (res_heap_block_at(core, damage->target, &block) &&
        damage->target - block.range.start <= LARGEST_SLIP)
        return g_strdup_printf("write after free (a free block's link is off by %" PRIu64
                               ", as when a counted reference is released twice)",
                               damage->target - block.range.start);
    return g_strdup("write after free (a free block's link is damaged)");
}

char *why_heap_diagnosis(Explanation *why) {
    ResHeapDamage damage;
    if (why->subject.kind == RES_SUBJECT_BLOCK)
        return invalid_free_text(why);
    return (why->kind == KIND_HEAP_CORRUPTION || why->kind == KIND_INVALID_FREE) &&
                   res_heap_find_damage(why->trail.core, &damage)
               ? damage_text(why->trail.core, &damage)
               : NULL;
}
