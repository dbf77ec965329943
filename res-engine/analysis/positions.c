#include "analysis/positions.h"

#include "analysis/layers.h"
#include "analysis/place.h"
#include "analysis/tree/tree.h"
#include "analysis/why/why.h"

static bool parse_number(const char *text, ResPosition *position) {
    g_autoptr(GString) digits = g_string_new(text);
    g_string_replace(digits, ",", "", 0);
    return g_ascii_string_to_unsigned(digits->str, 10, 0, UINT64_MAX, position, NULL);
}

bool res_position_is_valid(const char *text) {
    return g_str_equal(text, "failure") || g_str_equal(text, "cause") || parse_number(text, NULL);
}

bool res_position_find(ResSuffix *suffix, const char *text, ResPosition *position, GError **error) {
    uint64_t steps = res_suffix_steps(suffix);
    if (parse_number(text, position))
        return *position <= steps ||
               res_fail(error, RES_ERROR_HISTORY,
                        "Position %s is outside the history, which begins at position %s",
                        res_count_text(*position).text, res_count_text(steps).text);
    if (g_str_equal(text, "cause"))
        return res_why_cause_position(suffix, position) ||
               res_fail(error, RES_ERROR_HISTORY,
                        "The history does not hold the cause; res-why says what is known");
    return res_why_failure_position(suffix, position) ||
           res_fail(error, RES_ERROR_HISTORY,
                    "The history does not reach the place where the program failed; the core is "
                    "position 0");
}

static ResStretch call_around(ResSuffix *suffix, ResPosition position) {
    enum { FIRST_REACH = 1 << 12, GROWTH = 16 };
    int lwp = res_position_lwp(suffix, position);
    for (uint64_t reach = FIRST_REACH;; reach *= GROWTH) {
        g_autoptr(ResTree) tree =
            res_tree_new(suffix, lwp, position + reach, position - MIN(position, reach));
        const ResNode *call = res_tree_call_at(tree, position), *top = &tree->top;
        if ((call->oldest < top->oldest || !res_suffix_step_before(suffix, lwp, top->oldest)) &&
            (call->newest > top->newest || top->newest == 0))
            return (ResStretch){call->oldest, call->newest - (call->newest > 0), lwp};
    }
}

bool res_stretch_find(ResSuffix *suffix, const char *from, const char *to, const char *call,
                      ResStretch *stretch, GError **error) {
    ResPosition one = res_suffix_steps(suffix), other = 0;
    if (call)
        from = call;
    if ((from && !res_position_find(suffix, from, &one, error)) ||
        (to && !res_position_find(suffix, to, &other, error)))
        return false;
    *stretch = call ? call_around(suffix, one) : (ResStretch){MAX(one, other), MIN(one, other), 0};
    return true;
}
