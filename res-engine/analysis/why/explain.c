/* Puts an explanation together. */
#include "analysis/place.h"
#include "analysis/why/explanation.h"
#include "corefile/text.h"
#include "trail/heap.h"
#include "x86/abi.h"

#include <inttypes.h>

static void clear_link(void *data) {
    Link *link = data;
    g_free(link->what);
    g_free(link->value);
}

static void init(Explanation *why, ResSuffix *suffix) {
    *why = (Explanation){.grades = g_array_new(FALSE, FALSE, sizeof(ResGrade)),
                         .links = g_array_new(FALSE, FALSE, sizeof(Link)),
                         .overflow.hop = RES_NO_CAUSE,
                         .cause = NO_LINK};
    g_array_set_clear_func(why->links, clear_link);
    res_trail_init(&why->trail, suffix);
}

void why_deinit(Explanation *why) {
    why_input_deinit(&why->input);
    g_free(why->lack);
    g_free(why->diagnosis);
    g_free(why->overflow.object);
    g_array_unref(why->links);
    g_array_unref(why->grades);
    res_subject_deinit(&why->subject);
    res_trail_deinit(&why->trail);
}

Link *why_add_link(Explanation *why, Site site, ResGrade grade, char *what) {
    const ResSegment *segment =
        site.has_position ? res_suffix_segment_at(why->trail.suffix, site.position) : NULL;
    Link link = {site, segment ? segment->lwp : res_trail_lwp(&why->trail, 0), grade, what, NULL};
    g_array_append_val(why->links, link);
    return why_link(why, (int)why->links->len - 1);
}

ResGrade why_grade_back_to(ResTrail *trail, ResPosition newest, ResPosition position) {
    ResGrade grade = RES_PROVEN;
    for (ResPosition at = newest + 1; at <= position;
         at = res_suffix_segment_at(trail->suffix, at)->position + 1)
        if (res_trail_lwp(trail, at) == res_trail_lwp(trail, position))
            grade = MAX(grade, res_trail_step_grade(trail, at));
    return grade;
}

static void grade_hops(Explanation *why) {
    ResTrail *trail = &why->trail;
    const ResSubject *subject = &why->subject;
    ResGrade grade = MAX(res_trail_step_grade(trail, subject->position),
                         why_grade_back_to(trail, subject->position, subject->datum.position));
    /* What a call was given does not depend on the way that it then took. */
    if (subject->in_call && subject->datum.position == subject->call.position &&
        !res_datum_is_memory(&subject->datum))
        grade = res_trail_step_grade(trail, subject->call.position);
    if (subject->is_inferred)
        grade = MAX(grade, RES_LIKELY);
    grade = why->datum_grade = MAX(grade, why->datum_grade);
    for (int i = 0; i < why_hop_count(why); i++) {
        const ResHop *hop = why_hop(why, i);
        if (hop->kind == RES_HOP_FREE)
            grade = MAX(grade, subject->lineage.freed.grade);
        else if (hop->kind == RES_HOP_ALIAS)
            grade = RES_GUESSED;
        else if (hop->kind == RES_HOP_BRANCH)
            grade =
                MAX(grade, why_grade_back_to(
                               trail, i ? MIN(why_hop(why, i - 1)->position, hop->position - 1) : 0,
                               hop->source.position));
        else if (grade != RES_GUESSED && hop->kind != RES_HOP_FRESH)
            grade = MAX(grade, res_trail_grade(trail, &hop->source));
        g_array_append_val(why->grades, grade);
        grade = MAX(grade, res_trail_grade_of_input(trail, &hop->source));
    }
}

static void add_comparison(Explanation *why) {
    const ResSource *comparison = &why->subject.comparison;
    ResGrade grade = why_grade_back_to(&why->trail, why->subject.position, comparison->position);
    g_autofree char *test = why_comparison_text(&why->trail, comparison, &grade);
    if (test && why->kind != KIND_SMASHED_CANARY)
        why_add_link(why, why_site_of_step(&why->trail, comparison->position), grade,
                     g_steal_pointer(&test));
}

