/* Turns hops into links.
 *
 * A value is handed on by a store, a return or a call.  Each of those waits to see what made the
 * value, so that `x = a - b` is one link; mere copies make none. */
#include "analysis/why/chain.h"

#include "analysis/place.h"
#include "analysis/source.h"
#include "analysis/value.h"

#include <inttypes.h>

/* If @datum is the first memory on the trail, and that is no variable's, what it is; else NULL. */
static const char *guard_name(const Explanation *why, const ResDatum *datum) {
    int first = 0;
    while (!res_datum_is_memory(&why_hop(why, first)->source.datum))
        first++;
    if (datum != &why_hop(why, first)->source.datum)
        return NULL;
    return why->kind == KIND_SMASHED_RETURN        ? "the return address"
           : why->kind == KIND_SMASHED_CANARY      ? "the canary"
           : why->subject.kind == RES_SUBJECT_HEAP ? "malloc's own data"
                                                   : NULL;
}

Words chain_find_words(Chain *chain, const Handing *handing, ResGrade grade) {
    const ResHop *hop = why_hop(chain->why, handing->hop);
    const ResDatum *datum = &hop->source.datum;
    ResTrail *trail = chain->trail;
    Words words = {.grade = MAX(grade, res_trail_step_grade(trail, handing->site.position))};
    bool shows_value = res_bits_is_exact(datum->bits) && datum->size <= sizeof(uint64_t) &&
                       handing->value_grade <= MAX(words.grade, RES_LIKELY);
    if (shows_value)
        words.grade = MAX(words.grade, handing->value_grade);
    const ResType *type = NULL;
    if (res_datum_is_memory(datum)) {
        const char *guard = guard_name(chain->why, datum);
        words.name =
            guard ? g_strdup(guard)
                  : why_name_memory(trail, words.grade, handing->site.position, datum, &type);
        if (!words.name)
            words.name = why_argument_slot_at(trail->core, datum->where);
        if (!words.name)
            words.name = g_strdup_printf("*0x%" PRIx64, datum->where);
    } else if (hop->kind == RES_HOP_ALIAS) {
        words.name = g_strdup_printf("the field at offset %" PRId64 " of a lost pointer",
                                     (int64_t)hop->source.values.op->immediate);
    }
    if (shows_value && type)
        words.value = why_typed_text(trail, datum, type);
    else if (shows_value && chain->first_float && handing->hop >= chain->first_float &&
             datum->size >= sizeof(float))
        words.value = why_float_text(datum);
    else if (shows_value)
        words.value = why_number_text(trail, datum, hop->role);
    return words;
}

static bool says_nothing(const char *what) {
    return g_str_has_prefix(what, "computed the value") || g_str_has_prefix(what, "branched") ||
           g_str_has_prefix(what, "used the constant");
}

void chain_add_link(Chain *chain, const Site *site, const Words *words, char *what, bool is_cause) {
    Explanation *why = chain->why;
    int last = (int)why->links->len - 1;
    Link *previous = why_link(why, last);
    bool repeats = why_sites_share_line(site, &previous->site) &&
                   res_trail_lwp(chain->trail, site->position) == previous->lwp;
    bool shares_call = previous->site.is_call && ((site->is_call && chain->is_in_library) ||
                                                  site->position == previous->site.position);
    if (repeats && last > 0 && shares_call) {
        g_free(what);
        previous->grade = MAX(previous->grade, is_cause ? words->grade : RES_PROVEN);
    } else if (!is_cause && (repeats || (why->cause != NO_LINK && says_nothing(what)))) {
        g_free(what);
    } else {
        why_add_link(why, *site, words->grade, what)->value = g_strdup(words->value);
        chain->is_in_library = site->callee;
    }
    if (is_cause)
        why->cause = (int)why->links->len - 1;
}

char *chain_callee_text(Chain *chain, const Handing *handing) {
    ResCall call;
    if (handing->site.callee)
        return res_abbreviate(res_symbol_text(handing->site.callee));
    if (res_trail_call_at(chain->trail, handing->position, &call) && call.name)
        return res_abbreviate(res_symbol_text(call.name));
    if (res_trail_summary(chain->trail, handing->position))
        return g_strdup("a function");
    return res_abbreviate(res_place_function(chain->trail->core,
                                             res_trail_pc_after(chain->trail, handing->position)));
}

