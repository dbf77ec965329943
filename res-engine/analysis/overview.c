#include "analysis/place.h"
#include "analysis/report.h"
#include "corefile/unwind.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

/* Enough to get from abort, through a C++ runtime and a handler, to the user's code. */
enum { FRAMES_SEARCHED = 64 };

typedef struct {
    uint64_t steps[RES_GRADE_COUNT];
    uint64_t summaries;
} Tally;

static Tally tally_steps(const ResSuffix *suffix) {
    Tally tally = {0};
    for (size_t i = 0; i < res_suffix_segment_count(suffix); i++) {
        const ResSegment *segment = res_suffix_segment(suffix, i);
        tally.steps[segment->grade] += segment->steps;
        tally.summaries += segment->summary != RES_SUMMARY_NONE;
    }
    return tally;
}

static bool is_user_code(const ResCore *core, uint64_t pc) {
    const ResModule *module = res_core_module_at(core, pc);
    return module && !module->is_runtime;
}

/* The innermost call made by the user's code, or 0. */
static uint64_t find_user_call(ResCore *core) {
    bool complete;
    g_autoptr(GArray) frames =
        res_core_unwind(core, &res_core_thread(core, 0)->registers, FRAMES_SEARCHED, &complete);
    for (unsigned i = 1; i < frames->len; i++) {
        const ResFrame *frame = &g_array_index(frames, ResFrame, i);
        if (is_user_code(core, frame->pc))
            return frame->interrupted ? frame->pc : frame->pc - 1;
    }
    return 0;
}

static void print_signal_detail(FILE *out, const ResProcess *process) {
    if (!process->has_siginfo)
        return;
    bool is_sent = process->signal_code == SI_USER || process->signal_code == SI_TKILL ||
                   process->signal_code == SI_QUEUE;
    bool has_address = process->signal_code > 0 && process->signal_code != SI_KERNEL &&
                       (process->signal == SIGSEGV || process->signal == SIGBUS);
    if (is_sent && process->sender_pid == process->pid)
        fputs(", raised by the process itself,", out);
    else if (is_sent)
        fprintf(out, ", sent by process %d,", process->sender_pid);
    else if (has_address)
        fprintf(out, " on address 0x%" PRIx64, process->fault_address);
}

static void print_signal(FILE *out, ResCore *core) {
    const ResProcess *process = res_core_process(core);
    if (!process->signal) {
        fputs("No signal: dumped", out);
    } else {
        const char *name = sigabbrev_np(process->signal);
        if (name)
            fprintf(out, "SIG%s", name);
        else
            fprintf(out, "Signal %d", process->signal);
        print_signal_detail(out, process);
    }

    uint64_t pc = res_core_thread(core, 0)->registers.pc;
    uint64_t call = is_user_code(core, pc) ? 0 : find_user_call(core);
    g_autofree char *place = res_place_text(core, call ? call : pc);
    fprintf(out, " %s %s\n", call ? "in a call from" : "in", place);
}

static void print_history(FILE *out, const ResSuffix *suffix, double seconds) {
    uint64_t steps = res_suffix_steps(suffix);
    if (!steps) {
        fprintf(out, "History: none; %s\n", res_stop_explanation(res_suffix_stop(suffix)));
        return;
    }
    fprintf(out, "History: %s step%s", res_count_text(steps).text, res_plural(steps));
    if (seconds > 0)
        fprintf(out, " in %.*f s", seconds < 1 ? 2 : 1, seconds);

    Tally tally = tally_steps(suffix);
    const char *separator = ": ";
    for (ResGrade grade = 0; grade < RES_GRADE_COUNT; grade++) {
        if (tally.steps[grade]) {
            fprintf(out, "%s%s %s", separator, res_count_text(tally.steps[grade]).text,
                    res_grade_name(grade));
            separator = ", ";
        }
    }
    if (tally.summaries)
        fprintf(out, "; %s summarised", res_count_text(tally.summaries).text);

    g_autofree char *function = res_place_function(res_code_core(res_suffix_code(suffix)),
                                                   res_suffix_segment_at(suffix, steps)->pc);
    fprintf(out, "; begins in %s\n", function);
}

static json_t *overview_json(const ResSuffix *suffix) {
    Tally tally = tally_steps(suffix);
    json_t *grades = json_object();
    for (ResGrade grade = 0; grade < RES_GRADE_COUNT; grade++)
        json_object_set_new(grades, res_grade_name(grade),
                            json_integer((json_int_t)tally.steps[grade]));
    return json_pack("{s:I, s:b, s:s, s:o}", "steps", (json_int_t)res_suffix_steps(suffix),
                     "replayed", res_suffix_replayed(suffix), "stopped_by",
                     res_stop_name(res_suffix_stop(suffix)), "grades", grades);
}

void res_report_overview(const ResReport *report, const ResSuffix *suffix, double seconds) {
    if (report->json) {
        res_report_object(report, overview_json(suffix));
    } else {
        print_signal(report->out, res_code_core(res_suffix_code(suffix)));
        print_history(report->out, suffix, seconds);
    }
}
