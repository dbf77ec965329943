/* Who jumps into a stretch of code.  One scan of a module's bytes finds the candidates; only those
 * that are asked about get decoded. */
#include "flow/private.h"
#include "x86/jumps.h"

/* Larger buckets make the index smaller and each question slower. */
enum { BUCKET_SIZE = 512 };

/* How far code without an FDE is decoded to find its instructions. */
enum { GAP_BYTES = 512 };

/* The long jumps that leave their FDE, chained by the bucket of their target.  A link is an index
 * into @jumps plus one, and 0 ends a chain. */
struct JumpIndex {
    ResRange text;
    GArray *jumps; /* of ResJump */
    uint32_t *heads, *links;
};

void res_jump_index_free(JumpIndex *index) {
    g_array_unref(index->jumps);
    g_free(index->heads);
    g_free(index->links);
    g_free(index);
}

static ResReader code_between(const ResFlow *flow, uint64_t start, uint64_t end) {
    ResReader code = res_reader_at(flow->core, start);
    code.left = start < end ? MIN(code.left, end - start) : 0;
    return code;
}

static void scan_mapping(ResFlow *flow, const ResMapping *mapping, JumpIndex *index) {
    size_t count;
    const ResFde *fdes = res_core_fdes(flow->core, mapping->module, &count);
    uint64_t done = mapping->range.start;
    for (size_t i = 0; i <= count; i++) {
        ResRange next = i < count ? fdes[i].range : (ResRange){UINT64_MAX, UINT64_MAX};
        const uint64_t cuts[] = {next.start, next.end};
        for (size_t j = 0; j < G_N_ELEMENTS(cuts); j++) {
            uint64_t cut = CLAMP(cuts[j], done, mapping->range.end);
            if (cut > done)
                res_x86_scan_long_jumps(code_between(flow, done, cut), index->text, index->jumps);
            done = cut;
        }
    }
}

static size_t bucket_of(const JumpIndex *index, uint64_t address) {
    return (CLAMP(address, index->text.start, index->text.end) - index->text.start) / BUCKET_SIZE;
}

static JumpIndex *index_module(ResFlow *flow, const ResModule *module) {
    size_t count;
    const ResMapping *mappings = res_core_mappings(flow->core, &count);
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    JumpIndex *index = g_new0(JumpIndex, 1);
    for (const ResMapping *mapping = mappings; mapping < mappings + count; mapping++) {
        if (mapping->module != module || !mapping->executable)
            continue;
        if (!texts->len)
            index->text.start = mapping->range.start;
        index->text.end = mapping->range.start +
                          code_between(flow, mapping->range.start, mapping->range.end).left;
        g_ptr_array_add(texts, (void *)mapping);
    }
    index->jumps = g_array_new(FALSE, FALSE, sizeof(ResJump));
    for (unsigned i = 0; i < texts->len; i++)
        scan_mapping(flow, texts->pdata[i], index);

    index->heads = g_new0(uint32_t, bucket_of(index, index->text.end) + 1);
    index->links = g_new(uint32_t, index->jumps->len);
    for (uint32_t i = index->jumps->len; i-- > 0;) {
        size_t bucket = bucket_of(index, g_array_index(index->jumps, ResJump, i).target);
        index->links[i] = index->heads[bucket];
        index->heads[bucket] = i + 1;
    }
    return index;
}

static void add_long_candidates(ResFlow *flow, const ResModule *module, ResRange range,
                                GArray *candidates) {
    JumpIndex *index = g_hash_table_lookup(flow->jump_indexes, module);
    if (!index) {
        index = index_module(flow, module);
        g_hash_table_insert(flow->jump_indexes, (void *)module, index);
    }
    for (size_t i = bucket_of(index, range.start); i <= bucket_of(index, range.end); i++) {
        for (uint32_t link = index->heads[i]; link; link = index->links[link - 1]) {
            ResJump jump = g_array_index(index->jumps, ResJump, link - 1);
            if (res_range_contains(range, jump.target) && !res_range_contains(range, jump.source))
                g_array_append_val(candidates, jump);
        }
    }
}

static void add_short_candidates(ResFlow *flow, const ResMapping *mapping, ResRange range,
                                 GArray *candidates) {
    uint64_t before = range.start - MIN(RES_X86_SHORT_REACH, range.start - mapping->range.start);
    res_x86_scan_short_jumps(code_between(flow, before, range.start), range, candidates);
    res_x86_scan_short_jumps(code_between(flow, range.end, range.end + RES_X86_SHORT_REACH), range,
                             candidates);
}

/* Start-up code has no FDEs, but fills a small gap between two.  Where such a gap decodes from end
 * to end, gives the start of the instruction that holds @address; elsewhere, @address. */
static uint64_t instruction_start_in_gap(ResFlow *flow, uint64_t address) {
    uint64_t at = address, start = address;
    while (address - at < GAP_BYTES && !res_core_fde_at(flow->core, at - 1))
        at--;
    if (address - at == GAP_BYTES)
        return address;
    for (const ResFde *next;
         !(next = res_core_fde_at(flow->core, at)) || next->range.start != at;) {
        const ResInstruction *instruction = res_code_at(flow->code, at);
        if (next || !instruction || at > address + GAP_BYTES)
            return address;
        start = at <= address ? at : start;
        at = res_instruction_end(instruction);
    }
    return start;
}

static const ResInstruction *confirm(ResFlow *flow, ResJump candidate) {
    Function *function = res_function_at(flow, candidate.source);
    uint64_t start = function ? res_function_instruction_start(flow, function, candidate.source)
                              : instruction_start_in_gap(flow, candidate.source);
    const ResInstruction *jump = res_code_at(flow->code, start);
    return jump && res_is_direct_jump(jump) && jump->target == candidate.target ? jump : NULL;
}

GPtrArray *res_flow_find_jumps_into(ResFlow *flow, ResRange range) {
    GPtrArray *jumps = g_ptr_array_new();
    const ResMapping *mapping = res_core_mapping_at(flow->core, range.start);
    if (!mapping || !mapping->module || !mapping->executable)
        return jumps;
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(ResJump));
    add_long_candidates(flow, mapping->module, range, candidates);
    add_short_candidates(flow, mapping, range, candidates);
    for (unsigned i = 0; i < candidates->len; i++) {
        const ResInstruction *jump = confirm(flow, g_array_index(candidates, ResJump, i));
        if (jump)
            g_ptr_array_add(jumps, (void *)jump);
    }
    return jumps;
}
