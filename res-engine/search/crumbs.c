#include "search/crumbs.h"

#include "search/choices.h"

/* The moves without a site that are looked through for one that rules a move out. */
enum { MAX_LOOKS = 48 };

static void lose_place(ResRingCursor *cursor) {
    res_ring_hide(cursor, RES_HIDES_CRUMBS, RES_BITS_UNKNOWN);
}

void res_ring_hide(ResRingCursor *cursor, ResHiding hiding, ResBits below) {
    if (hiding == RES_HIDES_NOTHING)
        return;
    cursor->hiding = MAX(cursor->hiding, hiding);
    cursor->below = MAX(cursor->below, res_bits_is_exact(below) ? below.value : UINT64_MAX);
}

/* The newest entry from @from on that a call made at @sp, or else the ring's count.  If there is a
 * @site, only its entries count. */
static uint32_t find_call(const ResRing *ring, uint32_t from, const ResSite *site, uint64_t sp) {
    for (; from < ring->count; from++) {
        const ResCrumb *crumb = &ring->crumbs[from];
        if (crumb->value == (uint32_t)sp &&
            (site ? crumb->id == site->id : res_site_kind(crumb->id) == RES_SITE_CALL))
            break;
    }
    return from;
}

static bool ends_hiding(const ResRingCursor *cursor, const ResSite *site, ResBits sp) {
    return res_site_kind(site->id) == RES_SITE_CALL && site->is_unique && res_bits_is_exact(sp) &&
           sp.value >= cursor->below;
}

bool res_ring_take(const ResScene *scene, ResRingCursor *cursor, ResGrade layer,
                   const ResSite *site, ResBits sp, const ResCrumb **crumb) {
    const ResRing *ring = scene->ring;
    *crumb = NULL;
    if (cursor->hiding && ends_hiding(cursor, site, sp)) {
        /* If what is hidden ran deeper, another call from this frame cannot have come later. */
        cursor->next = find_call(ring, cursor->next,
                                 cursor->hiding == RES_HIDES_SIBLINGS ? site : NULL, sp.value);
        if (cursor->next == ring->count) {
            lose_place(cursor);
            return true;
        }
    } else if (!res_ring_is_placed(cursor, layer)) {
        /* An earlier call from here would be taken for this one. */
        if (res_site_kind(site->id) == RES_SITE_CALL &&
            (!res_bits_is_exact(sp) || sp.value >= cursor->below))
            lose_place(cursor);
        return true;
    }
    *cursor = (ResRingCursor){.next = cursor->next};
    if (cursor->next == ring->count)
        return ring->state != RES_RING_WHOLE;
    *crumb = &ring->crumbs[cursor->next++];
    return (*crumb)->id == site->id;
}

bool res_ring_is_interrupted(const ResScene *scene, const ResRingCursor *cursor, ResGrade layer,
                             uint64_t pc) {
    for (uint32_t i = 0; scene->ring && i < scene->ring->interruption_count; i++) {
        const ResInterruption *interruption = &scene->ring->interruptions[i];
        if ((!pc || interruption->pc == pc) &&
            (res_ring_is_placed(cursor, layer) ? interruption->newer == cursor->next
                                               : interruption->newer >= cursor->next))
            return true;
    }
    return false;
}

static const ResSite *site_committed_by(const ResScene *scene, const ResInstruction *instruction) {
    const ResSite *site = res_scene_site_at(scene, instruction->address);
    return site && site->commit == instruction->address ? site : NULL;
}

static bool rules_out(ResScene *scene, const ResRingCursor *cursor, const ResMove *move,
                      int *looks) {
    if (move->kind != RES_MOVE_RUN && move->summary != RES_SUMMARY_CALL)
        return false;
    for (uint64_t i = move->kind == RES_MOVE_RUN ? move->steps : 0; i-- > 0;) {
        const ResSite *site =
            site_committed_by(scene, move->to.block->instructions[move->to.index + i]);
        if (site && cursor->hiding && res_site_kind(site->id) == RES_SITE_CALL)
            return false;
        if (site)
            return cursor->next == scene->ring->count ||
                   scene->ring->crumbs[cursor->next].id != site->id;
    }
    if (--*looks < 0)
        return false;
    ResMoves earlier = {0};
    bool all = move->kind == RES_MOVE_RUN
                   ? res_choices_before(scene, move->to, RES_BITS_UNKNOWN, true, &earlier)
                   : res_choices_of_exit(scene, move, NULL, &earlier);
    for (uint32_t i = 0; all && i < earlier.count; i++)
        all = rules_out(scene, cursor, &earlier.items[i], looks);
    g_free(earlier.items);
    return all;
}

