#include "search/follower.h"

#include "corefile/symbols.h"
#include "search/choices.h"
#include "search/refuter.h"

/* The steps for which a call that could be summarised is followed instead. */
enum { CALL_STEPS = 400 };

/* A call that has had to be summarised this often in a row is not entered again. */
enum { MAX_FAILURES = 3 };

/* This near the core, what a short stretch did is worth more than a longer proof. */
enum { NEAR_ENTRIES = 32 };
/* The blocks of a short stretch, with the two at its ends. */
enum { SHORT_BLOCKS = 5 };

/* The innermost frames, whose libraries are suspected of the failure. */
enum { NEAR_FRAMES = 16 };

struct ResFollower {
    ResWalker walker;
    ResRefuter refuter;
    bool is_started;
    uint64_t path;        /* of the history that the walker is on */
    GHashTable *winners;  /* by pc, the instruction that last came before it */
    GHashTable *failures; /* by call, or by the routine that a pointer led to */
    ResMoves taken;       /* by the walker, but not yet by the beam */
};

ResFollower *res_follower_new(void) {
    ResFollower *follower = g_new0(ResFollower, 1);
    follower->winners = g_hash_table_new(NULL, NULL);
    follower->failures = g_hash_table_new(NULL, NULL);
    return follower;
}

static void stop(ResFollower *follower) {
    if (follower->is_started) {
        res_refuter_deinit(&follower->refuter);
        res_walker_deinit(&follower->walker);
    }
    follower->is_started = false;
}

void res_follower_free(ResFollower *follower) {
    stop(follower);
    g_hash_table_destroy(follower->winners);
    g_hash_table_destroy(follower->failures);
    g_free(follower->taken.items);
    g_free(follower);
}

/* Behind steps that something else has found, the walker knows little but where it is. */
static bool start(ResFollower *follower, const ResTree *tree, uint32_t given) {
    stop(follower);
    res_walker_init(&follower->walker, tree->walker.scene, NULL, RES_PROVEN);
    res_refuter_init(&follower->refuter, &follower->walker);
    res_refuter_spare_solver(&follower->refuter);
    follower->is_started = true;
    follower->walker.at.smashed = tree->walker.at.smashed;
    if (res_tree_tip(tree)->depth > given) {
        ResSuspect suspect;
        res_walker_join(&follower->walker, &tree->walker);
        return res_snapshot_settle(&follower->walker.snapshot, &suspect) == RES_FEASIBLE;
    }
    for (uint32_t depth = 1; depth < tree->trail.count; depth++)
        if (!res_refuter_take(&follower->refuter, &res_tree_at(tree, depth)->move))
            return false;
    return true;
}

static gpointer key_of(const ResMove *move) {
    return GSIZE_TO_POINTER(move->to.pc);
}

/* Finds the one of @moves, which it frees, that cannot be ruled out.  It is costly to fail to
 * refute a move, so the one that won last time is left to the end. */
static bool find_sole(ResFollower *follower, bool complete, ResMoves *moves, ResMove *sole) {
    const ResWalker *walker = &follower->walker;
    gpointer here = GSIZE_TO_POINTER(walker->at.place.pc);
    if (complete)
        res_ring_filter(walker->scene, &walker->at.ring, RES_PROVEN, moves);
    uint32_t favourite = 0, survivors = 0;
    for (uint32_t i = 0; i < moves->count && moves->count > 1; i++)
        if (key_of(&moves->items[i]) == g_hash_table_lookup(follower->winners, here))
            favourite = i;
    for (uint32_t i = 1; complete && i <= moves->count && survivors < 2; i++) {
        const ResMove *move = &moves->items[(favourite + i) % moves->count];
        if ((i == moves->count && !survivors) || !res_refuter_refutes(&follower->refuter, move)) {
            *sole = *move;
            survivors++;
        }
    }
    if (survivors == 1 && moves->count > 1)
        g_hash_table_insert(follower->winners, here, key_of(sole));
    g_free(moves->items);
    return survivors == 1;
}

static bool take(ResFollower *follower, const ResMove *move) {
    RES_PUSH(follower->taken) = *move;
    return res_refuter_take(&follower->refuter, move);
}

static bool find_move(ResFollower *follower, ResMove *move) {
    ResMoves moves = {0};
    return find_sole(follower, res_refuter_choices(&follower->refuter, &moves), &moves, move);
}

static bool enter(ResFollower *follower, const ResMove *call) {
    ResMoves exits = {0};
    ResMove exit;
    return find_sole(follower, res_walker_exits(&follower->walker, call, &exits), &exits, &exit) &&
           take(follower, &exit);
}

/* Goes through the whole of @call, or else leaves the walker as it was. */
static bool cross(ResFollower *follower, const ResMove *call) {
    ResWalker *walker = &follower->walker;
    ResWalkerMark mark = res_walker_mark(walker);
    uint32_t taken = follower->taken.count;
    bool going = enter(follower, call);
    for (ResMove move; going && walker->at.place.activation->depth > call->to.activation->depth;)
        going = walker->at.steps < mark.at.steps + CALL_STEPS && find_move(follower, &move) &&
                (move.summary == RES_SUMMARY_CALL ? enter(follower, &move) : take(follower, &move));
    if (!going) {
        res_walker_undo(walker, &mark);
        follower->taken.count = taken;
    }
    return going;
}

