/* The answer of res-could -preempted. */
#include "analysis/hypothesis.h"
#include "analysis/place.h"
#include "analysis/style.h"
#include "corefile/variables.h"

#include <inttypes.h>

static const struct {
    const char *answer, *reason;
    ResGrade grade; /* RES_GRADE_COUNT for none */
} verdicts[] = {
    [RES_INTRUSION_FORCED] = {"yes", "forced", RES_LIKELY},
    [RES_INTRUSION_UNSEEN] = {"yes", "unseen-write", RES_LIKELY},
    [RES_INTRUSION_CHOSEN] = {"yes", "chosen", RES_GUESSED},
    [RES_INTRUSION_POSSIBLE] = {"yes", "other-order", RES_GUESSED},
    [RES_INTRUSION_UNDECIDED] = {"undecided", "not-found", RES_GRADE_COUNT},
    [RES_INTRUSION_UNORDERED] = {"undecided", "unordered", RES_GRADE_COUNT},
    [RES_INTRUSION_EXCLUDED] = {"no", "excluded", RES_LIKELY},
    [RES_INTRUSION_HARMLESS] = {"no", "no-conflict", RES_LIKELY},
    [RES_INTRUSION_ATOMIC] = {"no", "one-event", RES_LIKELY},
};

/* NULL if it has none. */
static char *name_memory(ResCore *core, int lwp, ResRange range) {
    size_t thread = 0;
    while (res_core_thread(core, thread)->lwp != lwp)
        thread++;
    g_autoptr(ResScope) scope = res_scope_new(
        &(ResState){.core = core, .registers = &res_core_thread(core, thread)->registers});
    g_auto(ResName) name = {0};
    return range.start < range.end && res_scope_name(scope, range, &name) ? g_strdup(name.text)
                                                                          : NULL;
}

static void print_json(const ResReport *report, ResCore *core, int lwp,
                       const ResIntrusion *intrusion, const char *name) {
    ResIntrusionKind kind = intrusion->kind;
    json_t *row = json_pack(
        "{s:s, s:s, s:i, s:s*, s:s*}", "answer", verdicts[kind].answer, "reason",
        verdicts[kind].reason, "lwp", lwp, "grade",
        verdicts[kind].grade == RES_GRADE_COUNT ? NULL : res_grade_name(verdicts[kind].grade),
        "name", name);
    if (kind <= RES_INTRUSION_POSSIBLE)
        json_object_set_new(row, "in_history", json_boolean(kind != RES_INTRUSION_POSSIBLE));
    if (intrusion->range.end)
        json_object_set_new(row, "address", res_json_hex(intrusion->range.start));
    if (intrusion->lwp) {
        json_t *intruder = json_pack("{s:i, s:I, s:b}", "lwp", intrusion->lwp, "position",
                                     (json_int_t)intrusion->position, "writes", intrusion->writes);
        json_object_update_new(intruder, res_place_json(core, intrusion->pc));
        json_object_set_new(row, "intruder", intruder);
    }
    res_report_object(report, row);
}

/* "LWP 7 writes sink in rotate (crowd.c:22)" */
static char *access_text(const ResReport *report, ResCore *core, const ResIntrusion *intrusion,
                         const char *memory) {
    g_autofree char *place = res_style_place(report, core, intrusion->pc);
    return g_strdup_printf("LWP %d %s %s in %s", intrusion->lwp,
                           intrusion->writes ? "writes" : "reads", memory, place);
}

static void print_text(const ResReport *report, ResCore *core, int lwp,
                       const ResIntrusion *intrusion, const char *memory) {
    FILE *out = report->out;
    g_autofree char *access = intrusion->lwp ? access_text(report, core, intrusion, memory) : NULL;
    ResCountText back = res_count_text(intrusion->position);
    const char *plural = res_plural(intrusion->position);
    switch (intrusion->kind) {
    case RES_INTRUSION_FORCED:
        fprintf(
            out,
            "Yes: %s meanwhile, %s step%s back [likely].\nNo order without that fits the core.\n",
            access, back.text, plural);
        break;
    case RES_INTRUSION_UNSEEN:
        fprintf(out,
                "Yes: %s changes between two of its uses by LWP %d [likely].\n"
                "That needs a writer that the history does not show there, such as a thread that "
                "has exited.\n",
                memory, lwp);
        break;
    case RES_INTRUSION_CHOSEN:
        fprintf(out,
                "Yes: %s meanwhile, %s step%s back [guessed].\nThat is this history's order; "
                "others may fit too.\n",
                access, back.text, plural);
        break;
    case RES_INTRUSION_POSSIBLE:
        fprintf(out,
                "Yes: in another order that fits the core, %s meanwhile [guessed].\n"
                "res-could -assume -preempted switches to it.\n",
                access);
        break;
    case RES_INTRUSION_UNDECIDED:
        fputs("Undecided: no order with it was found, but not every one is ruled out.\n", out);
        break;
    case RES_INTRUSION_UNORDERED:
        fputs("Undecided: the order of the threads is not worked out that far back.\n", out);
        break;
    case RES_INTRUSION_EXCLUDED:
        fprintf(out,
                "No: every order of the history's steps with that breaks a lock or contradicts a "
                "value [likely].\n"
                "%s, but not meanwhile.\n",
                access);
        break;
    case RES_INTRUSION_HARMLESS:
        fprintf(out,
                "No, not to any effect: no other thread's step in the history conflicts with what "
                "LWP %d uses there [likely].\n",
                lwp);
        break;
    case RES_INTRUSION_ATOMIC:
        fprintf(out,
                "No, not to any effect: at most one instruction of LWP %d uses contested memory "
                "there [likely].\n",
                lwp);
        break;
    }
}

void res_report_preemption(const ResReport *report, ResCore *core, int lwp,
                           const ResIntrusion *intrusion, bool assumed) {
    ResIntrusion told = *intrusion;
    if (assumed && told.kind == RES_INTRUSION_POSSIBLE)
        told.kind = RES_INTRUSION_CHOSEN;
    g_autofree char *name = name_memory(core, lwp, told.range);
    g_autofree char *address = g_strdup_printf("*0x%" PRIx64, told.range.start);
    if (report->json)
        print_json(report, core, lwp, &told, name);
    else
        print_text(report, core, lwp, &told, name ? name : address);
}
