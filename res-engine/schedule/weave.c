#include "schedule/weave.h"

#include "search/assemble.h"
#include "search/facts.h"
#include "suffix/track.h"

/* A piece begins at each blur.  One that lies inside a splice moves to its start. */
static void cut_pieces(const ResStrands *strands, const ResTurns *turns, const ResBlurs *blurs,
                       ResPieces *pieces) {
    const ResBlur *blur = blurs->items, *end = blur + blurs->count;
    for (const ResTurn *turn = turns->list.items; turn < turns->list.items + turns->list.count;
         turn++) {
        ResPieces whole = {0};
        res_strand_add_pieces(strands->strands[turn->thread], turn->from, turn->to, &whole);
        for (const ResPiece *piece = whole.items; piece < whole.items + whole.count; piece++) {
            uint64_t done = 0;
            do {
                ResPiece part = *piece;
                part.after += turn->after + done;
                part.blurs = blur;
                for (; blur < end && blur->position <= part.after; blur++)
                    part.blur_count++;
                if (piece->move.kind == RES_MOVE_RUN)
                    part.move =
                        res_move_part(&piece->move, done,
                                      MIN(piece->move.steps - done,
                                          blur < end ? blur->position - part.after : UINT64_MAX));
                RES_PUSH(*pieces) = part;
                done += part.move.steps;
            } while (done < piece->move.steps);
        }
        g_free(whole.items);
    }
}

/* The order rests on the addresses that were guessed, and so must the values. */
static void hint_at_addresses(const ResStrands *strands, const ResTurns *turns, ResPieces *pieces,
                              ResAddressHints *hints) {
    for (uint32_t thread = 0; thread < strands->count; thread++) {
        const ResStrand *strand = strands->strands[thread];
        for (uint32_t i = 0; i < strand->guesses.count; i++) {
            const ResAddressGuess *guess = &strand->guesses.items[i];
            RES_PUSH(*hints) =
                res_address_hint(guess, res_turns_position(turns, thread, guess->touch.step));
        }
    }
    for (uint32_t i = 0; i < pieces->count; i++)
        pieces->items[i].hints = hints;
}

/* Returns the steps that it got past. */
static uint64_t add_layer(ResSuffix *woven, const ResStrand *failing, const ResPieces *pieces,
                          ResGrade layer) {
    g_auto(ResWalker) walker;
    res_walker_init(&walker, pieces->count ? pieces->items[0].scene : failing->scene,
                    failing->habits, layer);
    walker.snapshot.setup.shared = &failing->scene->external;
    if (res_pieces_walk(pieces, &walker) == pieces->count)
        res_facts_add(woven, &walker);
    return walker.at.steps;
}

static void add_within(ResSuffix *woven, ResFact fact, const ResRanges *own) {
    ResRange range = res_range(fact.where, fact.size);
    g_auto(ResRanges) parts = {0};
    if (fact.kind == RES_FACT_FORGET_MEMORY || fact.kind == RES_FACT_CORE_MEMORY)
        res_ranges_add_within(&parts, own, range);
    else if ((fact.kind != RES_FACT_MEMORY && fact.kind != RES_FACT_SET_MEMORY) ||
             res_ranges_cover(own, range))
        res_suffix_add_fact(woven, RES_PROVEN, &fact);
    else if (fact.kind == RES_FACT_SET_MEMORY)
        add_within(woven,
                   (ResFact){fact.position, RES_FACT_FORGET_MEMORY, fact.where, fact.size,
                             RES_BITS_UNKNOWN},
                   own);
    for (size_t i = 0; i < parts.count; i++) {
        fact.where = parts.items[i].start;
        fact.size = parts.items[i].end - parts.items[i].start;
        res_suffix_add_fact(woven, RES_PROVEN, &fact);
    }
}

/* Proofs know no memory but a thread's own stack, and so hold in any order.  Adds the facts for the
 * start of the thread's history if @starts, and else the rest. */
static void add_proofs(ResSuffix *woven, const ResStrand *strand, uint32_t thread,
                       const ResTurns *turns, bool starts) {
    g_auto(ResRanges) own = {0};
    res_ranges_add(&own, strand->scene->stack);
    for (size_t i = 0; i < strand->scene->shared.count; i++)
        res_ranges_remove(&own, strand->scene->shared.items[i]);
    size_t count;
    uint64_t steps = turns->taken[thread];
    const ResFact *facts = res_suffix_facts(strand->suffix, RES_PROVEN, &count);
    for (size_t i = 0; i < count && steps; i++) {
        ResFact fact = facts[i];
        /* What is told of older steps than these says nothing without them. */
        bool is_start = fact.position >= steps;
        if (is_start != starts || (is_start && steps < res_strand_steps(strand)))
            continue;
        fact.position = is_start ? res_turns_position(turns, thread, steps)
                                 : res_turns_position(turns, thread, fact.position + 1) - 1;
        add_within(woven, fact, &own);
    }
}

