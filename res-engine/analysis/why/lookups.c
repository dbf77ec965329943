/* Text whose address the history has lost is still known by how the program looked it up. */
#include "analysis/why/explanation.h"
#include "corefile/reader.h"
#include "corefile/text.h"
#include "x86/abi.h"

#include <inttypes.h>

enum { MOST_HOPS = 32 };

/* Goes back over copies, up to the first that is read from an unknown address or returned. */
static ResSource origin_of(ResTrail *trail, ResDatum pointer, ResGrade *grade) {
    ResSource source = res_trail_source(trail, pointer);
    for (unsigned hops = 0; hops < MOST_HOPS; hops++) {
        if (source.returned_at &&
            res_trail_is_library(trail, res_trail_pc(trail, source.returned_at)))
            break;
        *grade = MAX(*grade, res_trail_grade(trail, &source));
        if (!res_source_copies(&source, &pointer))
            break;
        source = res_trail_source(trail, pointer);
    }
    return source;
}

/* The call whose result @source is. */
static bool find_call(ResTrail *trail, const ResSource *source, ResCall *call, ResGrade *grade) {
    ResPosition at = source->position;
    if (source->returned_at) {
        at = res_trail_after(trail, source->returned_at);
        *grade = MAX(*grade, why_grade_back_to(trail, source->datum.position, at));
        if (!res_trail_step_over(trail, &at))
            return false;
    } else if (source->kind != RES_SOURCE_SUMMARY) {
        return false;
    }
    *grade = MAX(*grade, res_trail_step_grade(trail, at));
    return source->datum.slot == RES_RAX && res_trail_call_at(trail, at, call);
}

static char *variable_name(ResTrail *trail, const ResCall *call, ResGrade *grade) {
    ResBits name = res_call_argument(trail, RES_GUESSED, call, 0);
    ResReader reader = res_reader_at(trail->core, name.value);
    const char *text = res_read_string(&reader);
    if (!res_bits_is_exact(name) || reader.failed)
        return NULL;
    *grade = MAX(*grade, res_call_argument_grade(trail, call, 0));
    g_autofree char *safe = res_escape(text);
    return g_strconcat("$", safe, NULL);
}

/* Whether @source is main's second parameter. */
static bool is_argument_vector(ResTrail *trail, const ResSource *source) {
    return source->kind == RES_SOURCE_EARLIER && source->datum.slot == res_abi_argument(1) &&
           res_suffix_stop(trail->suffix) == RES_STOP_OUTERMOST &&
           res_trail_lwp(trail, source->position) == res_core_process(trail->core)->pid;
}

static char *argument_name(ResTrail *trail, const ResSource *load, ResGrade *grade) {
    uint64_t offset = load->values.op->immediate, count;
    ResSource base = origin_of(trail, res_source_operand(load, 0), grade);
    if (res_source_is(&base, RES_OP_ADD) && base.values.op->args[1] == RES_SLOT_IMMEDIATE) {
        offset += base.values.args[1].value;
        base = origin_of(trail, res_source_operand(&base, 0), grade);
    }
    return is_argument_vector(trail, &base) && why_argument_count(trail->core, &count) &&
                   offset / RES_ABI_WORD < count
               ? g_strdup_printf("argv[%" PRIu64 "]", offset / RES_ABI_WORD)
               : NULL;
}

char *why_parsed_lookup(ResTrail *trail, const ResSource *source, ResGrade *grade) {
    ResCall parser, call;
    if (source->kind != RES_SOURCE_SUMMARY ||
        !res_trail_call_at(trail, source->position, &parser) ||
        parser.model->role != RES_CALL_PARSES)
        return NULL;
    ResSlot slot = res_abi_argument((unsigned)parser.model->source);
    ResSource origin =
        origin_of(trail, res_datum_in_register(parser.position, slot, RES_ABI_WORD), grade);
    if (find_call(trail, &origin, &call, grade))
        return call.name && res_names_list("getenv secure_getenv", call.name)
                   ? variable_name(trail, &call, grade)
                   : NULL;
    return res_source_is(&origin, RES_IR_LOAD) && origin.values.op->args[0] != RES_SLOT_NONE
               ? argument_name(trail, &origin, grade)
               : NULL;
}
