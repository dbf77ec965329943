/* An assertion that failed in musl, which unlike glibc keeps no message. */
#include "analysis/why/explanation.h"
#include "corefile/reader.h"
#include "corefile/text.h"
#include "x86/abi.h"

#define MUSL_FORMAT "Assertion failed: %s (%s: %s: %d)\n"

/* From the signal out to __assert_fail; from its entry to its format; and from the signal back to
 * the call, across the printing. */
enum { FRAMES_SEARCHED = 6, INSTRUCTIONS_SEARCHED = 12, STEPS_SEARCHED = 1 << 16 };

static bool mentions_format(const ResCore *core, const ResInstruction *instruction) {
    for (unsigned i = 0; i < instruction->op_count; i++)
        if (res_reader_starts_with(res_reader_at(core, instruction->ops[i].immediate), MUSL_FORMAT))
            return true;
    return false;
}

/* A stripped static program has no name for it, but it is what prints that format. */
static bool calls_assert_fail(ResTrail *trail, const ResInstruction *call) {
    const char *name = res_trail_callee_name(trail, call);
    if (name || call->indirect)
        return g_strcmp0(name, "__assert_fail") == 0;
    const ResInstruction *at = res_code_at(trail->code, call->target);
    for (unsigned i = 0; i < INSTRUCTIONS_SEARCHED && at && at->control == RES_CONTROL_NEXT;
         i++, at = res_code_at(trail->code, at->address + at->length))
        if (mentions_format(trail->core, at))
            return true;
    return false;
}

const ResInstruction *why_silent_assertion(Explanation *why) {
    if (why->failure.kind != RES_FAILURE_ABORT || why->failure.abort != RES_ABORT_SILENT)
        return NULL;
    g_autoptr(GArray) frames =
        res_core_unwind(why->trail.core, &why->failure.registers, FRAMES_SEARCHED, NULL);
    for (unsigned i = 1; i < frames->len; i++) {
        const ResInstruction *call =
            res_flow_call_before(why->trail.flow, g_array_index(frames, ResFrame, i).pc);
        if (call && calls_assert_fail(&why->trail, call))
            return call;
    }
    return NULL;
}

/* What the history's @layer shows that @call was given, or "". */
static const char *failed_check(ResTrail *trail, ResGrade layer, const ResInstruction *call) {
    for (ResPosition at = res_trail_before(trail, 0); at <= MIN(trail->steps, STEPS_SEARCHED);
         at = res_trail_before(trail, at)) {
        if (res_trail_pc(trail, at) != call->address)
            continue;
        ResBits address = res_trail_register(trail, layer, at, res_abi_argument(0));
        ResReader bytes = res_reader_at(trail->core, address.value);
        return res_bits_is_exact(address) ? res_read_string(&bytes) : "";
    }
    return "";
}

char *why_assertion_text(ResTrail *trail, const ResInstruction *call) {
    const char *proven = failed_check(trail, RES_PROVEN, call);
    g_autofree char *check = res_escape(*proven ? proven : failed_check(trail, RES_LIKELY, call));
    if (!*check)
        return g_strdup("failed an assertion");
    return g_strdup_printf("failed %s `%.*s`", *proven ? "the assertion" : "an assertion, likely",
                           RES_ABORT_MESSAGE_SIZE, check);
}
