/* The call behind res-why. */
#include "control.h"

#include "analysis/why/why.h"

static bool find_slot(const char *name, ResRegister *slot) {
    for (*slot = 0; *slot < RES_REGISTER_COUNT; ++*slot)
        if (g_strcmp0(name, res_register_name(*slot)) == 0)
            return true;
    return false;
}

bool call_why(Call *call, GError **error) {
    ResSuffix *suffix = call->session->suffix;
    ResWhyValue value = {.name = json_string_value(json_object_get(call->arguments, "label")),
                         .position = session_position(call->session),
                         .lwp = call_lwp(call),
                         .memory = call_range(json_object_get(call->arguments, "range")),
                         .mask = call_hex(call, "mask"),
                         .is_signed = call_flag(call, "signed"),
                         .size = (unsigned)call_count(call, "size"),
                         .frame = (unsigned)call_count(call, "frame")};
    if (!value.name) {
        res_report_why(&call->report, suffix);
        return true;
    }
    const char *slot = json_string_value(json_object_get(call->arguments, "register"));
    if (slot && !find_slot(slot, &value.slot))
        return call_fail(error, "%s is in a register that RES does not follow", value.name);
    return res_report_why_value(&call->report, suffix, &value, error);
}
