/* Keeps a walker's place in the ring in step with the moves that it undoes. */
#include "search/choices.h"
#include "search/splice.h"
#include "search/walker_private.h"
#include "x86/abi.h"

/* How many entries apart the frame pointer is looked after. */
enum { ANCHOR_ENTRIES = 32 };

/* In a function that has returned, the frame pointer is not known until its prologue.  All the
 * stores of a long loop would stay open until then, at a cost that grows with their square. */
static void anchor_frame_pointer(ResWalker *walker, uint64_t pc) {
    ResRegister base;
    int64_t offset;
    ResTerm entry_sp = walker->at.record ? res_walker_entry_sp(walker) : 0;
    ResBits top = entry_sp ? res_solver_bits(&walker->snapshot.solver, entry_sp) : RES_BITS_UNKNOWN;
    if (!walker->at.smashed && res_bits_is_exact(top) &&
        res_core_cfa_rule(walker->scene->core, pc, &base, &offset) && base == RES_RBP)
        res_walker_observe(walker, RES_RBP,
                           res_bits_exact(top.value + RES_ABI_WORD - (uint64_t)offset));
}

/* The commit is one store, of the register that holds the head. */
void res_walker_undo_commit(ResWalker *walker, const ResSite *site, const ResInstruction *commit) {
    const ResCrumb *crumb;
    if (!res_ring_take(walker->scene, &walker->at.ring, walker->layer, site,
                       res_walker_register(walker, RES_RSP), &crumb))
        res_solver_fail(&walker->snapshot.solver, 0);
    if (!crumb || walker->snapshot.solver.failed)
        return;
    if (walker->at.ring.next % ANCHOR_ENTRIES == 0)
        anchor_frame_pointer(walker, commit->address);
    const ResIrOp *store = commit->op_count ? &commit->ops[commit->op_count - 1] : NULL;
    if (store && store->code == RES_IR_STORE && store->args[1] < RES_GENERAL_COUNT)
        res_walker_observe(walker, store->args[1], res_bits_exact(crumb->head));
    if (res_site_kind(site->id) == RES_SITE_VALUE)
        res_walker_observe(walker, RES_R11, res_bits_exact(crumb->value));
    else if (res_site_kind(site->id) == RES_SITE_CALL)
        res_walker_observe(walker, RES_RSP, (ResBits){crumb->value, UINT32_MAX});
}

/* Just above the stack pointer at the entry of the place's routine, even before the solver has
 * settled. */
static ResBits top_of_frame(ResWalker *walker) {
    ResPlace place = walker->at.place;
    ResBits sp = res_walker_register(walker, RES_RSP);
    if (place.block && place.block->heights[place.index] != RES_HEIGHT_UNKNOWN &&
        res_bits_is_exact(sp))
        return res_bits_exact(sp.value + (uint64_t)place.block->heights[place.index] + 1);
    ResTerm entry_sp = res_walker_entry_sp(walker);
    sp = entry_sp ? res_solver_bits(&walker->snapshot.solver, entry_sp) : RES_BITS_UNKNOWN;
    return res_bits_is_exact(sp) ? res_bits_exact(sp.value + 1) : RES_BITS_UNKNOWN;
}

void res_walker_hide_stretch(ResWalker *walker, const ResEffects *effects) {
    if (walker->scene->ring)
        res_ring_hide(&walker->at.ring,
                      res_effects_hiding(walker->scene, effects, walker->at.place),
                      top_of_frame(walker));
}

void res_walker_hide_call(ResWalker *walker, const ResMove *move) {
    ResScene *scene = walker->scene;
    if (!scene->ring)
        return;
    ResBits sp = res_walker_register(walker, RES_RSP);
    const ResRoutine *called = move->summary == RES_SUMMARY_UNWIND
                                   ? res_frames_callee(scene->frames, move->to)->called
                                   : NULL;
    /* If setjmp's own entry is the newest, it has returned for the first time. */
    if (move->summary == RES_SUMMARY_BINDING ||
        (called && called->returns_twice &&
         res_ring_call_is_silent(scene, &walker->at.ring, move->to.block, sp)))
        res_ring_hide(&walker->at.ring, RES_HIDES_CALLBACKS, sp);
    else if (called && called->returns_twice)
        res_ring_hide(&walker->at.ring, RES_HIDES_SIBLINGS, sp);
    else
        res_ring_hide(&walker->at.ring, res_call_hiding(scene, move->to.block), sp);
}

/* The ring has already had its say in which moves a region is made of. */
void res_walker_skip_crumbs(ResWalker *walker, const ResMove *move, ResPlace later) {
    ResScene *scene = walker->scene;
    if (!scene->ring)
        return;
    ResBits sp = res_walker_register(walker, RES_RSP);
    if (move->summary == RES_SUMMARY_STRETCH) {
        g_auto(ResEffects) effects;
        bool leaves = move->to.activation->depth < later.activation->depth;
        res_effects_init(&effects, scene, later, leaves ? NULL : move->to.block);
        res_ring_hide(&walker->at.ring, res_effects_hiding(scene, &effects, later),
                      leaves ? sp : top_of_frame(walker));
    } else if (move->kind == RES_MOVE_SUMMARY) {
        res_walker_hide_call(walker, move);
    } else if (move->kind == RES_MOVE_SIGNAL ||
               (move->kind == RES_MOVE_SPLICE && move->splice->leaves_crumbs)) {
        res_ring_hide(&walker->at.ring, RES_HIDES_CRUMBS, RES_BITS_UNKNOWN);
    }
    for (uint64_t i = move->kind == RES_MOVE_RUN ? move->steps : 0; i-- > 0;) {
        const ResBlock *block = move->to.block;
        uint64_t index = move->to.index + i, pc = block->instructions[index]->address;
        const ResSite *site = res_scene_site_at(scene, pc);
        const ResCrumb *crumb;
        bool level = block->heights[index] == block->heights[move->to.index];
        if (site && site->commit == pc &&
            !res_ring_take(scene, &walker->at.ring, walker->layer, site,
                           level ? sp : RES_BITS_UNKNOWN, &crumb))
            res_ring_hide(&walker->at.ring, RES_HIDES_CRUMBS, RES_BITS_UNKNOWN);
    }
}

bool res_walker_exits(const ResWalker *walker, const ResMove *call, ResMoves *moves) {
    ResScene *scene = walker->scene;
    const ResRoutine *callee = res_ring_callee(scene, &walker->at.ring, call->to.block,
                                               res_walker_register(walker, RES_RSP));
    return callee
               ? res_choices_of_callee(res_frames_call_of(scene->frames, call->to, callee), moves)
               : res_choices_of_exit(scene, call, NULL, moves);
}

void res_walker_join(ResWalker *walker, const ResWalker *other) {
    res_walker_detach(walker);
    walker->at.place = other->at.place;
    walker->at.steps = other->at.steps;
    walker->at.ring = other->at.ring;
    res_snapshot_set_register(&walker->snapshot, RES_RSP, 0);
    res_walker_observe(walker, RES_RSP, res_walker_register(other, RES_RSP));
}
