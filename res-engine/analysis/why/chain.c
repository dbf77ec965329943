/* Turns hops into links.
 *
 * A value is handed on by a store, a return or a call.  Each of those waits to see what made the
 * value, so that `x = a - b` is one link; mere copies make none. */
#include "analysis/place.h"
#include "analysis/value.h"
#include "analysis/why/explanation.h"

#include <inttypes.h>

typedef enum { BY_NOTHING, BY_LOCAL, BY_STORE, BY_RETURN, BY_CALL } Means;

/* A hop, and how its value was handed on. */
typedef struct {
    Means means;
    int hop;
    Site site;
    ResPosition position; /* of the handing itself, which the site may be moved from */
    ResGrade value_grade;
} Handing;

typedef struct {
    Explanation *why;
    ResTrail *trail;
    int cause; /* the hop */
    Handing pending;
    ResGrade value_grade; /* of the present hop's value, or RES_GRADE_COUNT */
    int first_float;      /* the hops from this one on hold a floating-point number; or 0 */
    bool is_in_library;   /* the last link is a call of a library */
} Chain;

/* The words for one link. */
typedef struct {
    ResGrade grade;
    char *value, *name; /* each may be NULL */
} Words;

static void words_deinit(Words *words) {
    g_free(words->value);
    g_free(words->name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Words, words_deinit)

static const char *value_of(const Words *words) {
    return words->value ? words->value : "the value";
}

static Words find_words(Chain *chain, const Handing *handing, ResGrade grade) {
    const ResHop *hop = why_hop(chain->why, handing->hop);
    const ResDatum *datum = &hop->source.datum;
    ResTrail *trail = chain->trail;
    Words words = {.grade = MAX(grade, res_trail_step_grade(trail, handing->site.position))};
    bool shows_value =
        res_bits_is_exact(datum->bits) && handing->value_grade <= MAX(words.grade, RES_LIKELY);
    if (shows_value)
        words.grade = MAX(words.grade, handing->value_grade);
    const ResType *type = NULL;
    if (res_datum_is_memory(datum)) {
        words.name = why_name_memory(trail, words.grade, handing->site.position, datum, &type);
        if (!words.name)
            words.name = g_strdup_printf("*0x%" PRIx64, datum->where);
    }
    if (shows_value && type && !res_type_is_pointer(type))
        words.value = res_value_text(NULL, type, datum->bits);
    else if (shows_value && chain->first_float && handing->hop >= chain->first_float &&
             datum->size >= sizeof(float))
        words.value = why_float_text(datum);
    else if (shows_value)
        words.value = why_number_text(trail, datum, type ? RES_ROLE_ADDRESS : hop->role);
    return words;
}

/* Takes over @what.  Within one line, or one call of a library, the first link stands for all. */
static void add_link(Chain *chain, const Site *site, const Words *words, char *what,
                     bool is_cause) {
    Explanation *why = chain->why;
    int last = (int)why->links->len - 1;
    Link *previous = why_link(why, last);
    bool repeats = why_sites_share_line(site, &previous->site);
    if (repeats && last > 0 && site->is_call && previous->site.is_call && chain->is_in_library) {
        g_free(what);
        previous->grade = is_cause ? words->grade : previous->grade;
    } else if (repeats && !is_cause) {
        g_free(what);
    } else {
        why_add_link(why, *site, words->grade, what)->value = g_strdup(words->value);
        chain->is_in_library = site->callee;
    }
    if (is_cause)
        why->cause = (int)why->links->len - 1;
}

static char *callee_text(Chain *chain, const Handing *handing) {
    ResCall call;
    if (handing->site.callee)
        return res_symbol_text(handing->site.callee);
    if (res_trail_call_at(chain->trail, handing->position, &call) && call.name)
        return res_symbol_text(call.name);
    if (res_trail_summary(chain->trail, handing->position))
        return g_strdup("a function");
    return res_place_function(chain->trail->core,
                              res_trail_pc(chain->trail, handing->position - 1));
}

static char *handing_text(Chain *chain, const Handing *handing, const Words *words) {
    const char *value = value_of(words);
    g_autofree char *callee =
        handing->site.callee || handing->means == BY_CALL ? callee_text(chain, handing) : NULL;
    switch (handing->means) {
    case BY_CALL: return g_strdup_printf("passed %s to %s", value, callee);
    case BY_RETURN:
        return callee ? g_strdup_printf("got %s from %s", value, callee)
                      : g_strconcat("returned ", value, NULL);
    case BY_NOTHING:
        return callee ? g_strdup_printf("called %s, which computed %s", callee, value)
                      : g_strconcat(why_hop(chain->why, handing->hop)->kind == RES_HOP_CONSTANT
                                        ? "took "
                                        : "computed ",
                                    value, NULL);
    default:
        if (callee)
            return g_strdup_printf("called %s, which wrote %s to %s", callee, value, words->name);
        return words->value ? g_strdup_printf("set %s to %s", words->name, value)
                            : g_strconcat("set ", words->name, NULL);
    }
}

static void flush(Chain *chain) {
    Handing handing = chain->pending;
    chain->pending.means = BY_NOTHING;
    if (handing.means == BY_NOTHING || handing.means == BY_LOCAL)
        return;
    g_auto(Words) words = find_words(chain, &handing, why_hop_grade(chain->why, handing.hop));
    add_link(chain, &handing.site, &words, handing_text(chain, &handing, &words), false);
}

static Handing handing_at(Chain *chain, Means means, int hop, ResPosition position) {
    Site site = why_site_of_step(chain->trail, position);
    return (Handing){means, hop, site, site.position, chain->value_grade};
}

static void hand_on(Chain *chain, Means means, int hop, ResPosition position) {
    if (means == BY_LOCAL && chain->pending.means != BY_NOTHING)
        return;
    Handing handing = handing_at(chain, means, hop, position);
    /* Of what goes on inside a library or a header, only results and stores matter. */
    if (handing.site.is_call && means != BY_STORE && !(means == BY_RETURN && handing.site.callee))
        return;
    flush(chain);
    chain->pending = handing;
}

/* The pending handing, if it belongs with what hop @index made; else that hop alone. */
static Handing take_handing(Chain *chain, int index) {
    const ResHop *hop = why_hop(chain->why, index);
    Handing own = handing_at(chain, BY_NOTHING, index, hop->position), pending = chain->pending;
    /* Compilers load constants wherever it suits them, and code without lines has no statements. */
    bool is_free_to_move = hop->kind == RES_HOP_CONSTANT || !own.site.line.file;
    if (pending.means == BY_NOTHING ||
        (!is_free_to_move && !why_sites_share_line(&own.site, &pending.site))) {
        flush(chain);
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
    Handing handing = take_handing(chain, index);
    g_auto(Words) words = find_words(chain, &handing, why_hop_grade(chain->why, index));
    g_autofree char *how = NULL;
    if (hop->kind == RES_HOP_TRUNCATE)
        how = g_strdup_printf("the low half of the pointer 0x%" PRIx64,
                              chain->why->subject.lineage.whole_pointer);
    else if (hop->kind == RES_HOP_COMPUTE && !handing.site.callee)
        how = why_operation_text(chain->trail, &hop->source, &words.grade);
    g_autofree char *equation =
        g_strconcat(how ? how : "", how && words.value ? " = " : "", words.value, NULL);
    const Words told = {words.grade, *equation ? equation : NULL, words.name};
    add_link(chain, &handing.site, &words, handing_text(chain, &handing, &told),
             index == chain->cause);
}

static void add_branch(Chain *chain, int index) {
    const ResHop *hop = why_hop(chain->why, index);
    flush(chain);
    Site site = why_site_of_step(chain->trail, hop->position);
    Words words = {.grade = why_hop_grade(chain->why, index)};
    g_autofree char *operands = why_comparison_text(chain->trail, &hop->source, &words.grade);
    add_link(chain, &site, &words,
             g_strconcat("took that path", operands ? " after comparing " : NULL, operands, NULL),
             index == chain->cause);
}

static void add_free(Chain *chain, int index) {
    const ResFreed *freed = &chain->why->subject.lineage.freed;
    flush(chain);
    Site site = why_site_of_step(chain->trail, freed->call.position);
    g_auto(Words) words = {.grade = why_hop_grade(chain->why, index),
                           .value = g_strdup_printf("0x%" PRIx64, freed->block.start)};
    ResState state = res_cursor_state(chain->trail->core,
                                      res_trail_cursor(chain->trail, words.grade, site.position));
    g_autoptr(ResScope) scope = res_scope_new(&state);
    g_auto(ResName) name = {0};
    bool is_named = res_scope_name(scope, res_range(freed->block.start, 1), &name);
    chain->is_in_library = false;
    add_link(chain, &site, &words,
             g_strdup_printf("freed %s%sthe block at %s", is_named ? name.object : "",
                             is_named ? ", " : "", words.value),
             true);
}

static const ResSource *load_before(const Chain *chain, int index) {
    const ResSource *source = index > 0 ? &why_hop(chain->why, index - 1)->source : NULL;
    return source && why_hop(chain->why, index - 1)->kind == RES_HOP_COPY &&
                   res_source_is(source, RES_IR_LOAD)
               ? source
               : NULL;
}

static void add_overflow(Chain *chain, int index) {
    const Explanation *why = chain->why;
    flush(chain);
    Handing handing = handing_at(chain, BY_STORE, index, why_hop(why, index)->position);
    /* Which object a store was meant for is a reading, never a proof. */
    g_auto(Words) words =
        find_words(chain, &handing,
                   MAX(why_hop_grade(why, index), why->overflow.object ? RES_LIKELY : RES_PROVEN));
    const char *victim = why->kind == KIND_SMASHED_RETURN   ? "the return address"
                         : why->kind == KIND_SMASHED_CANARY ? "the canary"
                         : why->subject.kind == RES_SUBJECT_HEAP && index == 0 ? "malloc's own data"
                                                                               : words.name;
    GString *what = g_string_new(NULL);
    if (handing.site.callee || res_trail_summary(chain->trail, handing.site.position)) {
        g_autofree char *callee = callee_text(chain, &handing);
        g_string_append_printf(what, "called %s, which ", callee);
    }
    if (why->overflow.object)
        g_string_append_printf(what, "overran %s and ", why->overflow.object);
    /* The store may have written only part of what was read. */
    const ResSource *load = load_before(chain, index);
    if (load && words.value && res_bits_is_exact(load->datum.bits)) {
        g_free(words.value);
        words.value = why_number_text(chain->trail, &load->datum, why_hop(why, index)->role);
    }
    g_string_append_printf(what, "overwrote %s%s%s", victim, words.value ? " with " : "",
                           words.value ? words.value : "");
    chain->is_in_library = false;
    add_link(chain, &handing.site, &words, g_string_free(what, FALSE), true);
}

/* Where the trail ends */

static char *summary_text(Chain *chain, const Handing *handing, const Words *words) {
    ResSummaryKind kind =
        res_trail_summary(chain->trail, why_hop(chain->why, handing->hop)->position);
    if (kind != RES_SUMMARY_CALL && !handing->site.callee)
        return g_strdup_printf("got %s%s%s during %s that is summarised", value_of(words),
                               words->name ? " in " : "", words->name ? words->name : "",
                               kind == RES_SUMMARY_STRETCH ? "a stretch" : res_summary_text(kind));
    g_autofree char *callee = callee_text(chain, handing);
    return words->name ? g_strdup_printf("called %s, which wrote %s to %s", callee, value_of(words),
                                         words->name)
                       : g_strdup_printf("got %s from %s", value_of(words), callee);
}

static char *end_text(Chain *chain, const Handing *handing, const Words *words) {
    const ResSource *source = &why_hop(chain->why, handing->hop)->source;
    const char *value = value_of(words);
    g_auto(Input) input = {0};
    if (why_source_is_input(chain->trail, source, &input))
        return g_strdup_printf("got %s from %s", value, input.what);
    switch (source->kind) {
    case RES_SOURCE_SUMMARY: return summary_text(chain, handing, words);
    case RES_SOURCE_SYSCALL: return g_strdup_printf("got %s from a system call", value);
    case RES_SOURCE_UNSEEN:
        return g_strdup_printf("found %s in %s, left by a write that the history does not show",
                               value, words->name);
    case RES_SOURCE_EARLIER:
        if (words->name)
            return g_strdup_printf("found %s in %s, to which the history shows no write", value,
                                   words->name);
        return g_strdup_printf("had %s in %s where the history begins", value,
                               res_register_name(source->datum.slot));
    default:
        return g_strdup_printf(res_source_is(source, RES_IR_LOAD)
                                   ? "read %s from an address that is not known"
                                   : "computed %s from values that are not known",
                               value);
    }
}

static void add_unset(Chain *chain, int index) {
    Explanation *why = chain->why;
    flush(chain);
    Handing handing =
        handing_at(chain, BY_NOTHING, index, why_hop(why, index)->source.datum.position);
    g_auto(Words) words =
        find_words(chain, &handing, MAX(why_hop_grade(why, index - 1), RES_LIKELY));
    add_link(chain, &handing.site, &words,
             g_strdup_printf("read %s from %s, which it had not set", value_of(&words), words.name),
             true);
}

/* Whether the history shows that nothing has written a global since main began. */
static bool was_never_written(Chain *chain, int index) {
    const ResSource *source = &why_hop(chain->why, index)->source;
    ResTrail *trail = chain->trail;
    const ResMapping *mapping = res_core_mapping_at(trail->core, source->datum.where);
    if (source->kind != RES_SOURCE_EARLIER || !mapping || !mapping->module ||
        why_hop_grade(chain->why, index) == RES_GUESSED ||
        res_suffix_stop(trail->suffix) != RES_STOP_OUTERMOST ||
        !res_core_always_single_threaded(trail->core))
        return false;
    for (size_t i = 0; i < res_suffix_segment_count(trail->suffix); i++) {
        const ResSegment *segment = res_suffix_segment(trail->suffix, i);
        if (segment->grade == RES_GUESSED || segment->summary == RES_SUMMARY_STRETCH)
            return false;
    }
    return true;
}

static void add_end(Chain *chain, int index) {
    Explanation *why = chain->why;
    const ResSource *source = &why_hop(why, index)->source, *load = load_before(chain, index);
    bool is_unwritten =
        load && (source->kind == RES_SOURCE_EARLIER || source->kind == RES_SOURCE_UNSEEN);
    g_auto(Input) input = {0};
    bool is_input = why_source_is_input(chain->trail, source, &input);
    bool is_initial =
        is_unwritten && chain->cause == RES_NO_CAUSE && was_never_written(chain, index);
    if (chain->pending.means == BY_RETURN && chain->pending.hop == index)
        chain->pending.means = BY_NOTHING;
    flush(chain);

    Handing handing =
        handing_at(chain, BY_NOTHING, index, is_unwritten ? load->position : source->position);
    /* That the history shows no write is true however it went. */
    bool is_only_read = is_unwritten && !is_input && source->kind == RES_SOURCE_EARLIER;
    g_auto(Words) words = find_words(
        chain, &handing, is_initial ? RES_LIKELY : why_hop_grade(why, index - is_only_read));
    char *what = is_initial
                     ? g_strdup_printf("found %s in %s, which nothing has written since main began",
                                       value_of(&words), words.name)
                     : end_text(chain, &handing, &words);
    if (why->cause != NO_LINK && !is_input) {
        add_link(chain, &handing.site, &words, what, false);
        return;
    }
    if (index == chain->cause || ((is_input || is_initial) && chain->cause == RES_NO_CAUSE))
        why->cause = (int)why->links->len;
    why_add_link(why, handing.site, words.grade, what)->value = g_strdup(words.value);
    if (is_unwritten && !is_input && !is_initial && !why->subject.lineage.is_stale)
        why_suspect_stores(why, load, words.name);
}

static void add_copy(Chain *chain, int index) {
    const ResSource *source = &why_hop(chain->why, index)->source;
    if (source->kind == RES_SOURCE_SUMMARY) {
        add_end(chain, index);
    } else if (res_datum_is_memory(&source->datum)) {
        hand_on(chain, res_source_uses_frame(chain->trail, source) ? BY_LOCAL : BY_STORE, index,
                source->position);
    } else if (res_source_is(source, RES_IR_LOAD)) {
        bool is_literal = index + 1 < why_hop_count(chain->why) &&
                          why_hop(chain->why, index + 1)->kind == RES_HOP_CONSTANT;
        if (!is_literal)
            flush(chain);
    }
}

static void add_hop(Chain *chain, int index) {
    const ResHop *hop = why_hop(chain->why, index);
    const ResSource *source = &hop->source;
    if (hop->kind == RES_HOP_FREE || hop->kind == RES_HOP_BRANCH) {
        (hop->kind == RES_HOP_FREE ? add_free : add_branch)(chain, index);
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
        add_overflow(chain, index);
    else if (hop->kind == RES_HOP_UNSET)
        add_unset(chain, index);
    else if (hop->kind == RES_HOP_COPY)
        add_copy(chain, index);
    else if (hop->kind == RES_HOP_END)
        add_end(chain, index);
    else if (hop->kind != RES_HOP_ADJUST || chain->pending.means != BY_NOTHING)
        add_product(chain, index);
    if (hop->kind == RES_HOP_COMPUTE)
        chain->first_float = why_takes_floats(source->values.op) ? index + 1 : 0;
}

/* Past the cause, a guess or the workings of a header would only distract. */
static bool is_idle(Chain *chain, int index) {
    const Explanation *why = chain->why;
    if (why->cause == NO_LINK)
        return false;
    const ResHop *hop = why_hop(why, index);
    Site site;
    return (why_hop_grade(why, index) == RES_GUESSED &&
            why_link(why, why->cause)->grade != RES_GUESSED) ||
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
    flush(&chain);
}