static char *handing_text(Chain *chain, const Handing *handing, const Words *words) {
    const char *value = value_of(words);
    g_autofree char *callee = handing->site.callee || handing->means == BY_CALL
                                  ? chain_callee_text(chain, handing)
                                  : NULL;
    switch (handing->means) {
    case BY_CALL: return g_strdup_printf("passed %s to %s", value, callee);
    case BY_RETURN:
        return callee ? g_strdup_printf("got %s from %s", value, callee)
                      : g_strconcat("returned ", value, NULL);
    case BY_NOTHING:
        return callee ? g_strdup_printf("called %s, which computed %s", callee, value)
                      : g_strconcat(why_hop(chain->why, handing->hop)->kind == RES_HOP_CONSTANT
                                        ? "used the constant "
                                        : "computed ",
                                    value, NULL);
    default:
        if (callee)
            return g_strdup_printf("called %s, which wrote %s to %s", callee, value, words->name);
        return words->value ? g_strdup_printf("set %s to %s", words->name, value)
                            : g_strconcat("set ", words->name, NULL);
    }
}

void chain_flush(Chain *chain) {
    Handing handing = chain->pending;
    chain->pending.means = BY_NOTHING;
    if (handing.means == BY_NOTHING || handing.means == BY_LOCAL)
        return;
    g_auto(Words) words = chain_find_words(chain, &handing, why_hop_grade(chain->why, handing.hop));
    chain_add_link(chain, &handing.site, &words, handing_text(chain, &handing, &words), false);
}

Handing chain_handing_at(Chain *chain, Means means, int hop, ResPosition position) {
    Site site = why_site_of_step(chain->trail, position);
    return (Handing){means, hop, site, site.position, chain->value_grade};
}

static void hand_on(Chain *chain, Means means, int hop, ResPosition position) {
    if (means == BY_LOCAL && chain->pending.means != BY_NOTHING)
        return;
    Handing handing = chain_handing_at(chain, means, hop, position);
    /* Of what goes on inside a library or a header, only results and stores matter. */
    if (handing.site.is_call && means != BY_STORE && !(means == BY_RETURN && handing.site.callee))
        return;
    chain_flush(chain);
    chain->pending = handing;
}

Handing chain_take_handing(Chain *chain, int index) {
    const ResHop *hop = why_hop(chain->why, index);
    Handing own = chain_handing_at(chain, BY_NOTHING, index, hop->position),
            pending = chain->pending;
    /* Compilers load constants wherever it suits them, and code without lines has no statements. */
    bool is_free_to_move = hop->kind == RES_HOP_CONSTANT || !own.site.line.file;
    if (pending.means == BY_NOTHING ||
        (!is_free_to_move && !why_sites_share_line(&own.site, &pending.site))) {
        chain_flush(chain);
        return own;
    }
    chain->pending.means = BY_NOTHING;
    if (pending.means == BY_LOCAL && !own.site.line.file)
        return own;
    if (hop->kind != RES_HOP_CONSTANT)
        pending.site = own.site;
    return pending;
}

static void add_product(Chain *chain, int index) {
    const ResHop *hop = why_hop(chain->why, index);
    Handing handing = chain_take_handing(chain, index);
    g_auto(Words) words = chain_find_words(chain, &handing, why_hop_grade(chain->why, index));
    g_autofree char *how = NULL;
    if (hop->kind == RES_HOP_TRUNCATE)
        how = g_strdup_printf("the low half of the pointer 0x%" PRIx64,
                              chain->why->subject.lineage.whole_pointer);
    else if (hop->kind == RES_HOP_COMPUTE && !handing.site.callee)
        how = why_operation_text(chain->trail, &hop->source, &words.grade);
    g_autofree char *equation =
        g_strconcat(how ? how : "", how && words.value ? " = " : "", words.value, NULL);
    const Words told = {words.grade, *equation ? equation : NULL, words.name};
    chain_add_link(chain, &handing.site, &words, handing_text(chain, &handing, &told),
                   index == chain->cause);
}

/* Optimised code gives the end of a function as the line of all its return statements. */
static bool is_closing_brace(const Site *site) {
    g_autoptr(ResSources) sources = res_sources_new();
    g_autofree char *text = site->line.file ? res_sources_text(sources, &site->line) : NULL;
    return g_strcmp0(text, "}") == 0;
}

static void add_branch(Chain *chain, int index) {
    const ResHop *hop = why_hop(chain->why, index);
    chain_flush(chain);
    Site site = why_site_of_step(chain->trail, hop->position);
    Words words = {.grade = why_hop_grade(chain->why, index)};
    g_autofree char *test = why_comparison_text(chain->trail, &hop->source, &words.grade);
    const Link *chosen = why_link(chain->why, (int)chain->why->links->len - 1);
    bool returns =
        g_str_has_prefix(chosen->what, "returned") && chosen->site.function == site.function;
    chain_add_link(chain, &site, &words,
                   g_strconcat(test ? test : "branched", ", and so ",
                               returns ? chosen->what : "took that path", NULL),
                   index == chain->cause ||
                       (returns && index - 1 == chain->cause && is_closing_brace(&chosen->site)));
}

