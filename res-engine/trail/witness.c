#include "trail/witness.h"

/* The blocks that are looked through for sites. */
enum { MOST_BLOCKS = 32 };

typedef struct {
    const ResCore *core;
    ResCrumbs *crumbs;
    unsigned blocks_left;
} Hearing;

/* A thread may have stopped between a site and the instruction in question. */
static bool has_thread_in(const ResCore *core, const ResBlock *block) {
    for (size_t i = 0; i < res_core_thread_count(core); i++) {
        uint64_t pc = res_core_thread(core, i)->registers.pc;
        if (pc >= res_block_start(block) && pc <= res_block_last(block)->address)
            return true;
    }
    return false;
}

static const ResSite *find_site(const ResCrumbs *crumbs, const ResBlock *block) {
    for (uint32_t i = 0; i < block->count; i++) {
        const ResSite *site = res_crumbs_site_at(crumbs, block->instructions[i]->address);
        if (site && site->is_unique)
            return site;
    }
    return NULL;
}

static bool find_entry(const Hearing *hearing, const ResSite *site, uint32_t *age) {
    const ResCore *core = hearing->core;
    for (size_t i = 0; i < res_core_thread_count(core); i++) {
        const ResRing *ring = res_crumbs_ring(hearing->crumbs, res_core_thread(core, i));
        for (*age = 0; ring && *age < ring->count; ++*age)
            if (ring->crumbs[*age].id == site->id)
                return true;
    }
    return false;
}

static bool always_goes_on(const ResBlock *block) {
    const ResInstruction *last = res_block_last(block);
    return last->control == RES_CONTROL_NEXT ||
           (last->control == RES_CONTROL_JUMP && !last->indirect);
}

/* A block without a site is judged by the ways into it. */
static ResWitness judge(Hearing *hearing, const ResBlock *block, uint32_t *age) {
    if (has_thread_in(hearing->core, block) || !hearing->blocks_left)
        return RES_WITNESS_SILENT;
    hearing->blocks_left--;
    const ResSite *site = find_site(hearing->crumbs, block);
    if (site)
        return find_entry(hearing, site, age) ? RES_WITNESS_RAN : RES_WITNESS_UNSEEN;
    bool is_silent = block == block->routine->entry || block->side_entry;
    *age = UINT32_MAX;
    for (uint32_t i = 0; i < block->predecessor_count; i++) {
        const ResBlock *from = block->predecessors[i].from;
        uint32_t its_age;
        ResWitness witness = judge(hearing, from, &its_age);
        if (witness == RES_WITNESS_RAN && always_goes_on(from))
            *age = MIN(*age, its_age);
        is_silent |= witness != RES_WITNESS_UNSEEN;
    }
    return *age != UINT32_MAX ? RES_WITNESS_RAN
           : is_silent        ? RES_WITNESS_SILENT
                              : RES_WITNESS_UNSEEN;
}

ResWitness res_trail_witness(ResTrail *trail, ResCrumbs *crumbs, uint64_t pc, uint32_t *age) {
    const ResRing *first = res_crumbs_ring(crumbs, res_core_thread(trail->core, 0));
    const ResRoutine *routine = first ? res_flow_routine_around(trail->flow, pc) : NULL;
    uint32_t index;
    const ResBlock *block = routine && !routine->open_jump_count && !routine->partial
                                ? res_routine_find(routine, pc, &index)
                                : NULL;
    if (!block)
        return RES_WITNESS_SILENT;
    ResWitness witness = judge(&(Hearing){trail->core, crumbs, MOST_BLOCKS}, block, age);
    /* A thread that ends takes its ring along, and a handler that returns takes its entries back.
     */
    bool holds_all = first->state == RES_RING_WHOLE && !first->interruption_count &&
                     res_core_always_single_threaded(trail->core);
    return witness == RES_WITNESS_UNSEEN && holds_all ? RES_WITNESS_NEVER_RAN : witness;
}