static void add_truncation(Explanation *why) {
    ResTrail *trail = &why->trail;
    ResCall call;
    if (!why->subject.in_history ||
        !res_trail_find_call(trail, why->subject.position, res_call_truncates, &call)) {
        why->lack = g_strdup(
            "the file has likely shrunk since it was mapped; the history does not show who cut it");
        return;
    }
    g_autofree char *name = res_symbol_text(call.name);
    /* The core does not say which file a descriptor stood for. */
    ResGrade grade = MAX(res_trail_step_grade(trail, call.position), RES_LIKELY);
    ResBits size = res_call_argument(trail, grade, &call, call.model->size);
    why->cause = (int)why->links->len;
    why->diagnosis = g_strdup("the file has shrunk");
    why_add_link(
        why, why_site_of_step(trail, call.position), grade,
        res_bits_is_exact(size)
            ? g_strdup_printf("called %s, which cut a file to %" PRIu64 " bytes", name, size.value)
            : g_strconcat("called ", name, NULL));
}

/* Whether @link is a library's write to the first word of the free block, where its link is. */
static bool writes_free_link(Explanation *why, const Link *link) {
    ResTrail *trail = &why->trail;
    for (int i = 0; i < why_hop_count(why); i++) {
        const ResSource *source = &why_hop(why, i)->source;
        if (res_source_is(source, RES_IR_STORE) &&
            source->datum.where == why->subject.lineage.freed.block.start &&
            res_trail_is_library(trail, res_trail_pc(trail, source->position)))
            return link->site.callee &&
                   link->site.position == why_site_of_step(trail, source->position).position;
    }
    return false;
}

/* The history may begin inside the free, whose writes to the block are then on the trail. */
static void blame_unfinished_free(Explanation *why) {
    why->cause = NO_LINK;
    for (int i = 1; i < (int)why->links->len && why->cause == NO_LINK; i++) {
        Link *link = why_link(why, i);
        if (!res_call_frees(res_call_model(link->site.callee)) && !writes_free_link(why, link))
            continue;
        g_autofree char *callee = res_symbol_text(link->site.callee);
        g_free(link->what);
        link->what = g_strdup_printf("called %s, which freed the block at 0x%" PRIx64, callee,
                                     why->subject.lineage.freed.block.start);
        why->cause = i;
        g_array_set_size(why->links, (unsigned)i + 1);
    }
}

/* Where malloc wrote a damaged word, it only passed on what it had found. */
static void acquit_allocator(Explanation *why) {
    const ResCallModel *model =
        res_call_model(why->cause == NO_LINK ? NULL : why_link(why, why->cause)->site.callee);
    if (res_call_allocates(model) || res_call_frees(model))
        why->cause = NO_LINK;
}

/* Whether the core by itself shows that the block in question is free. */
static bool is_still_free(const Explanation *why) {
    ResHeapBlock block;
    return why->subject.lineage.is_stale &&
           res_heap_block_at(why->trail.core, why->subject.lineage.freed.block.start, &block) &&
           block.is_free;
}

static bool is_caused_by(const Explanation *why, ResHopKind kind) {
    int cause = why->subject.lineage.cause;
    return cause != RES_NO_CAUSE && why_hop(why, cause)->kind == kind;
}

static bool is_fault_in_free(const Explanation *why) {
    return why->failure.kind == RES_FAILURE_ACCESS && why->subject.kind == RES_SUBJECT_BLOCK;
}

