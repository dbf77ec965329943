/* Finds the accesses that a layer may not tie to others.  The guessed layer follows the order as
 * far as there is one; the likely layer, only where it is forced. */
#include "schedule/interleave.h"

typedef enum { UNORDERED, CHOSEN, FORCED } Standing;

static int newest_first(const void *a, const void *b) {
    ResPosition left = ((const ResBlur *)a)->position, right = ((const ResBlur *)b)->position;
    return (left > right) - (left < right);
}

static void set_standing(GHashTable *standings, ResPosition position, Standing standing) {
    g_hash_table_insert(standings, GSIZE_TO_POINTER(position), GINT_TO_POINTER(standing));
}

static GHashTable *find_standings(const ResSchedule *schedule, const ResBoard *board,
                                  const ResTurns *turns) {
    GHashTable *standings = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < board->order.count; i++) {
        const ResAction *action = &board->actions.items[board->order.items[i]];
        if (action->use_count)
            set_standing(standings,
                         res_turns_position(turns, action->thread, action->event.position), CHOSEN);
    }
    /* One ordering that is a choice outweighs any that are forced. */
    for (Standing standing = FORCED; standing >= CHOSEN; standing--) {
        for (guint i = 0; i < schedule->orderings->len; i++) {
            const ResOrdering *ordering = &g_array_index(schedule->orderings, ResOrdering, i);
            const ResEvent *later = res_schedule_event(schedule, ordering->later);
            if (ordering->forced != (standing == FORCED) || !res_event_is_access(later->kind))
                continue;
            set_standing(standings, res_schedule_event(schedule, ordering->earlier)->position,
                         standing);
            set_standing(standings, later->position, standing);
        }
    }
    return standings;
}

static void blur_around(ResBlurs *blurs, GHashTable *standings, ResPosition position,
                        ResRange range) {
    Standing standing = GPOINTER_TO_INT(g_hash_table_lookup(standings, GSIZE_TO_POINTER(position)));
    if (standing == FORCED)
        return;
    ResGrade layer = standing == CHOSEN ? RES_LIKELY : RES_GUESSED;
    RES_PUSH(*blurs) = (ResBlur){position - 1, range, layer};
    RES_PUSH(*blurs) = (ResBlur){position, range, layer};
}

void res_blurs_find(ResBlurs *blurs, const ResSchedule *schedule, const ResStrands *strands,
                    const ResBoard *board, const ResTurns *turns) {
    g_autoptr(GHashTable) standings = find_standings(schedule, board, turns);
    for (uint32_t thread = 0; thread < strands->count; thread++) {
        const ResStrand *strand = strands->strands[thread];
        for (uint32_t i = 0; i < strand->touches.count + strand->guesses.count; i++) {
            const ResTouch *touch = i < strand->touches.count
                                        ? &strand->touches.items[i]
                                        : &strand->guesses.items[i - strand->touches.count].touch;
            if (res_ranges_overlap(strands->contested, touch->range) &&
                touch->step <= turns->taken[thread])
                blur_around(blurs, standings, res_turns_position(turns, thread, touch->step),
                            touch->range);
        }
    }
    for (uint32_t i = 0; i < board->order.count; i++) {
        const ResAction *action = &board->actions.items[board->order.items[i]];
        if (action->excused && res_event_is_access(action->event.kind))
            RES_PUSH(*blurs) =
                (ResBlur){res_turns_position(turns, action->thread, action->event.position) - 1,
                          action->event.range, RES_GUESSED};
    }
    for (size_t i = 0; i < strands->contested->count; i++)
        RES_PUSH(*blurs) = (ResBlur){turns->horizon, strands->contested->items[i], RES_GUESSED};
    if (blurs->count)
        qsort(blurs->items, blurs->count, sizeof *blurs->items, newest_first);
}
