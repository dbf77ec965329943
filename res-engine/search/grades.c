#include "search/grades.h"

#include "search/choices.h"

#include <math.h>

/* The chance, over a whole history, that is allowed for some likely step being wrong. */
static const double RISK_BUDGET = 0.02;

/* No one doubt may take more than this share of what is left, so that some always is. */
static const double LARGEST_SHARE = 0.125;

/* Margins overstate the odds, since their parts are not independent. */
static const double BITS_PER_MARGIN = 1.0;

static gint newest_first(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer data) {
    const ResAlternative *left = &((const ResDoubt *)a)->alternative,
                         *right = &((const ResDoubt *)b)->alternative;
    if (left->newest != right->newest)
        return left->newest < right->newest ? -1 : 1;
    return (left->margin > right->margin) - (left->margin < right->margin);
}

/* A rival that was not seen to rejoin is sure to have by the nearest foothold. */
static ResPosition oldest_in_doubt(const ResTree *tree, const ResDoubt *doubt) {
    if (doubt->alternative.oldest)
        return doubt->alternative.oldest;
    ResMove foothold;
    ResStop stop;
    uint32_t depth = doubt->fork + 1;
    if (!res_choice_of_foothold(tree->walker.scene, res_tree_at(tree, doubt->fork)->move.to,
                                &foothold, &stop))
        return res_tree_tip(tree)->steps;
    ResPosition position =
        res_tree_find_foothold(tree, foothold.to, doubt->alternative.newest - 1, &depth);
    if (position)
        return position;
    return MAX(res_tree_at(tree, depth - 1)->steps, doubt->alternative.newest);
}

static void add_span(ResGuessedSpans *spans, const ResDoubt *doubt, ResPosition oldest) {
    if (!spans->count || RES_LAST(*spans).span.oldest + 1 < doubt->alternative.newest)
        RES_PUSH(*spans) = (ResGuessedSpan){.span.newest = doubt->alternative.newest};
    ResGuessedSpan *span = &RES_LAST(*spans);
    span->span.oldest = MAX(span->span.oldest, oldest);
    res_register_set_merge(&span->registers, &doubt->registers);
    if (!doubt->alternative.oldest)
        res_register_set_note_call(&span->registers);
}

void res_grades_find(ResBeam *beam, ResGuessedSpans *spans) {
    ResDoubts *doubts = &beam->doubts;
    g_qsort_with_data(doubts->items, (gint)doubts->count, sizeof(ResDoubt), newest_first, NULL);
    double budget = RISK_BUDGET;
    for (const ResDoubt *doubt = doubts->items; doubt < doubts->items + doubts->count; doubt++) {
        double risk = exp2(-BITS_PER_MARGIN * doubt->alternative.margin);
        ResPosition covered = spans->count ? RES_LAST(*spans).span.oldest : 0;
        bool inside = doubt->alternative.oldest && doubt->alternative.oldest <= covered;
        if (risk >= LARGEST_SHARE * budget)
            add_span(spans, doubt, oldest_in_doubt(&beam->tree, doubt));
        else if (!inside)
            budget -= risk;
    }
}
