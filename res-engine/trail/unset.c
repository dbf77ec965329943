#include "trail/unset.h"

#include "corefile/unwind.h"
#include "x86/abi.h"

/* A bound on the time that one question takes, in steps. */
enum { LONGEST_SEARCH = 1 << 20 };

/* Whether no write can hide between @load and the step @oldest of the same thread. */
static bool is_spelled_out(ResTrail *trail, const ResSource *load, ResPosition oldest) {
    for (ResPosition at = load->position + 1; at <= oldest;
         at = res_suffix_segment_at(trail->suffix, at)->position + 1)
        if (res_trail_lwp(trail, at) == res_trail_lwp(trail, oldest) &&
            (res_trail_step_grade(trail, at) == RES_GUESSED || res_trail_summary(trail, at)))
            return false;
    return true;
}

/* Moves @position to where its frame was made, and sets @top to the slot of the return address. */
static bool find_frame_start(ResTrail *trail, ResPosition *position, uint64_t *top) {
    bool has_call = res_trail_leave_frame(trail, position);
    while (!has_call && res_trail_step_over(trail, position))
        ;
    uint64_t pc = res_trail_pc(trail, *position);
    ResBits sp = res_trail_register(trail, RES_GUESSED, *position, RES_RSP);
    *top = sp.value - (has_call ? RES_ABI_WORD : 0);
    /* A history often begins with the first instruction of main. */
    const ResFde *function = res_core_fde_at(trail->core, pc);
    return res_bits_is_exact(sp) &&
           (has_call || (*position == trail->steps && function && function->range.start == pc));
}

bool res_trail_is_unset_local(ResTrail *trail, const ResSource *load, const ResSource *source) {
    ResPosition start = load->position;
    uint64_t pc = res_trail_pc(trail, start), top;
    if (!res_source_uses_frame(trail, load) || res_trail_is_library(trail, pc) ||
        (source->kind == RES_SOURCE_OPERATION &&
         res_core_fde_at(trail->core, pc) ==
             res_core_fde_at(trail->core, res_trail_pc(trail, source->position))))
        return false;
    return find_frame_start(trail, &start, &top) && start <= source->position &&
           is_spelled_out(trail, load, start) && source->datum.where < top;
}

/* Whether @call handed out a block that holds @address, and left its contents alone. */
static bool hands_out(ResTrail *trail, const ResCall *call, uint64_t address) {
    if (call->model->role != RES_CALL_ALLOCATES || call->model->size == RES_NO_ARGUMENT ||
        res_trail_is_library(trail, res_trail_pc(trail, call->position)))
        return false;
    ResBits start = res_call_result(trail, call),
            size = res_call_argument(trail, RES_GUESSED, call, call->model->size);
    return res_bits_is_exact(start) && res_bits_is_exact(size) &&
           res_range_contains(res_range(start.value, size.value), address);
}

static bool find_allocation(ResTrail *trail, const ResSource *load, const ResSource *source,
                            ResCall *call) {
    uint64_t address = source->datum.where;
    for (ResPosition at = load->position + 1;
         at <= MIN(source->position, load->position + LONGEST_SEARCH); at++)
        if (res_trail_call_at(trail, at, call) && hands_out(trail, call, address))
            return true;
    return source->kind == RES_SOURCE_OPERATION &&
           res_trail_call_around(trail, source->position, call) && hands_out(trail, call, address);
}

bool res_trail_is_unset_block(ResTrail *trail, const ResSource *load, const ResSource *source,
                              ResCall *call) {
    const ResMapping *mapping = res_core_mapping_at(trail->core, source->datum.where);
    /* malloc reads a block that it has handed out only if its lists are damaged. */
    return mapping && !mapping->module && res_source_is(load, RES_IR_LOAD) &&
           !res_source_uses_frame(trail, load) && res_core_always_single_threaded(trail->core) &&
           !res_source_is_allocators(trail, load) && find_allocation(trail, load, source, call) &&
           call->position > load->position &&
           (res_trail_is_whole(trail) ||
            is_spelled_out(trail, load, MAX(res_call_return(trail, call), 1) - 1));
}
