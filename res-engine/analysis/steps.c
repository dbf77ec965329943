#include "analysis/place.h"
#include "analysis/style.h"
#include "suffix/cursor.h"
#include "x86/x86.h"

#include <inttypes.h>

enum { SYMBOL_WIDTH = 24, LINE_WIDTH = 20 };

/* Adds each register whose whole value is known under its grade: the best layer that knows it, and
 * no better than the step. */
static json_t *registers_json(const ResRegisters *proven, const ResRegisters *likely,
                              ResGrade step) {
    json_t *graded[] = {[RES_PROVEN] = json_object(), [RES_LIKELY] = json_object()};
    for (ResRegister slot = 0; step != RES_GUESSED && slot < (ResRegister)RES_GENERAL_COUNT;
         slot++) {
        bool is_proven = res_bits_is_exact(proven->slots[slot]);
        ResBits bits = (is_proven ? proven : likely)->slots[slot];
        if (res_bits_is_exact(bits))
            json_object_set_new_nocheck(graded[is_proven ? step : RES_LIKELY],
                                        res_register_name(slot), res_json_hex(bits.value));
    }
    return json_pack("{s:o, s:o}", "proven", graded[RES_PROVEN], "likely", graded[RES_LIKELY]);
}

static json_t *step_json(const ResSegment *segment, ResCursor *proven, ResCursor *likely) {
    const ResRegisters *registers = res_cursor_registers(likely);
    return json_pack("{s:I, s:i, s:o, s:s, s:s, s:o}", "position",
                     (json_int_t)res_cursor_position(likely), "lwp", segment->lwp, "pc",
                     res_json_hex(registers->pc), "kind",
                     segment->summary == RES_SUMMARY_NONE ? "instruction" : "summary", "grade",
                     res_grade_name(segment->grade), "registers",
                     registers_json(res_cursor_registers(proven), registers, segment->grade));
}

static void print_step(const ResReport *report, ResCore *core, const ResSegment *segment,
                       ResCursor *cursor, ResPosition marked) {
    uint64_t pc = res_cursor_registers(cursor)->pc;
    uint8_t bytes[RES_MAX_INSTRUCTION_LENGTH];
    g_autofree char *instruction =
        res_x86_format(pc, bytes, res_core_read(core, pc, sizeof bytes, bytes));
    g_autofree char *symbol = res_abbreviate(res_place_address(core, pc));
    g_autofree char *line = res_place_line(core, pc);
    g_autoptr(GString) text = g_string_new(NULL);
    res_style_position(report, text, res_cursor_position(cursor),
                       res_cursor_position(cursor) == marked);
    res_style_grade(report, text, segment->grade);
    res_style_column(report, text, RES_STYLE_FUNCTION, symbol, SYMBOL_WIDTH);
    res_style_column(report, text, RES_STYLE_FILENAME, line ? line : "", LINE_WIDTH);
    g_string_append(text, instruction ? instruction : "(no instruction)");
    if (segment->summary != RES_SUMMARY_NONE) {
        g_autofree char *remark =
            g_strdup_printf("  [summary of %s]", res_summary_text(segment->summary));
        res_style_append(report, text, RES_STYLE_METADATA, remark);
    }
    res_style_print(report, text);
}

ResPosition res_report_steps(const ResReport *report, ResSuffix *suffix, ResWindow window,
                             ResOrder order) {
    ResCore *core = res_code_core(res_suffix_code(suffix));
    g_autoptr(ResCursor) likely = res_cursor_new(suffix, RES_LIKELY);
    g_autoptr(ResCursor) proven = report->json ? res_cursor_new(suffix, RES_PROVEN) : NULL;
    uint64_t count = MIN(window.rows, res_suffix_steps(suffix) + 1 - window.newest);
    ResPosition oldest = window.newest + count - 1;

    for (uint64_t i = 0; i < count && !res_report_interrupted(report) && !ferror(report->out);
         i++) {
        ResPosition position = order == RES_NEWEST_FIRST ? window.newest + i : oldest - i;
        const ResSegment *segment = res_suffix_segment_at(suffix, position);
        res_cursor_seek(likely, position);
        if (report->json) {
            res_cursor_seek(proven, position);
            res_report_object(report, step_json(segment, proven, likely));
        } else {
            print_step(report, core, segment, likely, window.marked);
        }
    }
    return oldest;
}

void res_report_earlier(const ResReport *report, const ResSuffix *suffix, ResPosition oldest,
                        const char *way) {
    uint64_t earlier = res_suffix_steps(suffix) - oldest;
    if (earlier && !report->json)
        fprintf(report->out, "%s earlier step%s: %s %" PRIu64 "\n", res_count_text(earlier).text,
                res_plural(earlier), way, oldest + 1);
}
