/* An explanation for people, and as JSON. */
#include "analysis/place.h"
#include "analysis/source.h"
#include "analysis/style.h"
#include "analysis/why/explanation.h"

#include <string.h>

static char *signal_text(int signal) {
    const char *name = sigabbrev_np(signal);
    return !signal ? g_strdup("No signal")
           : name  ? g_strconcat("SIG", name, NULL)
                   : g_strdup_printf("Signal %d", signal);
}

static char *source_text(ResSources *sources, const Site *site) {
    return site->line.file ? res_sources_text(sources, &site->line) : NULL;
}

/* For people */

static void append_link(const ResReport *report, GString *line, ResCore *core, const Link *link) {
    const Site *site = &link->site;
    g_autofree char *name = site->line.file
                                ? res_abbreviate(res_place_name(core, site->function, site->pc))
                            : res_core_module_at(core, site->pc) ? res_place_text(core, site->pc)
                                                                 : g_strdup("unknown code");
    res_style_append(report, line, RES_STYLE_FUNCTION, name);
    if (site->line.file) {
        g_autofree char *place = res_line_text(&site->line);
        g_string_append(line, " (");
        res_style_append(report, line, RES_STYLE_FILENAME, place);
        g_string_append_c(line, ')');
    }
    if (link->lwp != res_core_thread(core, 0)->lwp)
        g_string_append_printf(line, " in LWP %d", link->lwp);
    g_string_append_printf(line, " %s", link->what);
}

static void append_grade(const ResReport *report, GString *line, ResGrade grade, const Site *site) {
    g_string_append(line, "  [");
    res_style_append(report, line, grade == RES_GUESSED ? RES_STYLE_HIGHLIGHT : RES_STYLE_PLAIN,
                     res_grade_name(grade));
    if (site && site->has_position)
        g_string_append_printf(line, ", %s step%s back", res_count_text(site->position).text,
                               res_plural(site->position));
    g_string_append_c(line, ']');
}

static void print_failure(const ResReport *report, const Explanation *why) {
    g_autofree char *signal = signal_text(why->failure.signal);
    g_autoptr(GString) line = g_string_new(signal);
    const Link *link = why_link(why, 0);
    g_string_append(line, ": ");
    append_link(report, line, why->trail.core, link);
    if (link->grade != RES_PROVEN)
        append_grade(report, line, link->grade, NULL);
    res_style_print(report, line);
}

/* Where there is no cause, the nearest to it that is more than a guess. */
static void print_oldest(const ResReport *report, const Explanation *why) {
    int oldest = (int)why->links->len - 1;
    while (oldest > 0 && why_link(why, oldest)->grade == RES_GUESSED)
        oldest--;
    if (why->cause != NO_LINK || !why->lack || !oldest)
        return;
    const Link *link = why_link(why, oldest);
    g_autoptr(GString) line = g_string_new("Before:  ");
    append_link(report, line, why->trail.core, link);
    append_grade(report, line, link->grade, &link->site);
    res_style_print(report, line);
}

static void print_cause(const ResReport *report, const Explanation *why) {
    if (why->cause == 0 || (why->cause == NO_LINK && !why->lack))
        return;
    g_autoptr(GString) line = g_string_new(why->kind == KIND_VALUE ? "Origin:  " : "Cause:   ");
    if (why->cause == NO_LINK) {
        g_string_append(line, why->lack);
    } else {
        const Link *cause = why_link(why, why->cause);
        if (why->diagnosis)
            g_string_append_printf(line, "%s: ", why->diagnosis);
        append_link(report, line, why->trail.core, cause);
        append_grade(report, line, cause->grade, &cause->site);
    }
    res_style_print(report, line);
}

static void print_chain(const ResReport *report, const Explanation *why) {
    g_autoptr(ResSources) sources = res_sources_new();
    g_autoptr(GString) line = g_string_new(NULL);
    int width = (int)strlen("back");
    for (int i = 0; i < (int)why->links->len; i++)
        width = MAX(width, (int)strlen(res_count_text(why_link(why, i)->site.position).text));
    for (int i = 0; i < (int)why->links->len; i++) {
        const Link *link = why_link(why, i);
        g_string_printf(line, "%c %*s  ", i == why->cause ? '>' : ' ', width,
                        link->site.has_position ? res_count_text(link->site.position).text : "");
        int indent = (int)(line->len + strlen("guessed  "));
        res_style_grade(report, line, link->grade);
        append_link(report, line, why->trail.core, link);
        res_style_print(report, line);
        g_autofree char *source = source_text(sources, &link->site);
        if (source && *source &&
            !(i && why_sites_share_line(&link->site, &why_link(why, i - 1)->site))) {
            g_string_printf(line, "%*s    ", indent, "");
            res_style_append(report, line, RES_STYLE_METADATA, source);
            res_style_print(report, line);
        }
    }
}

static void print_input(const ResReport *report, const Explanation *why) {
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "Input:   the %s derives from %s", why_subject_name(why->subject.kind),
                    why->input.what);
    append_grade(report, line, why->input.grade, NULL);
    res_style_print(report, line);
}