const ResSource *chain_load_before(const Chain *chain, int index) {
    const ResSource *source = index > 0 ? &why_hop(chain->why, index - 1)->source : NULL;
    return source && why_hop(chain->why, index - 1)->kind == RES_HOP_COPY &&
                   res_source_is(source, RES_IR_LOAD)
               ? source
               : NULL;
}

static void add_copy(Chain *chain, int index) {
    const ResSource *source = &why_hop(chain->why, index)->source;
    if (source->kind == RES_SOURCE_SUMMARY) {
        chain_add_end(chain, index);
    } else if (res_datum_is_memory(&source->datum)) {
        hand_on(chain, res_source_uses_frame(chain->trail, source) ? BY_LOCAL : BY_STORE, index,
                source->position);
    } else if (res_source_is(source, RES_IR_LOAD)) {
        bool is_literal = index + 1 < why_hop_count(chain->why) &&
                          why_hop(chain->why, index + 1)->kind == RES_HOP_CONSTANT;
        if (!is_literal)
            chain_flush(chain);
    }
}

static void add_hop(Chain *chain, int index) {
    const ResHop *hop = why_hop(chain->why, index);
    const ResSource *source = &hop->source;
    if (hop->kind == RES_HOP_FREE || hop->kind == RES_HOP_BRANCH) {
        (hop->kind == RES_HOP_FREE ? chain_add_free : add_branch)(chain, index);
        return;
    }
    /* A copy is known as well as either of its ends. */
    bool is_copied = index > 0 && why_hop(chain->why, index - 1)->kind == RES_HOP_COPY;
    if (!is_copied || chain->value_grade != RES_PROVEN)
        chain->value_grade = MIN(is_copied ? chain->value_grade : RES_GRADE_COUNT,
                                 why_value_grade(chain->trail, &source->datum));
    if (source->passed_at)
        hand_on(chain, BY_CALL, index, source->passed_at);
    if (source->returned_at)
        hand_on(chain, BY_RETURN, index,
                source->kind == RES_SOURCE_EARLIER ? source->returned_at : source->position);
    if (index == chain->why->overflow.hop)
        chain_add_overflow(chain, index);
    else if (hop->kind == RES_HOP_UNSET)
        chain_add_unset(chain, index);
    else if (hop->kind == RES_HOP_FRESH)
        chain_add_fresh(chain, index);
    else if (hop->kind == RES_HOP_ESCAPE)
        chain_add_escape(chain, index);
    else if (hop->kind == RES_HOP_STRAY)
        chain_add_stray(chain, index);
    else if (hop->kind == RES_HOP_ALIAS)
        hand_on(chain, BY_STORE, index, hop->position);
    else if (hop->kind == RES_HOP_COPY)
        add_copy(chain, index);
    else if (hop->kind == RES_HOP_END)
        chain_add_end(chain, index);
    else if (hop->kind != RES_HOP_ADJUST || chain->pending.means != BY_NOTHING)
        add_product(chain, index);
    if (hop->kind == RES_HOP_COMPUTE || hop->kind == RES_HOP_ADJUST)
        chain->first_float = why_takes_floats(source->values.op) ? index + 1 : 0;
}

/* Past the cause, a guess or the workings of a header would only distract. */
static bool is_idle(Chain *chain, int index) {
    const Explanation *why = chain->why;
    if (why->cause == NO_LINK)
        return false;
    const ResHop *hop = why_hop(why, index);
    Site site;
    return why_hop_grade(why, index) == RES_GUESSED ||
           (hop->kind == RES_HOP_BRANCH &&
            (!why_site_of_code(chain->trail, res_trail_pc(chain->trail, hop->position), &site) ||
             why_sites_share_line(&site, &why_link(why, why->cause)->site)));
}

void why_add_chain(Explanation *why) {
    Chain chain = {.why = why,
                   .trail = &why->trail,
                   .cause = why->overflow.hop != RES_NO_CAUSE ? why->overflow.hop
                                                              : why->subject.lineage.cause};
    for (int i = 0; i < why_hop_count(why) && !is_idle(&chain, i); i++)
        add_hop(&chain, i);
    chain_flush(&chain);
    if (why->cause != NO_LINK && !why->subject.lineage.is_stale)
        chain_add_rivals(&chain);
}