static void add_proven_layer(ResSuffix *woven, const ResStrands *strands, const ResTurns *turns) {
    g_auto(ResRanges) shared = {0};
    res_ranges_add_all(&shared, &strands->strands[0]->scene->shared);
    for (uint32_t thread = 0; thread < strands->count; thread++) {
        const ResScene *scene = strands->strands[thread]->scene;
        res_ranges_remove(&shared, scene->stack);
        res_ranges_add_within(&shared, &scene->shared, scene->stack);
        add_proofs(woven, strands->strands[thread], thread, turns, false);
    }
    for (uint32_t i = 1; i < turns->list.count; i++)
        res_suffix_add_fact(
            woven, RES_PROVEN,
            &(ResFact){.position = turns->list.items[i].after, .kind = RES_FACT_SWITCH});
    for (uint32_t thread = 0; thread < strands->count; thread++)
        add_proofs(woven, strands->strands[thread], thread, turns, true);
    res_suffix_set_shared(woven, &shared);
    res_suffix_set_volatile(woven, &strands->strands[0]->scene->external);
}

static gint newest_first(gconstpointer a, gconstpointer b) {
    ResPosition left = ((const ResAlternative *)a)->newest,
                right = ((const ResAlternative *)b)->newest;
    return (left > right) - (left < right);
}

static void add_alternatives(ResSuffix *woven, const ResStrands *strands, const ResTurns *turns) {
    for (uint32_t thread = 0; thread < strands->count; thread++) {
        size_t count;
        const ResAlternative *all =
            res_suffix_alternatives(strands->strands[thread]->suffix, &count);
        for (size_t i = 0; i < count; i++) {
            ResAlternative alternative = all[i];
            if (MAX(alternative.newest, alternative.oldest) > turns->taken[thread])
                continue;
            alternative.newest = res_turns_position(turns, thread, alternative.newest);
            alternative.oldest = res_turns_position(turns, thread, alternative.oldest);
            res_suffix_add_alternative(woven, &alternative);
        }
    }
    g_array_sort(woven->alternatives, newest_first);
}

ResSuffix *res_weave(const ResStrands *strands, const ResTurns *turns, const ResBlurs *blurs,
                     uint64_t *sound) {
    const ResStrand *failing = strands->strands[0];
    g_autoptr(ResSuffix) woven = res_suffix_new(failing->scene->code);
    for (const ResTurn *turn = turns->list.items; turn < turns->list.items + turns->list.count;
         turn++)
        res_suffix_prepend_part(woven, strands->strands[turn->thread]->suffix, turn->from, turn->to,
                                RES_GRADE_COUNT);
    ResPieces pieces = {0};
    cut_pieces(strands, turns, blurs, &pieces);
    ResAddressHints hints = {0};
    hint_at_addresses(strands, turns, &pieces, &hints);
    res_assemble_bindings(woven, &pieces);
    add_proven_layer(woven, strands, turns);
    add_alternatives(woven, strands, turns);
    *sound = add_layer(woven, failing, &pieces, RES_LIKELY);
    if (*sound == turns->steps)
        *sound = add_layer(woven, failing, &pieces, RES_GUESSED);
    ResConflict conflict;
    if (*sound == turns->steps && turns->steps && !res_assemble_check(woven, &conflict))
        *sound = MIN(MAX(conflict.position, turns->steps / 2), turns->steps - 1);
    else if (!turns->steps)
        res_suffix_check(woven, &conflict);
    for (uint32_t i = pieces.count;
         i-- > 0 && *sound < pieces.items[i].after + pieces.items[i].move.steps;)
        *sound = MIN(*sound, pieces.items[i].after);
    g_free(pieces.items);
    g_free(hints.items);
    return *sound == turns->steps ? g_steal_pointer(&woven) : NULL;
}

static ResPosition own_position(const ResSuffix *suffix, int lwp, ResPosition position) {
    ResPosition own = 0;
    for (size_t i = 0; i < res_suffix_segment_count(suffix); i++) {
        const ResSegment *segment = res_suffix_segment(suffix, i);
        if (segment->lwp == lwp && res_segment_end(segment) < position)
            own += MIN(position, segment->position) - res_segment_end(segment);
    }
    return own;
}

ResSuffix *res_unweave(const ResSuffix *suffix, int lwp) {
    ResSuffix *strand = res_suffix_new(suffix->code);
    for (size_t i = 0; i < res_suffix_segment_count(suffix); i++)
        if (res_suffix_segment(suffix, i)->lwp == lwp)
            res_suffix_prepend(strand, res_suffix_segment(suffix, i),
                               res_suffix_segment_path(suffix, i));
    size_t count;
    const ResAlternative *all = res_suffix_alternatives(suffix, &count);
    for (size_t i = 0; i < count; i++) {
        ResAlternative alternative = all[i];
        if (!alternative.newest || res_suffix_segment_at(suffix, alternative.newest)->lwp != lwp)
            continue;
        alternative.newest = own_position(suffix, lwp, alternative.newest);
        alternative.oldest = own_position(suffix, lwp, alternative.oldest);
        res_suffix_add_alternative(strand, &alternative);
    }
    return strand;
}