bool res_ring_rules_out(ResScene *scene, const ResRingCursor *cursor, ResGrade layer,
                        const ResMove *move) {
    const ResRing *ring = scene->ring;
    int looks = MAX_LOOKS;
    return ring && res_ring_is_placed(cursor, layer) &&
           (cursor->next < ring->count || ring->state == RES_RING_WHOLE) &&
           rules_out(scene, cursor, move, &looks);
}

void res_ring_filter(ResScene *scene, const ResRingCursor *cursor, ResGrade layer,
                     ResMoves *moves) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < moves->count; i++)
        if (moves->count == 1 || !res_ring_rules_out(scene, cursor, layer, &moves->items[i]))
            moves->items[kept++] = moves->items[i];
    moves->count = kept;
}

/* The site of the call that ends @block, or NULL.  @index is set to its last instruction. */
static const ResSite *site_of_call(const ResScene *scene, const ResBlock *block, uint32_t *index) {
    for (*index = scene->ring ? block->count : 0; *index > 0;) {
        const ResSite *site = site_committed_by(scene, block->instructions[--*index]);
        if (site)
            return res_site_kind(site->id) == RES_SITE_CALL ? site : NULL;
    }
    return NULL;
}

bool res_call_has_site(const ResScene *scene, const ResBlock *block) {
    uint32_t index;
    return site_of_call(scene, block, &index);
}

/* From instruction @index of @block up to the last. */
static bool moves_sp(const ResBlock *block, uint32_t index) {
    ResRegisterSet written = {0};
    for (uint32_t i = index; i + 1 < block->count; i++)
        res_register_set_note(&written, block->instructions[i]);
    return res_register_set_has(&written, RES_RSP);
}

bool res_call_pushes_nothing(const ResScene *scene, const ResBlock *block) {
    uint32_t index;
    return site_of_call(scene, block, &index) && !moves_sp(block, index);
}

/* The stack pointer at instruction @index of @block, if it is @sp at the last. */
static ResBits sp_at(const ResBlock *block, uint32_t index, ResBits sp) {
    int32_t later = block->heights[block->count - 1], earlier = block->heights[index];
    if (!moves_sp(block, index))
        return sp;
    return res_bits_is_exact(sp) && later != RES_HEIGHT_UNKNOWN && earlier != RES_HEIGHT_UNKNOWN
               ? res_bits_exact(sp.value + (uint64_t)(later - earlier))
               : RES_BITS_UNKNOWN;
}

/* The entry that the call which ends @block made at @sp, or else the ring's count. */
static uint32_t entry_of_call(const ResScene *scene, const ResRingCursor *cursor,
                              const ResBlock *block, ResBits sp, const ResSite **site) {
    uint32_t index;
    *site = site_of_call(scene, block, &index);
    if (!*site)
        return scene->ring->count;
    sp = sp_at(block, index, sp);
    return ends_hiding(cursor, *site, sp) ? find_call(scene->ring, cursor->next, *site, sp.value)
                                          : scene->ring->count;
}

bool res_ring_call_is_silent(const ResScene *scene, const ResRingCursor *cursor,
                             const ResBlock *block, ResBits sp) {
    const ResSite *site;
    return cursor->next < scene->ring->count &&
           entry_of_call(scene, cursor, block, sp, &site) == cursor->next;
}

/* The pointer's lower half, its upper half and the call's own entry follow each other. */
bool res_ring_target(const ResScene *scene, const ResRingCursor *cursor, const ResBlock *block,
                     ResBits sp, uint64_t *target) {
    if (!scene->ring || !res_block_last(block)->indirect)
        return false;
    const ResSite *site;
    uint32_t at = entry_of_call(scene, cursor, block, sp, &site);
    if (at + 2 >= scene->ring->count || !site->follows_target)
        return false;
    const ResCrumb *halves = &scene->ring->crumbs[at + 1];
    uint32_t found = 0;
    for (uint32_t i = block->count; i-- > 0 && found < 2;) {
        const ResSite *half = site_committed_by(scene, block->instructions[i]);
        if (half && half != site && half->id != halves[found++].id)
            return false;
    }
    *target = res_ring_pointer_before(scene->ring, at);
    return found == 2;
}

const ResRoutine *res_ring_callee(ResScene *scene, const ResRingCursor *cursor,
                                  const ResBlock *block, ResBits sp) {
    uint64_t target;
    return res_ring_target(scene, cursor, block, sp, &target)
               ? res_flow_routine(scene->flow, target)
               : NULL;
}

const ResRoutine *res_ring_live_callee(void *context, const ResInstruction *call, ResBits sp) {
    ResScene *scene = context;
    const ResRoutine *caller = res_flow_routine_around(scene->flow, call->address);
    uint32_t index;
    const ResBlock *block = caller ? res_routine_find(caller, call->address, &index) : NULL;
    return block ? res_ring_callee(scene, &(ResRingCursor){0}, block, sp) : NULL;
}
