#include "trail/freed.h"

#include "trail/heap.h"
#include "x86/abi.h"

/* Bounds on the time that one question takes. */
enum { MOST_FREES = 512, MOST_HOPS = 256 };
/* glibc maps a block by itself, and unmaps it when it is freed, only from this size up. */
enum { SMALLEST_MAPPED_BLOCK = 128 << 10 };
/* The usual vm.mmap_min_addr. */
enum { LOWEST_MAPPING = 64 << 10 };

typedef struct {
    ResCall call;
    ResRange block; /* empty if the argument is not known */
} Free;

static ResRange block_freed_by(ResTrail *trail, const ResCall *call) {
    ResBits start = res_call_argument(trail, RES_GUESSED, call, 0);
    if (!res_bits_is_exact(start))
        return (ResRange){0};
    uint64_t header = start.value - RES_ABI_WORD;
    ResBits field =
        res_cursor_load(res_trail_cursor(trail, RES_GUESSED, call->position), header, RES_ABI_WORD);
    if (!res_bits_is_exact(field) && !res_core_read_word(trail->core, header, &field.value))
        return res_range(start.value, start.value ? SMALLEST_MAPPED_BLOCK : 1);
    return res_range(start.value, MAX(res_heap_usable_size(field.value), 1));
}

static bool may_have_moved(ResTrail *trail, const Free *resized) {
    ResBits result = res_call_result(trail, &resized->call);
    ResHeapBlock block;
    if (res_bits_is_exact(result))
        return result.value && result.value != resized->block.start;
    return !res_heap_block_at(trail->core, resized->block.start, &block) || block.is_free;
}

/* A guessed tail call is as sure as the call of a function that does nothing else. */
static ResCall surest_call(ResTrail *trail, ResCall call) {
    enum { LONGEST_FORWARDER = 4 };
    if (res_trail_step_grade(trail, call.position) != RES_GUESSED ||
        res_trail_instruction(trail, call.position)->control != RES_CONTROL_JUMP)
        return call;
    ResPosition at = call.position;
    for (unsigned i = 0;
         i < LONGEST_FORWARDER && (at = res_trail_before(trail, at)) <= trail->steps; i++) {
        const ResInstruction *step = res_trail_instruction(trail, at);
        if (!step || res_trail_summary(trail, at) || step->indirect)
            break;
        if (step->control == RES_CONTROL_CALL && res_trail_arrival_grade(trail, at) != RES_GUESSED)
            return (ResCall){at, call.name, call.model};
        if (step->op_count || step->control == RES_CONTROL_BRANCH)
            break;
    }
    return call;
}

/* Newest first. */
static const GArray *list_frees(ResTrail *trail) {
    if (trail->frees)
        return trail->frees;
    trail->frees = g_array_new(FALSE, FALSE, sizeof(Free));
    Free found = {0};
    while (trail->frees->len < MOST_FREES &&
           res_trail_find_call(trail, found.call.position, res_call_frees, &found.call)) {
        found.call = surest_call(trail, found.call);
        found.block = block_freed_by(trail, &found.call);
        if (found.call.model->role != RES_CALL_RESIZES || may_have_moved(trail, &found))
            g_array_append_val(trail->frees, found);
    }
    return trail->frees;
}

static bool find_pointer_operand(const ResSource *source, ResRange block, ResDatum *operand) {
    for (unsigned i = 0; source->kind == RES_SOURCE_OPERATION && i < 2; i++) {
        *operand = res_source_operand(source, i);
        if (operand->slot != RES_SLOT_NONE && res_range_contains(block, operand->bits.value))
            return true;
    }
    return false;
}

/* Whether the program kept @pointer from before @freed, and did not get it from malloc since. */
static bool outlives(ResTrail *trail, ResDatum pointer, const Free *freed) {
    for (unsigned hops = 0; hops < MOST_HOPS; hops++) {
        ResSource source = res_trail_source(trail, pointer);
        ResCall call;
        if (source.position > freed->call.position || source.kind == RES_SOURCE_EARLIER ||
            (!hops && source.kind == RES_SOURCE_CONSTANT))
            return true;
        if (res_trail_call_around(trail, source.position, &call) &&
            res_call_allocates(call.model) && !res_source_uses_frame(trail, &source))
            return false;
        if (!res_source_copies(&source, &pointer) &&
            !find_pointer_operand(&source, freed->block, &pointer))
            return false;
    }
    return false;
}

