/* Landing pads, from the call-site table in a function's language-specific data area. */
#include "flow/private.h"

#include <dwarf.h>

static bool read_call_sites(ResReader lsda, uint64_t function_start, GArray *sites) {
    uint8_t base_encoding = res_read_unsigned(&lsda, 1);
    uint64_t pad_base =
        base_encoding == DW_EH_PE_omit ? function_start : res_read_encoded(&lsda, base_encoding);
    if (res_read_unsigned(&lsda, 1) != DW_EH_PE_omit)
        res_read_uleb128(&lsda); /* where the types are */
    uint8_t encoding = res_read_unsigned(&lsda, 1);
    if (encoding == DW_EH_PE_omit)
        return !lsda.failed;
    ResReader table = res_read_part(&lsda, res_read_uleb128(&lsda));
    while (table.left) {
        uint64_t start = res_read_encoded(&table, encoding);
        uint64_t size = res_read_encoded(&table, encoding);
        uint64_t pad = res_read_encoded(&table, encoding);
        res_read_uleb128(&table); /* the action */
        CallSite site = {res_range(function_start + start, size), pad_base + pad};
        if (pad && !table.failed)
            g_array_append_val(sites, site);
    }
    return !lsda.failed && !table.failed;
}

bool res_function_landing_pad(ResFlow *flow, Function *function, const ResInstruction *call,
                              uint64_t *pad) {
    *pad = 0;
    if (!function || !function->lsda)
        return true;
    if (!function->call_sites) {
        function->call_sites = g_array_new(FALSE, FALSE, sizeof(CallSite));
        function->has_bad_lsda = !read_call_sites(res_reader_at(flow->core, function->lsda),
                                                  function->range.start, function->call_sites);
    }
    /* As the personality routine does: the first entry that holds the call's last byte. */
    for (unsigned i = 0; i < function->call_sites->len && !*pad; i++) {
        const CallSite *site = &g_array_index(function->call_sites, CallSite, i);
        if (res_range_contains(site->calls, res_instruction_end(call) - 1))
            *pad = site->pad;
    }
    return !function->has_bad_lsda;
}