/* What the history adds to the kind.  A guess is told, but changes no kind. */
static void diagnose(Explanation *why) {
    const ResLineage *lineage = &why->subject.lineage;
    Kind kind = why->kind;
    uint64_t whole = kind == KIND_WILD_POINTER
                         ? why_find_whole_pointer(why->trail.core, why->failure.address)
                         : 0;
    if (lineage->is_stale) {
        bool frees = why->subject.kind == RES_SUBJECT_BLOCK && why_hop_count(why) <= 1;
        kind = frees ? KIND_DOUBLE_FREE : KIND_USE_AFTER_FREE;
        why->diagnosis = g_strdup(frees ? "double free" : "use after free");
    } else if (why->overflow.object) {
        if (!why_is_frame_smashed(why))
            kind = why->overflow.kind;
        why->diagnosis = why->overflow.hop == RES_NO_CAUSE
                             ? g_strconcat(why->overflow.is_read ? "read outside " : "overflow of ",
                                           why->overflow.object, NULL)
                             : g_strdup("overflow");
    } else if (is_caused_by(why, RES_HOP_ESCAPE)) {
        kind = KIND_USE_AFTER_RETURN;
        why->diagnosis = g_strdup("use after return");
    } else if (is_caused_by(why, RES_HOP_UNSET)) {
        kind = KIND_UNINITIALISED;
        why->diagnosis = g_strdup("uninitialised variable");
    } else if (is_caused_by(why, RES_HOP_FRESH)) {
        kind = KIND_UNINITIALISED;
        why->diagnosis = g_strdup("uninitialised memory");
    } else if (whole && lineage->cause == RES_NO_CAUSE) {
        g_autofree char *argument = why_argument_at(why->trail.core, whole);
        kind = KIND_TRUNCATED_POINTER;
        why->diagnosis = g_strdup_printf("truncated pointer, the low half of 0x%" PRIx64 "%s%s",
                                         whole, argument ? " in " : "", argument ? argument : "");
    } else if (lineage->whole_pointer || whole) {
        kind = KIND_TRUNCATED_POINTER;
        why->diagnosis = g_strdup("truncated pointer");
    } else if (why_needs_writer(why) && lineage->cause == RES_NO_CAUSE) {
        why->diagnosis = g_strdup("write by an unseen thread");
    } else {
        why->diagnosis = why_heap_diagnosis(why);
        if (why->diagnosis && why->subject.kind == RES_SUBJECT_BLOCK)
            kind = KIND_INVALID_FREE;
    }
    bool is_guess = why->cause != NO_LINK && why_link(why, why->cause)->grade == RES_GUESSED &&
                    why_link(why, why->cause)->site.has_position;
    /* A link may be proven, but which object or pointer the program meant never is. */
    if (why->cause != NO_LINK && why->diagnosis && !lineage->whole_pointer)
        why_link(why, why->cause)->grade = MAX(why_link(why, why->cause)->grade, RES_LIKELY);
    if (why->kind != KIND_VALUE && (!is_guess || is_still_free(why)))
        why->kind = kind;
}

static char *lack_text(const Explanation *why) {
    const char *reason = why->subject.lineage.is_stale || why->kind == KIND_DOUBLE_FREE
                             ? "the history does not show the free"
                         : why->subject.lies_earlier ? "the trail leaves the history"
                         : why_hop_count(why)        ? "the history loses the trail"
                                                     : NULL;
    if (!reason)
        return NULL;
    bool can_extend =
        why->subject.lies_earlier && !res_stop_is_final(res_suffix_stop(why->trail.suffix));
    g_autofree char *reading = why->diagnosis ? g_strconcat("likely ", why->diagnosis, "; ", NULL)
                                              : g_strdup("not found; ");
    return g_strconcat(reading, reason, can_extend ? ", and a longer one may go further" : NULL,
                       NULL);
}

static void remove_link(Explanation *why, int index) {
    g_array_remove_index(why->links, (unsigned)index);
    why->cause -= why->cause > index;
}

/* Keeps the links nearest to each end of the way to the cause, and a few beyond it. */
static void shorten(Explanation *why) {
    enum { KEPT_BEYOND_CAUSE = 3, FIRST_DROPPED = MOST_LINKS / 3 };
    while (why->cause != NO_LINK && (int)why->links->len - 1 - why->cause > KEPT_BEYOND_CAUSE)
        remove_link(why, (int)why->links->len - (why->input.source ? 2 : 1));
    while (why->links->len > MOST_LINKS)
        remove_link(why, FIRST_DROPPED + (why->cause == FIRST_DROPPED));
}