static ResGrade grade_of_free(ResTrail *trail, const ResCall *call) {
    return MAX(MAX(res_trail_arrival_grade(trail, call->position), RES_LIKELY),
               res_call_argument_grade(trail, call, 0));
}

/* Whether a summary after @position could hide a call of free. */
static bool may_hide_free(ResTrail *trail, ResPosition position) {
    for (size_t i = 0; i < res_suffix_segment_count(trail->suffix); i++) {
        const ResSegment *segment = res_suffix_segment(trail->suffix, i);
        if (segment->position >= position)
            break;
        if (segment->summary == RES_SUMMARY_CALL || segment->summary == RES_SUMMARY_STRETCH ||
            segment->summary == RES_SUMMARY_UNWIND)
            return true;
    }
    return false;
}

/* The core shows the block as free, but no call is known to have been given it. */
static bool infer_free(ResTrail *trail, ResPosition used_at, ResFreed *freed) {
    const GArray *frees = list_frees(trail);
    ResSource link = res_trail_source(
        trail, res_datum_in_memory(used_at, res_range(freed->block.start, RES_ABI_WORD)));
    freed->grade = RES_LIKELY;
    for (unsigned i = 0; i < frees->len; i++) {
        const Free *other = &g_array_index(frees, Free, i);
        bool is_unknown = other->block.start == other->block.end;
        if (other->call.position < used_at &&
            (is_unknown || other->block.start == freed->block.start))
            return false;
        if (other->call.position > used_at && is_unknown && !freed->in_history)
            *freed = (ResFreed){freed->block, true, other->call, RES_GUESSED};
    }
    ResCall call;
    if (link.kind == RES_SOURCE_OPERATION && res_trail_call_around(trail, link.position, &call) &&
        res_call_frees(call.model))
        *freed =
            (ResFreed){freed->block, true, call, MAX(res_trail_grade(trail, &link), RES_LIKELY)};
    return !may_hide_free(trail, used_at);
}

static bool unloads(const ResCallModel *model) {
    return model->role == RES_CALL_UNLOADS;
}

/* The unmapped stretch around @address, if it is no larger than a library can be. */
static bool find_hole(const ResCore *core, uint64_t address, ResRange *hole) {
    enum { LARGEST_LIBRARY = 256 << 20 };
    size_t count, next = 0;
    const ResMapping *mappings = res_core_mappings(core, &count);
    while (next < count && mappings[next].range.start < address)
        next++;
    if (next == count)
        return false;
    *hole = (ResRange){address, mappings[next].range.start};
    return hole->end - hole->start <= LARGEST_LIBRARY;
}

static bool find_unmapping(ResTrail *trail, ResDatum pointer, uint64_t address, ResFreed *freed) {
    Free found;
    if (res_trail_find_unmapping(trail, pointer.position, address, &found.call, &found.block))
        *freed = (ResFreed){found.block, true, found.call, grade_of_free(trail, &found.call)};
    else if (find_hole(trail->core, address, &found.block) &&
             res_trail_find_call(trail, pointer.position, unloads, &found.call))
        *freed = (ResFreed){found.block, true, found.call, RES_GUESSED};
    else
        return false;
    return outlives(trail, pointer, &found);
}

bool res_trail_find_free(ResTrail *trail, ResDatum pointer, uint64_t address, ResFreed *freed) {
    const ResMapping *mapping = res_core_mapping_at(trail->core, address);
    if (mapping && (mapping->module || mapping->file))
        return false;
    const GArray *frees = list_frees(trail);
    for (unsigned i = 0; i < frees->len; i++) {
        const Free *found = &g_array_index(frees, Free, i);
        if (found->call.position <= pointer.position || !found->block.start ||
            !res_range_contains(found->block, address))
            continue;
        *freed = (ResFreed){found->block, true, found->call, grade_of_free(trail, &found->call)};
        return outlives(trail, pointer, found);
    }
    if (!mapping)
        return address >= LOWEST_MAPPING && find_unmapping(trail, pointer, address, freed);
    ResHeapBlock block;
    if (!res_heap_block_at(trail->core, address, &block) || !block.is_free ||
        address < block.range.start)
        return false;
    *freed = (ResFreed){.block = block.range};
    return infer_free(trail, pointer.position, freed);
}
