#include "schedule/strand.h"

#include "schedule/creation.h"
#include "search/locking.h"
#include "search/search_private.h"
#include "suffix/track.h"
#include "trail/subject.h"

/* A larger access is what a summary might have written. */
enum { LARGEST_TOUCH = 64 };

/* Only a wrong guess at the path gives an access here. */
enum { NULL_PAGE_BYTES = 4096 };

/* The failing value is followed through a history of up to this many steps. */
enum { MOST_FOLLOWED_STEPS = 100000 };

ResStrand *res_strand_new(const ResCast *cast, const ResThread *thread) {
    ResStrand *strand = g_new0(ResStrand, 1);
    strand->search = res_search_new(cast, thread);
    strand->scene = &strand->search->scene;
    strand->habits = strand->search->habits;
    strand->open.calls = true;
    res_register_set_note_call(&strand->open.registers);
    for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
        res_register_set_add(&strand->open.registers, slot);
    return strand;
}

void res_strand_free(ResStrand *strand) {
    res_suffix_free(strand->suffix);
    res_search_free(strand->search);
    res_ranges_deinit(&strand->open.memory);
    g_free(strand->pieces.items);
    g_free(strand->touches.items);
    g_free(strand->guesses.items);
    g_free(strand->calls.items);
    g_free(strand);
}

static void cut_pieces(ResStrand *strand) {
    const ResSearch *search = strand->search;
    ResSpans proven = {0};
    for (size_t i = 0; i < res_suffix_segment_count(strand->suffix); i++) {
        const ResSegment *segment = res_suffix_segment(strand->suffix, i);
        if (segment->grade == RES_PROVEN)
            RES_PUSH(proven) = (ResMoment){res_segment_end(segment) + 1, segment->position};
    }
    const ResHistory history = {&search->beam.tree, res_strand_steps(strand), search->given,
                                search->grader.depth};
    strand->pieces.count = 0;
    res_pieces_cut(&strand->pieces, &history, &proven);
    g_free(proven.items);
    bool is_open = false;
    for (ResPiece *piece = strand->pieces.items;
         piece < strand->pieces.items + strand->pieces.count; piece++) {
        piece->scene = strand->scene;
        is_open |= piece->grade == RES_GUESSED && !piece->region;
        if (is_open)
            piece->region = &strand->open;
    }
}

typedef struct {
    uint64_t size;
    ResDomain domain;
} Expected;

/* Whether @access fits what the thread next finds there.  @later holds that, by address. */
static bool is_undisturbed(const ResSnapshot *snapshot, const ResAccess *access,
                           GHashTable *later) {
    gpointer key = GSIZE_TO_POINTER(access->range.start);
    Expected *expected = g_hash_table_lookup(later, key);
    if (!expected) {
        uint64_t value = 0;
        g_hash_table_insert(later, key, expected = g_new0(Expected, 1));
        if (access->value && res_core_read(snapshot->setup.core, access->range.start, access->size,
                                           &value) == access->size)
            *expected = (Expected){access->size, res_domain_of(res_bits_exact(value))};
    }
    const ResDomain *own = res_solver_domain(&snapshot->solver, access->value);
    bool fits =
        !access->value || expected->size != access->size || res_domain_meet(&expected->domain, own);
    *expected = (Expected){access->kind == RES_ACCESS_LOAD ? access->size : 0, *own};
    return fits;
}

static void note_accesses(ResStrand *strand, const ResSnapshot *snapshot, ResUsage *usage) {
    const ResScene *scene = strand->scene;
    g_autoptr(GHashTable) later = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    ResPosition open_from = UINT64_MAX;
    for (uint32_t i = strand->pieces.count;
         i-- > 0 && strand->pieces.items[i].region == &strand->open;)
        open_from = strand->pieces.items[i].after + 1;
    const ResPiece *piece = strand->pieces.items;
    ResPosition creation = res_creation_newest(strand);
    strand->touches.count = 0;
    strand->open.memory.count = 0;
    for (uint32_t i = 1; i < snapshot->accesses.count; i++) {
        const ResAccess *access = &snapshot->accesses.items[i];
        bool writes = access->kind != RES_ACCESS_LOAD;
        if (!access->resolved || access->range.start < NULL_PAGE_BYTES)
            continue;
        if (writes && access->moment.newest >= open_from)
            res_ranges_add(&strand->open.memory, access->range);
        if (access->range.end - access->range.start > LARGEST_TOUCH ||
            !res_ranges_overlap(&scene->shared, access->range) ||
            res_ranges_overlap(&scene->external, access->range))
            continue;
        const ResInstruction *by = access->origin ? res_code_at(scene->code, access->origin) : NULL;
        while (piece + 1 < strand->pieces.items + strand->pieces.count &&
               piece[1].after < access->moment.newest)
            piece++;
        bool is_awaited = by && piece->move.kind == RES_MOVE_RUN &&
                          res_block_spins(piece->move.to.block) &&
                          !res_range_contains(scene->stack, access->range.start);
        if (access->moment.newest < creation)
            res_usage_note(usage, access->range, writes, is_awaited || (by && by->atomic));
        /* What differs in a frame that has returned is the sign of a wrong guess at the path. */
        if (res_ranges_overlap(&scene->contested, access->range) &&
            !is_undisturbed(snapshot, access, later) && access->moment.newest < creation &&
            !res_range_contains(snapshot->setup.dead_stack, access->range.start))
            res_ranges_add(&usage->exposed, access->range);
        if (access->moment.newest == access->moment.oldest)
            RES_PUSH(strand->touches) = (ResTouch){access->moment.newest, access->range, writes};
    }
}