static void print_text(const ResReport *report, const Explanation *why) {
    if (why->kind != KIND_VALUE)
        print_failure(report, why);
    print_cause(report, why);
    if (why->input.source)
        print_input(report, why);
    Rating rating = why_rate(why);
    if (rating.reason)
        fprintf(report->out, "Exploitability: %s; %s\n", rating.level, rating.reason);
    fputc('\n', report->out);
    print_chain(report, why);
}

/* JSON */

static json_t *link_json(const Explanation *why, ResSources *sources, int index) {
    const Link *link = why_link(why, index);
    const Site *site = &link->site;
    g_autofree char *function = res_place_name(why->trail.core, site->function, site->pc);
    g_autofree char *source = source_text(sources, site);
    json_t *object = json_pack("{s:i, s:o, s:s, s:n, s:n, s:s, s:s, s:s*, s:s*}", "lwp", link->lwp,
                               "pc", res_json_hex(site->pc), "function", function, "file", "line",
                               "grade", res_grade_name(link->grade), "what", link->what, "value",
                               link->value, "source", source);
    if (site->line.file)
        res_json_set_line(object, &site->line);
    if (site->has_position)
        json_object_set_new(object, "position", json_integer((json_int_t)site->position));
    return object;
}

static json_t *explanation_json(const Explanation *why) {
    g_autoptr(ResSources) sources = res_sources_new();
    json_t *chain = json_array();
    for (int i = 0; i < (int)why->links->len; i++)
        json_array_append_new(chain, link_json(why, sources, i));
    const Input *input = &why->input;
    json_t *object =
        json_pack("{s:s, s:O?, s:o, s:o?}", "kind", why_kind_name(why->kind), "cause",
                  why->cause == NO_LINK ? NULL : json_array_get(chain, (size_t)why->cause), "chain",
                  chain, "input",
                  input->source ? json_pack("{s:s, s:s, s:s}", "source", input->source, "what",
                                            input->what, "grade", res_grade_name(input->grade))
                                : NULL);
    Rating rating = why_rate(why);
    if (rating.reason)
        json_object_set_new(
            object, "exploitability",
            json_pack("{s:s, s:s}", "rating", rating.level, "reason", rating.reason));
    return object;
}

static void print(const ResReport *report, const Explanation *why) {
    if (report->json)
        res_report_object(report, explanation_json(why));
    else
        print_text(report, why);
}

void res_report_why(const ResReport *report, ResSuffix *suffix) {
    g_auto(Explanation) why;
    why_explain_failure(&why, suffix);
    print(report, &why);
}

json_t *res_why_json(ResSuffix *suffix) {
    g_auto(Explanation) why;
    why_explain_failure(&why, suffix);
    return explanation_json(&why);
}

static bool lacks_avx512_registers(const ResCore *core) {
    enum { XCR0_MASK_REGISTERS = 1 << 5 };
    return res_core_process(core)->xcr0 & XCR0_MASK_REGISTERS &&
           !res_bits_is_exact(res_core_thread(core, 0)->registers.slots[RES_MASK0]);
}

/* glibc's string functions leave the evidence of their path in these registers. */
static void print_lost_evidence(const ResReport *report, const Explanation *why) {
    if (why->cause != NO_LINK && why_link(why, why->cause)->grade == RES_GUESSED &&
        lacks_avx512_registers(why->trail.core))
        fputs("Warning: this core's AVX-512 registers are unusable; a core from the kernel has "
              "them, and may settle the guess\n",
              report->out);
}

void res_report_cause(const ResReport *report, ResSuffix *suffix) {
    g_auto(Explanation) why;
    why_explain_failure(&why, suffix);
    print_failure(report, &why);
    print_cause(report, &why);
    print_oldest(report, &why);
    print_lost_evidence(report, &why);
}

bool res_report_why_value(const ResReport *report, ResSuffix *suffix, const ResWhyValue *value,
                          GError **error) {
    g_auto(Explanation) why;
    if (!why_explain_value(&why, suffix, value, error))
        return false;
    print(report, &why);
    return true;
}

bool res_why_failure_position(ResSuffix *suffix, ResPosition *position) {
    g_auto(Explanation) why;
    why_explain_failure(&why, suffix);
    *position = why.subject.position;
    return why.subject.in_history;
}

bool res_why_cause_position(ResSuffix *suffix, ResPosition *position) {
    g_auto(Explanation) why;
    why_explain_failure(&why, suffix);
    if (why.cause == NO_LINK)
        return false;
    *position = why_link(&why, why.cause)->site.position;
    return why_link(&why, why.cause)->site.has_position;
}

bool res_why_reaches_cause(ResSuffix *suffix, GArray *leads) {
    g_auto(Explanation) why;
    why_explain_failure(&why, suffix);
    for (int i = 0; i < (int)why.links->len; i++)
        g_array_append_val(leads, why_link(&why, i)->site.pc);
    return why.cause != NO_LINK && why_link(&why, why.cause)->grade != RES_GUESSED;
}
