/* Where threads meet, the cause is seldom where a value was made.  It is the write that came too
 * early or too late for the failing thread. */
#include "analysis/why/explanation.h"
#include "reorder/avoid.h"
#include "reorder/races.h"

/* Bounds on the time that the search beside the trail takes. */
enum { MOST_SOURCES = 128, MOST_LOADS = 4 };

/* Another thread's store, and the failing thread's load of what it left. */
typedef struct {
    ResSource store;
    ResPosition load;
    ResGrade grade; /* of the way from the failure to the store */
} Handover;

typedef struct {
    Explanation *why;
    ResTrail *trail;
    int lwp; /* that failed */
    ResRecord record;
    bool has_record;
    unsigned sources;
    Handover newest; /* its load is 0 until there is one */
} Inquiry;

static ResRecord *record_of(Inquiry *inquiry) {
    if (!inquiry->has_record)
        res_record_init(&inquiry->record, inquiry->trail->suffix);
    inquiry->has_record = true;
    return &inquiry->record;
}

static bool is_remote_store(const Inquiry *inquiry, const ResSource *source) {
    return res_source_is(source, RES_IR_STORE) &&
           res_trail_lwp(inquiry->trail, source->position) != inquiry->lwp &&
           res_suffix_contested_write(inquiry->trail->suffix, source->position);
}

static bool find_pair(Inquiry *inquiry, ResPosition store, ResPosition load, ResPair *pair) {
    const ResRecord *record = record_of(inquiry);
    *pair = (ResPair){res_record_move_at(record, store), res_record_move_at(record, load)};
    return record->failing != RES_NO_MOVE && pair->earlier < pair->later &&
           pair->later != RES_NO_MOVE && store <= record->schedule->horizon &&
           res_record_contested(record, pair->later, false);
}

/* A thread that makes its check again was only waiting for the store. */
static bool spoils_check(const ResRecord *record, ResPair pair) {
    uint32_t check = res_record_access_before(
        record, record->failing, res_record_contested(record, pair.later, false)->range,
        pair.earlier);
    return check != RES_NO_MOVE && !res_record_repeats(record, check, pair.later);
}

/* Whether the failure hangs on the store's having come before the load. */
static bool is_untimely(Inquiry *inquiry, ResPosition store, ResPosition load) {
    ResPair pair;
    return find_pair(inquiry, store, load, &pair) &&
           (spoils_check(&inquiry->record, pair) ||
            res_pair_outcome(&inquiry->record, pair) == RES_OUTCOME_PASSES);
}

static bool races(Inquiry *inquiry, ResPosition store, ResPosition load) {
    ResPair pair;
    return find_pair(inquiry, store, load, &pair) && res_pair_races(&inquiry->record, pair) &&
           !res_pair_has_single_order(&inquiry->record, pair);
}

static bool has_cause_in_history(const Explanation *why) {
    return why->cause != NO_LINK && why_link(why, why->cause)->site.has_position;
}

/* The hops up to the cause, or else all. */
static int count_hops(const Explanation *why) {
    int cause = why->subject.lineage.cause;
    return cause == RES_NO_CAUSE ? why_hop_count(why) : cause + 1;
}

/* Drops the links from @first on. */
static void cut_links(Explanation *why, int first) {
    g_array_set_size(why->links, (unsigned)first);
    why->cause = why->cause < first ? why->cause : NO_LINK;
}

static void drop_suspects(Explanation *why) {
    int kept = (int)why->links->len;
    while (kept > 1 && !why_link(why, kept - 1)->site.has_position)
        kept--;
    cut_links(why, kept);
}

/* On the trail */

static int find_link(const Explanation *why, ResPosition position) {
    for (int i = 1; i < (int)why->links->len; i++)
        if (why_link(why, i)->site.has_position && why_link(why, i)->site.position == position)
            return i;
    return NO_LINK;
}

/* Returns whether the cause is now the store by which the value came to the failing thread. */
static bool blame_delivery(Inquiry *inquiry) {
    Explanation *why = inquiry->why;
    for (int i = 1; i < count_hops(why); i++) {
        const ResSource *store = &why_hop(why, i)->source;
        if (!is_remote_store(inquiry, store))
            continue;
        Site site = why_site_of_step(inquiry->trail, store->position);
        int link = find_link(why, site.position);
        ResPosition load = why_hop(why, i - 1)->position;
        if (link == NO_LINK)
            return has_cause_in_history(why) && !site.callee &&
                   why_sites_share_line(&site, &why_link(why, why->cause)->site);
        if (link == why->cause)
            return !site.callee;
        bool is_lost = !has_cause_in_history(why);
        if (!(is_lost &&
              (res_suffix_intrudes(inquiry->trail->suffix, store->position, inquiry->lwp) ||
               races(inquiry, store->position, load))) &&
            !is_untimely(inquiry, store->position, load))
            return false;
        drop_suspects(why);
        why->cause = link;
        return true;
    }
    return false;
}

/* The failing thread's oldest load of contested memory on the trail, or NULL. */
static const ResSource *find_shared_load(const Inquiry *inquiry) {
    const ResSource *oldest = NULL;
    const ResSchedule *schedule = res_suffix_schedule(inquiry->trail->suffix);
    for (int i = 0; i < count_hops(inquiry->why); i++) {
        const ResSource *source = &why_hop(inquiry->why, i)->source;
        if (res_source_is(source, RES_IR_LOAD) &&
            res_trail_lwp(inquiry->trail, source->position) == inquiry->lwp &&
            res_ranges_overlap(&schedule->contested, res_range(source->values.address.value, 1)))
            oldest = source;
    }
    return oldest;
}

