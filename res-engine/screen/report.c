/* A screening, for people and as JSON. */
#include "analysis/place.h"
#include "analysis/style.h"
#include "screen/screen.h"

#include <inttypes.h>

static const char *const kind_names[] = {
    [RES_FINDING_MACHINE_CHECK] = "machine-check",
    [RES_FINDING_FILE] = "file",
    [RES_FINDING_FAULT] = "fault",
    [RES_FINDING_RESULT] = "result",
    [RES_FINDING_REGISTER] = "register",
    [RES_FINDING_MEMORY] = "memory",
    [RES_FINDING_VALUE] = "value",
    [RES_FINDING_NO_PATH] = "no-path",
    [RES_FINDING_WITNESS] = "witness",
    [RES_FINDING_PATH] = "path",
    [RES_FINDING_DOUBT] = "doubt",
};

const char *res_verdict_name(ResVerdict verdict) {
    static const char *const names[] = {"hardware", "consistent", "inconclusive"};
    return names[verdict];
}

static json_t *finding_json(ResCore *core, const ResFinding *finding) {
    json_t *object =
        json_pack("{s:s, s:s}", "kind", kind_names[finding->kind], "what", finding->what);
    if (finding->pc)
        json_object_update_new(object, res_place_json(core, finding->pc));
    if (finding->address)
        json_object_set_new(object, "address", res_json_hex(finding->address));
    if (finding->register_name)
        json_object_set_new(object, "register", json_string(finding->register_name));
    if (finding->expected == finding->found)
        return object;
    json_t *bits = json_array();
    for (uint64_t left = finding->expected ^ finding->found; left; left &= left - 1)
        json_array_append_new(bits, json_integer(__builtin_ctzll(left)));
    json_object_set_new(object, "expected", res_json_hex(finding->expected));
    json_object_set_new(object, "found", res_json_hex(finding->found));
    json_object_set_new(object, "bits", bits);
    return object;
}

static void print_json(const ResReport *report, ResCore *core, const ResScreening *screening) {
    json_t *evidence = json_array();
    for (guint i = 0; i < screening->evidence->len; i++)
        json_array_append_new(
            evidence, finding_json(core, &g_array_index(screening->evidence, ResFinding, i)));
    bool graded = screening->verdict != RES_VERDICT_INCONCLUSIVE;
    res_report_object(report,
                      json_pack("{s:s, s:s?, s:o}", "verdict", res_verdict_name(screening->verdict),
                                "grade", graded ? res_grade_name(screening->grade) : NULL,
                                "evidence", evidence));
}

static void print_finding(const ResReport *report, const ResFinding *finding) {
    fprintf(report->out, "  %s.\n", finding->what);
    uint64_t left = finding->expected ^ finding->found;
    if (!left)
        return;
    fprintf(report->out, "    expected 0x%016" PRIx64 "\n    found    0x%016" PRIx64 "   bit%s",
            finding->expected, finding->found, left & (left - 1) ? "s" : "");
    for (const char *separator = " "; left; left &= left - 1, separator = ", ")
        fprintf(report->out, "%s%d", separator, __builtin_ctzll(left));
    fputc('\n', report->out);
}

void res_report_screening(const ResReport *report, ResCore *core, const ResScreening *screening) {
    if (report->json) {
        print_json(report, core, screening);
        return;
    }
    g_autoptr(GString) line = g_string_new("Verdict: ");
    res_style_append(report, line,
                     screening->verdict == RES_VERDICT_HARDWARE ? RES_STYLE_HIGHLIGHT
                                                                : RES_STYLE_PLAIN,
                     res_verdict_name(screening->verdict));
    if (screening->verdict != RES_VERDICT_INCONCLUSIVE)
        g_string_append_printf(line, " [%s]", res_grade_name(screening->grade));
    res_style_print(report, line);
    for (guint i = 0; i < screening->evidence->len; i++)
        print_finding(report, &g_array_index(screening->evidence, ResFinding, i));
}