/* Whether a frame of the thread is still in @module. */
static bool is_live_in(ResScene *scene, const ResModule *module) {
    const ResFrame *frame;
    for (int32_t i = 0; i < NEAR_FRAMES && (frame = res_frames_live(scene->frames, i)); i++)
        if (res_range_contains(module->range, frame->pc))
            return true;
    return false;
}

/* Code without source lines is another's, such as the compiler's long division, a library, or one
 * of res cc's stand-ins.  But a library that the thread failed in may well hold the cause. */
static bool is_foreign(ResScene *scene, const ResRoutine *routine) {
    uint64_t pc = routine && routine->exit_count ? res_block_start(routine->exits[0]) : 0;
    const ResModule *module = res_core_module_at(scene->core, pc);
    ResLine line;
    return module && (module->is_runtime || (!res_core_line_at(scene->core, pc, &line) &&
                                             (module->is_program || !is_live_in(scene, module))));
}

/* Other code may hold the cause, so it is left to the beam unless a plan has chosen to skip it. */
static bool may_summarise(const ResWalker *walker, const ResMove *call, const ResRoutine *callee) {
    ResScene *scene = walker->scene;
    if (res_ring_call_is_silent(scene, &walker->at.ring, call->to.block,
                                res_walker_register(walker, RES_RSP)))
        return res_crumbs_follow_plan(scene->cast->crumbs) || is_foreign(scene, callee);
    return res_call_hiding(scene, call->to.block) != RES_HIDES_CRUMBS && is_foreign(scene, callee);
}

static bool take_call(ResFollower *follower, const ResMove *call) {
    const ResWalker *walker = &follower->walker;
    const ResRoutine *target = res_ring_callee(walker->scene, &walker->at.ring, call->to.block,
                                               res_walker_register(walker, RES_RSP));
    if (!may_summarise(walker, call,
                       target ? target
                              : res_frames_callee(walker->scene->frames, call->to)->called))
        return enter(follower, call);
    gpointer key = target ? (gpointer)target : key_of(call);
    guint failures = GPOINTER_TO_UINT(g_hash_table_lookup(follower->failures, key));
    bool crossed = failures < MAX_FAILURES && cross(follower, call);
    g_hash_table_insert(follower->failures, key, GUINT_TO_POINTER(crossed ? 0 : failures + 1));
    return crossed || take(follower, call);
}

/* A plan also leaves out loops that would cost too much.  And the code generator makes a few
 * branches of its own, such as for a choice between two floats, which have no sites. */
static bool leap_over_unrecorded(ResFollower *follower) {
    ResScene *scene = follower->walker.scene;
    ResPlace place = follower->walker.at.place;
    ResMove foothold;
    ResStop why;
    if (!res_choice_of_foothold(scene, place, &foothold, &why) ||
        foothold.to.activation != place.activation)
        return false;
    g_auto(ResEffects) effects;
    res_effects_init(&effects, scene, place, foothold.to.block);
    /* An arm that is laid out of line looks like a loop. */
    bool is_short = !effects.loops || effects.blocks.count <= SHORT_BLOCKS;
    bool is_wanted =
        (effects.loops && res_crumbs_follow_plan(scene->cast->crumbs)) ||
        (is_short && !effects.writes.count && follower->walker.at.ring.next > NEAR_ENTRIES);
    return is_wanted && !effects.writes_elsewhere && !effects.passes_site &&
           take(follower, &foothold);
}

static bool take_next(ResFollower *follower) {
    ResMove move;
    if (!find_move(follower, &move))
        return leap_over_unrecorded(follower);
    return move.summary == RES_SUMMARY_CALL ? take_call(follower, &move) : take(follower, &move);
}

bool res_follower_has_guide(const ResWalker *walker) {
    const ResRing *ring = walker->scene->ring;
    return !res_ring_is_lost(&walker->at.ring) &&
           (walker->at.ring.next < ring->count || (ring->count && ring->state == RES_RING_WHOLE));
}

bool res_follower_advance(ResFollower *follower, ResBeam *beam, uint32_t given, uint64_t steps,
                          ResBudget *budget) {
    uint32_t depth = beam->best->depth;
    bool going = res_follower_has_guide(&beam->tree.walker) &&
                 ((follower->is_started && follower->path == beam->best->path) ||
                  start(follower, &beam->tree, given));
    while (going && beam->best->steps < steps && res_budget_remains(budget)) {
        int64_t began = g_get_monotonic_time();
        follower->taken.count = 0;
        going = res_follower_has_guide(&follower->walker) && take_next(follower);
        for (uint32_t i = 0; going && i < follower->taken.count; i++)
            going = res_beam_insist(beam, &follower->taken.items[i]);
        beam->following += g_get_monotonic_time() - began;
    }
    follower->path = beam->best->path;
    if (!going)
        stop(follower);
    return beam->best->depth > depth;
}
