/* The links that tell of a misuse of memory. */
#include "analysis/place.h"
#include "analysis/why/chain.h"

#include <inttypes.h>

/* `delete` calls a destructor that the compiler wrote, and that frees the object. */
static bool is_deleting_destructor(ResTrail *trail, ResPosition position) {
    ResSymbol symbol;
    return res_core_symbol_at(trail->core, res_trail_pc(trail, position), &symbol) &&
           g_str_has_prefix(symbol.name, "_Z") && g_str_has_suffix(symbol.name, "D0Ev");
}

/* Programs free through functions of their own, so the callers matter as well. */
static void add_callers(Chain *chain, ResPosition position, ResGrade grade) {
    enum { MOST_CALLERS = 2 };
    ResTrail *trail = chain->trail;
    for (unsigned i = 0; i < MOST_CALLERS; i++) {
        g_autofree char *callee =
            res_abbreviate(res_place_function(trail->core, res_trail_pc(trail, position)));
        if (!res_trail_leave_frame(trail, &position) ||
            !res_trail_step_out_to_own(trail, &position))
            return;
        Site site = why_site_of_step(trail, position);
        grade = MAX(grade, res_trail_step_grade(trail, position));
        if (grade == RES_GUESSED)
            return;
        why_add_link(chain->why, site, grade, g_strconcat("called ", callee, NULL));
    }
}

static char *free_text(const ResCall *call, const Words *words) {
    if (!res_call_frees(call->model)) {
        g_autofree char *callee = res_abbreviate(res_symbol_text(call->name));
        return g_strdup_printf("called %s, which unmapped the memory at %s", callee, words->value);
    }
    return g_strdup_printf("%s %s%sthe block at %s",
                           call->model->role == RES_CALL_RESIZES ? "called realloc, which freed"
                                                                 : "freed",
                           words->name ? words->name : "", words->name ? ", " : "", words->value);
}

void chain_add_free(Chain *chain, int index) {
    const ResFreed *freed = &chain->why->subject.lineage.freed;
    ResTrail *trail = chain->trail;
    chain_flush(chain);
    ResPosition position = freed->call.position;
    if (!is_deleting_destructor(trail, position) || !res_trail_leave_frame(trail, &position))
        position = freed->call.position;
    Site site = why_site_of_step(trail, position);
    g_auto(Words) words = {.grade = MAX(why_hop_grade(chain->why, index),
                                        res_trail_arrival_grade(trail, site.position)),
                           .value = g_strdup_printf("0x%" PRIx64, freed->block.start)};
    words.name = why_name_object(trail, words.grade, site.position, freed->block.start);
    chain->is_in_library = false;
    chain_add_link(chain, &site, &words, free_text(&freed->call, &words), true);
    add_callers(chain, site.position, words.grade);
}

void chain_add_escape(Chain *chain, int index) {
    const ResSource *source = &why_hop(chain->why, index)->source;
    Handing handing = chain_take_handing(chain, index);
    Words words = {.grade = why_hop_grade(chain->why, index)};
    g_autofree char *name =
        why_name_object(chain->trail, words.grade, handing.site.position, source->datum.bits.value);
    chain_add_link(chain, &handing.site, &words,
                   g_strdup_printf("gave out the address of %s, which lasts only until it returns",
                                   name ? name : "a local"),
                   true);
}

void chain_add_stray(Chain *chain, int index) {
    chain_flush(chain);
    Handing handing =
        chain_handing_at(chain, BY_NOTHING, index, why_hop(chain->why, index)->position);
    g_auto(Words) words =
        chain_find_words(chain, &handing, MAX(why_hop_grade(chain->why, index), RES_LIKELY));
    why_add_link(
        chain->why, handing.site, words.grade,
        g_strdup_printf("read %s from outside %s", value_of(&words), chain->why->overflow.object))
        ->value = g_strdup(words.value);
}

void chain_add_overflow(Chain *chain, int index) {
    const Explanation *why = chain->why;
    chain_flush(chain);
    Handing handing = chain_handing_at(chain, BY_STORE, index, why_hop(why, index)->position);
    /* Which object a store was meant for is a reading, never a proof. */
    g_auto(Words) words = chain_find_words(
        chain, &handing,
        MAX(why_hop_grade(why, index), why->overflow.object ? RES_LIKELY : RES_PROVEN));
    GString *what = g_string_new(NULL);
    if (handing.site.callee || why_hop(why, index)->source.kind == RES_SOURCE_SUMMARY) {
        g_autofree char *callee = chain_callee_text(chain, &handing);
        g_string_append_printf(what, "called %s, which ", callee);
    }
    if (why->overflow.object)
        g_string_append_printf(what, "overran %s and ", why->overflow.object);
    /* The store may have written only part of what was read. */
    const ResSource *load = chain_load_before(chain, index);
    if (load && words.value && res_bits_is_exact(load->datum.bits)) {
        g_free(words.value);
        words.value = why_number_text(chain->trail, &load->datum, why_hop(why, index)->role);
    }
    g_string_append_printf(what, "overwrote %s%s%s", words.name, words.value ? " with " : "",
                           words.value ? words.value : "");
    chain->is_in_library = false;
    chain_add_link(chain, &handing.site, &words, g_string_free(what, FALSE), true);
}

void chain_add_fresh(Chain *chain, int index) {
    Explanation *why = chain->why;
    chain_flush(chain);
    Handing read =
        chain_handing_at(chain, BY_NOTHING, index, why_hop(why, index)->source.datum.position);
    g_auto(Words) words =
        chain_find_words(chain, &read, MAX(why_hop_grade(why, index - 1), RES_LIKELY));
    Handing call = chain_handing_at(chain, BY_NOTHING, index, why_hop(why, index)->position);
    g_autofree char *callee = chain_callee_text(chain, &call);
    words.grade = MAX(words.grade, res_trail_arrival_grade(chain->trail, call.position));
    chain->is_in_library = false;
    chain_add_link(chain, &call.site, &words,
                   g_strdup_printf("got a block from %s in which %s was %s, and nothing set it",
                                   callee, words.name, value_of(&words)),
                   true);
}

void chain_add_unset(Chain *chain, int index) {
    Explanation *why = chain->why;
    chain_flush(chain);
    Handing handing =
        chain_handing_at(chain, BY_NOTHING, index, why_hop(why, index)->source.datum.position);
    g_auto(Words) words =
        chain_find_words(chain, &handing, MAX(why_hop_grade(why, index - 1), RES_LIKELY));
    chain_add_link(
        chain, &handing.site, &words,
        g_strdup_printf("read %s from %s, which it had not set", value_of(&words), words.name),
        true);
}
