/* Where a question about a value begins: in which thread, and with which bytes or bits. */
#include "analysis/why/explanation.h"
#include "corefile/text.h"
#include "suffix/suffix_private.h"
#include "trail/field.h"
#include "x86/abi.h"

#include <inttypes.h>

static bool is_private_stack(ResTrail *trail, const ResWhyValue *value) {
    const ResThread *thread = res_suffix_find_thread(trail->suffix, value->lwp);
    const ResMapping *stack =
        res_core_mapping_at(trail->core, thread->registers.slots[RES_RSP].value);
    return stack && res_range_contains(stack->range, value->memory.start) &&
           !res_ranges_overlap(res_suffix_shared(trail->suffix), value->memory);
}

static bool check_memory(const ResCore *core, const ResWhyValue *value, GError **error) {
    const ResMapping *mapping = res_core_mapping_at(core, value->memory.start);
    if (!mapping)
        return res_fail(error, RES_ERROR_HISTORY, "%s is at 0x%" PRIx64 ", where nothing is mapped",
                        value->name, value->memory.start);
    return mapping->kind != RES_MEMORY_CONSTANT ||
           res_fail(error, RES_ERROR_HISTORY, "%s is code or read-only data, which does not change",
                    value->name);
}

bool why_find_question(Explanation *why, const ResWhyValue *value, GError **error) {
    ResTrail *trail = &why->trail;
    ResDatum *datum = &why->subject.datum;
    res_trail_select(trail, value->lwp);
    /* What is a thread's own stays as it is until that thread runs. */
    ResPosition own = res_suffix_step_from(trail->suffix, value->lwp, value->position);
    if (value->memory.start < value->memory.end) {
        *datum = res_datum_in_memory(is_private_stack(trail, value) ? own : value->position,
                                     value->memory);
        return check_memory(trail->core, value, error);
    }
    *datum = res_datum_in_register(own, value->slot, value->size);
    for (unsigned i = 0; i < value->frame; i++)
        if (!res_trail_leave_frame(trail, &datum->position))
            return res_fail(
                error, RES_ERROR_HISTORY,
                "%s is in a register of a frame that made its call before the history begins",
                value->name);
    return true;
}

/* What @bytes hold of the field, if a layer that may be shown at @grade knows it; else NULL. */
static char *field_text(ResTrail *trail, const ResDatum *bytes, const ResWhyValue *value,
                        ResGrade *grade) {
    for (ResGrade layer = *grade; layer <= MAX(*grade, RES_LIKELY); layer++) {
        ResBits bits = res_field_bits(res_trail_bits(trail, layer, bytes), value->mask);
        if (!res_bits_is_exact(bits))
            continue;
        unsigned unused = 64 - (unsigned)__builtin_popcountll(value->mask);
        *grade = layer;
        return value->is_signed
                   ? g_strdup_printf("%" PRId64, (int64_t)(bits.value << unused) >> unused)
                   : g_strdup_printf("%" PRIu64, bits.value);
    }
    return NULL;
}

static char *whole_text(ResTrail *trail, ResDatum datum, ResGrade *grade) {
    ResGrade known = why_value_grade(trail, &datum);
    if (known > MAX(*grade, RES_LIKELY) || datum.size > RES_ABI_WORD)
        return NULL;
    *grade = MAX(*grade, known);
    datum.bits = res_trail_bits(trail, known, &datum);
    const ResType *type = NULL;
    g_free(why_name_datum(trail, *grade, datum, &type));
    return type ? why_typed_text(trail, &datum, type)
                : why_number_text(trail, &datum, RES_ROLE_VALUE);
}

void why_add_question(Explanation *why, const ResWhyValue *value) {
    ResTrail *trail = &why->trail;
    const ResDatum *datum = &why->subject.datum;
    ResPosition own = res_suffix_step_from(trail->suffix, value->lwp, datum->position);
    ResGrade grade =
        MAX(res_trail_step_grade(trail, own), res_trail_step_grade(trail, datum->position));
    char *text =
        value->mask ? field_text(trail, datum, value, &grade) : whole_text(trail, *datum, &grade);
    g_autofree char *name = res_escape(value->name);
    char *what = text
                     ? g_strdup_printf("was running, and %s was %s", name, text)
                     : g_strconcat("was running; what follows is the latest write to ", name, NULL);
    why_add_link(why, why_site_of_step(trail, own), grade, what)->value = text;
}

bool why_add_field(Explanation *why, const ResWhyValue *value) {
    ResTrail *trail = &why->trail;
    ResSubject *subject = &why->subject;
    ResFieldWrite write = res_trail_field_write(trail, subject->datum, value->mask);
    subject->lies_earlier = write.source.kind == RES_SOURCE_EARLIER;
    g_autofree char *name = res_escape(value->name);
    if (write.source.kind == RES_SOURCE_EARLIER || write.source.kind == RES_SOURCE_UNSEEN ||
        res_trail_summary(trail, write.source.position) == RES_SUMMARY_STRETCH) {
        why->lack = g_strconcat("not found; the history shows no write to ", name, NULL);
        return false;
    }
    Site site = why_site_of_step(trail, write.source.position);
    why->datum_grade = MAX(write.grade, why_link(why, 0)->grade);
    const char *text = why_link(why, 0)->value;
    why->cause = (int)why->links->len;
    why_add_link(why, site, MAX(why->datum_grade, res_trail_step_grade(trail, site.position)),
                 g_strconcat("set ", name, text ? " to " : NULL, text, NULL))
        ->value = g_strdup(text);
    subject->datum = write.value;
    return write.has_value;
}