static uint64_t count_same_steps(const ResSuffix *old, const ResSuffix *new) {
    uint64_t same = old ? MIN(res_suffix_steps(old), res_suffix_steps(new)) : 0;
    if (!same)
        return 0;
    ResTrack before = res_track_at(old, same), after = res_track_at(new, same);
    for (; before.position; res_track_step(&before, old), res_track_step(&after, new))
        if (before.pc != after.pc)
            same = before.position - 1;
    return same;
}

/* Where the failing value comes out of memory that the thread is not seen to write, another may
 * have. */
static void expose_origin(ResStrand *strand, ResUsage *usage) {
    g_auto(ResTrail) trail;
    res_trail_init(&trail, strand->suffix);
    ResFailure failure = res_failure_read(trail.code);
    g_auto(ResSubject) subject;
    res_subject_init(&subject, &trail, &failure);
    strand->lacks_free = (subject.lineage.is_stale || strstr(failure.message, "double free")) &&
                         !subject.lineage.freed.in_history;
    for (unsigned i = 0; i < subject.lineage.hops->len; i++) {
        const ResHop *hop = res_lineage_hop(&subject.lineage, i);
        ResRange range = res_range(hop->source.datum.where, hop->source.datum.size);
        if (hop->kind == RES_HOP_END && res_datum_is_memory(&hop->source.datum) &&
            res_ranges_overlap(&strand->scene->shared, range)) {
            res_ranges_add(&usage->exposed, range);
            strand->origin = range;
        }
    }
}

static void keep_guesses(ResStrand *strand, uint64_t steps) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < strand->guesses.count; i++)
        if (strand->guesses.items[i].touch.step <= steps)
            strand->guesses.items[kept++] = strand->guesses.items[i];
    strand->guesses.count = kept;
}

uint64_t res_strand_update(ResStrand *strand, ResSuffix *suffix, ResUsage *usage) {
    uint64_t same = count_same_steps(strand->suffix, suffix);
    res_suffix_free(strand->suffix);
    strand->suffix = suffix;
    cut_pieces(strand);
    keep_guesses(strand, same);
    strand->calls.count = 0;
    res_sync_calls_find(suffix, &strand->calls);
    g_auto(ResWalker) walker;
    res_walker_init(&walker, strand->scene, strand->habits, RES_GUESSED);
    res_pieces_walk(&strand->pieces, &walker);
    note_accesses(strand, &walker.snapshot, usage);
    if (strand->scene->thread == res_core_thread(strand->scene->core, 0) &&
        res_strand_steps(strand) <= MOST_FOLLOWED_STEPS)
        expose_origin(strand, usage);
    return same;
}

const ResAddressGuess *res_strand_guess_at(const ResStrand *strand, ResPosition step,
                                           const ResAccess *access) {
    for (uint32_t i = 0; i < strand->guesses.count; i++) {
        const ResAddressGuess *guess = &strand->guesses.items[i];
        if (guess->touch.step == step && guess->offset == access->offset &&
            guess->touch.writes == (access->kind != RES_ACCESS_LOAD))
            return guess;
    }
    return NULL;
}

void res_strand_add_pieces(const ResStrand *strand, ResPosition from, ResPosition to,
                           ResPieces *pieces) {
    const ResPiece *own = strand->pieces.items;
    uint32_t low = 0, high = strand->pieces.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (own[middle].after + MAX(own[middle].move.steps, 1) > from)
            high = middle;
        else
            low = middle + 1;
    }
    for (; low < strand->pieces.count && own[low].after < to; low++) {
        ResPiece piece = own[low];
        ResPosition start = MAX(from, piece.after), end = MIN(to, piece.after + piece.move.steps);
        if (piece.move.kind == RES_MOVE_RUN)
            piece.move = res_move_part(&piece.move, start - piece.after, end - start);
        piece.after = pieces->count ? RES_LAST(*pieces).after + RES_LAST(*pieces).move.steps : 0;
        RES_PUSH(*pieces) = piece;
    }
}
