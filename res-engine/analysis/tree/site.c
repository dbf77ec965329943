#include "analysis/tree/site.h"

#include "corefile/unwind.h"
#include "flow/flow.h"
#include "x86/abi.h"

#include <string.h>

/* In front of the table, which would take most of the time of a walk through the history. */
enum { RECENT_SITES = 1 << 12 };

struct ResSites {
    ResCode *code;
    GHashTable *by_pc;
    ResSite *recent[RECENT_SITES];
};

ResSites *res_sites_new(ResCode *code) {
    ResSites *sites = g_new0(ResSites, 1);
    sites->code = code;
    sites->by_pc = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return sites;
}

void res_sites_free(ResSites *sites) {
    g_hash_table_unref(sites->by_pc);
    g_free(sites);
}

/* A stub jumps through a named slot, after at most a marker for branch tracking. */
static const char *stub_import(ResCode *code, const ResInstruction *first) {
    if (first && first->control == RES_CONTROL_NEXT && !first->op_count)
        first = res_code_at(code, res_instruction_end(first));
    uint64_t slot = first && first->control == RES_CONTROL_JUMP ? res_transfer_slot(first) : 0;
    return slot ? res_core_import_name(res_code_core(code), slot) : NULL;
}

/* A cold part has its own start, but begins inside a frame. */
static bool has_no_frame_yet(ResCore *core, uint64_t pc) {
    ResRegister base;
    int64_t offset;
    return !res_core_cfa_rule(core, pc, &base, &offset) ||
           (base == RES_RSP && offset == RES_ABI_WORD);
}

static ResSite look_up(ResCode *code, uint64_t pc) {
    ResCore *core = res_code_core(code);
    ResSite site = {
        .pc = pc, .instruction = res_code_at(code, pc), .function = res_core_function_at(core, pc)};
    if (!res_core_line_at(core, pc, &site.line))
        site.line = (ResLine){0};
    for (const ResFunction *function = site.function; function; function = function->host)
        site.outermost = function;

    ResSymbol symbol;
    if (res_core_symbol_at(core, pc, &symbol)) {
        site.start = symbol.range.start;
    } else {
        const ResFde *fde = res_core_fde_at(core, pc);
        site.import = site.function ? NULL : stub_import(code, site.instruction);
        site.start = site.import ? pc : fde ? fde->range.start : 0;
    }
    site.is_entry = site.start == pc && has_no_frame_yet(core, pc);

    const ResModule *module = res_core_module_at(core, pc);
    site.is_loader = module && module->is_loader;
    site.is_runtime = site.import || (module && module->is_runtime);
    site.is_library = site.is_runtime ||
                      (site.outermost ? res_line_is_in_system_header(&site.outermost->declaration)
                                      : res_core_has_lines(core, res_core_module(core, 0)));
    return site;
}

ResSite *res_sites_at(ResSites *sites, uint64_t pc) {
    ResSite **recent = &sites->recent[pc % RECENT_SITES];
    if (*recent && (*recent)->pc == pc)
        return *recent;
    *recent = g_hash_table_lookup(sites->by_pc, GSIZE_TO_POINTER(pc));
    if (!*recent) {
        *recent = g_new(ResSite, 1);
        **recent = look_up(sites->code, pc);
        g_hash_table_insert(sites->by_pc, GSIZE_TO_POINTER(pc), *recent);
    }
    return *recent;
}
