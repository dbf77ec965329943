#include "search/stale.h"

#include "x86/abi.h"

/* The largest frame that is looked for. */
enum { FRAME_BYTES = 8192 };

const ResRoutine *res_stale_routine(ResScene *scene, const ResSnapshot *snapshot,
                                    uint64_t entry_sp) {
    for (uint64_t height = 0; height < FRAME_BYTES; height += RES_ABI_WORD) {
        uint64_t slot = entry_sp - height - RES_ABI_WORD, word;
        if (!res_core_read_word(scene->core, slot, &word))
            return NULL;
        const ResMapping *mapping = word ? res_core_mapping_at(scene->core, word) : NULL;
        if (!mapping || !mapping->executable)
            continue;
        if (snapshot && res_snapshot_next_access(snapshot, slot))
            return NULL;
        ResRegister base;
        int64_t offset;
        /* Call frame information rules most words out before any code is lifted. */
        if (!res_core_cfa_rule(scene->core, word - 1, &base, &offset) ||
            (base == RES_RSP && (uint64_t)offset != height + RES_ABI_WORD))
            continue;
        const ResInstruction *call = res_flow_call_before(scene->flow, word);
        const ResRoutine *routine =
            call ? res_flow_routine_around(scene->flow, call->address) : NULL;
        uint32_t index;
        const ResBlock *block = routine ? res_routine_find(routine, call->address, &index) : NULL;
        if (block && block->heights[index] == (int32_t)height)
            return routine;
    }
    return NULL;
}