/* A guess on the way to a link would seem to be what that link rests on.  Where the trail is surer
 * than the step that tells of it, such a link only relays the value, and can go. */
static void drop_guessed_relays(Explanation *why) {
    /* What lies beyond a guessed cause is of interest only for its sake. */
    if (why->cause != NO_LINK && why_link(why, why->cause)->grade == RES_GUESSED)
        for (int i = why->cause; i < (int)why->links->len; i++)
            why_link(why, i)->grade = RES_GUESSED;
    bool is_passed = false;
    for (int i = (int)why->links->len - 1; i > 0; i--) {
        const Link *link = why_link(why, i);
        if (!link->site.has_position)
            continue;
        if (link->grade != RES_GUESSED)
            is_passed = true;
        else if (is_passed)
            remove_link(why, i);
    }
}

static void finish(Explanation *why) {
    why_add_chain(why);
    if ((why->kind == KIND_INVALID_FREE || is_fault_in_free(why)) && !why->subject.lineage.is_stale)
        why_add_ownership(why);
    why_find_input(why);
    if (why->subject.lineage.is_stale && !why->subject.lineage.freed.in_history)
        blame_unfinished_free(why);
    else if (why->subject.kind == RES_SUBJECT_HEAP && !why->subject.lineage.is_stale)
        acquit_allocator(why);
    if (!why->diagnosis)
        diagnose(why);
    if ((why->cause == NO_LINK || why_link(why, why->cause)->grade == RES_GUESSED) &&
        (why->subject.lineage.is_stale || why->kind == KIND_DOUBLE_FREE))
        why_suspect_frees(why);
    /* The store that would have overrun is the failing call itself. */
    if ((why->cause == NO_LINK || why->subject.lineage.cause == RES_NO_CAUSE) &&
        why->kind == KIND_CHECKED_OVERFLOW)
        why->cause = 0;
    if (why->subject.is_unconditional)
        why->cause = 0;
    else if (why->kind != KIND_VALUE && !why->subject.lineage.is_stale)
        why_blame_race(why);
    if (why->cause == NO_LINK && !why->lack)
        why->lack = lack_text(why);
    drop_guessed_relays(why);
    shorten(why);
}

void why_explain_failure(Explanation *why, ResSuffix *suffix) {
    init(why, suffix);
    why->failure = res_failure_read(why->trail.code);
    res_subject_init(&why->subject, &why->trail, &why->failure);
    why_follow_stray_read(why);
    grade_hops(why);
    why_add_failure(why);
    if (why->kind == KIND_OUT_OF_STACK && !why_hop_count(why) && why_add_recursion(why))
        return;
    if (why_add_threads(why))
        return;
    if (why->kind == KIND_SHRUNKEN_FILE)
        add_truncation(why);
    else if (why->subject.is_compared)
        add_comparison(why);
    why_find_overflow(why);
    finish(why);
    if (why->cause == NO_LINK || why_link(why, why->cause)->grade == RES_GUESSED)
        why_add_strings(why);
}

bool why_explain_value(Explanation *why, ResSuffix *suffix, const ResWhyValue *value,
                       GError **error) {
    init(why, suffix);
    ResSubject *subject = &why->subject;
    res_lineage_init(&subject->lineage);
    if (!why_find_question(why, value, error))
        return false;
    why_add_question(why, value);
    if (value->mask && !why_add_field(why, value))
        return true;
    subject->position = subject->datum.position;
    res_lineage_follow(&subject->lineage, &why->trail, subject->datum,
                       value->mask ? RES_ROLE_CONTEXT : RES_ROLE_VALUE);
    subject->lies_earlier = res_lineage_leaves(&subject->lineage);
    grade_hops(why);
    if (!value->mask)
        why_find_overflow(why);
    finish(why);
    return true;
}