/* Whether the value was read just before another thread would have written a better one. */
static bool blame_pending_store(Inquiry *inquiry) {
    Explanation *why = inquiry->why;
    const ResSource *load = find_shared_load(inquiry);
    ResDatum memory;
    if (!load || !res_source_copies(load, &memory))
        return false;
    ResRecord *record = record_of(inquiry);
    uint32_t read = res_record_move_at(record, load->position);
    g_autoptr(ResTrial) trial = read != RES_NO_MOVE && record->failing != RES_NO_MOVE &&
                                        res_record_contested(record, read, false)
                                    ? res_pair_avoid(record, (ResPair){read, RES_NO_MOVE})
                                    : NULL;
    Site site;
    if (!trial || !why_site_of_code(inquiry->trail, trial->steps.items[trial->reversal].pc, &site))
        return false;
    g_autofree char *name =
        why_name_memory(inquiry->trail, RES_GUESSED, load->position, &memory, NULL);
    drop_suspects(why);
    why->cause = (int)why->links->len;
    why_add_link(
        why, site, RES_GUESSED,
        g_strdup_printf("had yet to set %s, which was read too early", name ? name : "the value"))
        ->lwp = record->threads[trial->steps.items[trial->reversal].thread]->lwp;
    return true;
}

/* Beside the trail */

/* Notes the store that @datum came from.  If @is_address, also those that it was computed from. */
static void trace(Inquiry *inquiry, ResDatum datum, ResGrade grade, bool is_address) {
    while (datum.slot != RES_SLOT_IMMEDIATE && datum.slot != RES_RSP &&
           inquiry->sources++ < MOST_SOURCES) {
        ResSource source = res_trail_source(inquiry->trail, datum);
        if (source.kind != RES_SOURCE_OPERATION)
            return;
        grade = MAX(grade, res_trail_grade(inquiry->trail, &source));
        if (res_trail_lwp(inquiry->trail, source.position) != inquiry->lwp) {
            if (is_remote_store(inquiry, &source) &&
                (!inquiry->newest.load || datum.position < inquiry->newest.load) &&
                (races(inquiry, source.position, datum.position) ||
                 is_untimely(inquiry, source.position, datum.position)))
                inquiry->newest = (Handover){source, datum.position, grade};
            return;
        }
        if (res_source_copies(&source, &datum))
            continue;
        for (unsigned i = 0; is_address && source.values.op->code < RES_IR_LOAD && i < 2; i++)
            if (source.values.op->args[i] != RES_SLOT_NONE)
                trace(inquiry, res_source_operand(&source, i), grade, true);
        return;
    }
}

static void trace_operands(Inquiry *inquiry, int index) {
    const ResHop *hop = why_hop(inquiry->why, index);
    if (hop->kind != RES_HOP_COMPUTE || hop->source.kind != RES_SOURCE_OPERATION ||
        res_trail_lwp(inquiry->trail, hop->position) != inquiry->lwp)
        return;
    for (unsigned i = 0; i < 2; i++)
        if (hop->source.values.op->args[i] != RES_SLOT_NONE)
            trace(inquiry, res_source_operand(&hop->source, i), why_hop_grade(inquiry->why, index),
                  false);
}

/* A value that nothing wrote may have been read from the wrong place. */
static void trace_addresses(Inquiry *inquiry) {
    const Explanation *why = inquiry->why;
    for (int i = 0, loads = 0; i < count_hops(why) && loads < MOST_LOADS; i++) {
        const ResSource *load = &why_hop(why, i)->source;
        if (!res_source_is(load, RES_IR_LOAD) || load->values.op->args[0] == RES_SLOT_NONE ||
            res_source_uses_frame(inquiry->trail, load) ||
            res_trail_lwp(inquiry->trail, load->position) != inquiry->lwp)
            continue;
        loads++;
        trace(inquiry, res_source_operand(load, 0), why_hop_grade(why, i), true);
    }
}

static void blame_handover(Inquiry *inquiry) {
    Explanation *why = inquiry->why;
    ResTrail *trail = inquiry->trail;
    const ResDatum *stored = &inquiry->newest.store.datum;
    Site site = why_site_of_step(trail, inquiry->newest.store.position);
    ResGrade grade = MAX(inquiry->newest.grade, RES_LIKELY);
    const ResType *type = NULL;
    g_autofree char *name = why_name_memory(trail, grade, site.position, stored, &type);
    g_autofree char *value = why_value_grade(trail, stored) > grade ? NULL
                             : type ? why_typed_text(trail, stored, type)
                                    : why_number_text(trail, stored, RES_ROLE_VALUE);
    if (has_cause_in_history(why))
        cut_links(why, why->cause + 1);
    drop_suspects(why);
    why->cause = (int)why->links->len;
    char *what =
        g_strdup_printf("set %s%s%s, in a race with the failing thread's read",
                        name ? name : "shared memory", value ? " to " : "", value ? value : "");
    why_add_link(why, site, grade, what)->value = g_steal_pointer(&value);
}

static void blame_store_beside(Inquiry *inquiry) {
    const Explanation *why = inquiry->why;
    if (why->subject.lineage.cause != RES_NO_CAUSE)
        trace_operands(inquiry, why->subject.lineage.cause);
    else if (!has_cause_in_history(why))
        trace_addresses(inquiry);
    if (inquiry->newest.load)
        blame_handover(inquiry);
}

void why_blame_race(Explanation *why) {
    if (!res_suffix_schedule(why->trail.suffix) || why->overflow.object || why->input.source)
        return;
    Inquiry inquiry = {.why = why, .trail = &why->trail, .lwp = why_link(why, 0)->lwp};
    if (!blame_delivery(&inquiry) && !why_needs_writer(why) && !blame_pending_store(&inquiry))
        blame_store_beside(&inquiry);
    if (inquiry.has_record)
        res_record_deinit(&inquiry.record);
}
