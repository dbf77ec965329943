/* Global, static and thread-local variables, by address. */
#include "corefile/debug_info.h"

#include <dwarf.h>

static bool thread_local_offset(Dwarf_Die *die, uint64_t *offset) {
    Dwarf_Attribute location;
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_getlocation(dwarf_attr(die, DW_AT_location, &location), &ops, &count) != 0 ||
        count != 2 || ops[0].atom < DW_OP_const1u || ops[0].atom > DW_OP_constu)
        return false;
    *offset = ops[0].number;
    return ops[1].atom == DW_OP_form_tls_address || ops[1].atom == DW_OP_GNU_push_tls_address;
}

static void add_global(ResDebugInfo *info, Dwarf_Die *die) {
    uint64_t start;
    GArray *list = res_die_fixed_address(info, die, &start) ? info->globals
                   : thread_local_offset(die, &start)       ? info->per_thread
                                                            : NULL;
    const ResVariable *variable = list ? res_die_variable(info, die, NULL) : NULL;
    if (variable && res_variable_type(variable)->size) {
        ResGlobal global = {res_range(start, res_variable_type(variable)->size), variable};
        g_array_append_val(list, global);
    }
}

static void find_globals(ResDebugInfo *info, Dwarf_Die *parent, unsigned depth) {
    RES_FOR_EACH_CHILD (child, parent) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable)
            add_global(info, &child);
        else if (depth < RES_MAX_NESTING && (tag == DW_TAG_namespace || tag == DW_TAG_subprogram ||
                                             tag == DW_TAG_lexical_block))
            find_globals(info, &child, depth + 1);
    }
}

static const ResDebugInfo *indexed(ResCore *core, const ResModule *module) {
    ResDebugInfo *info = res_debug_info(module);
    if (info->globals)
        return info;
    info->globals = g_array_new(FALSE, FALSE, sizeof(ResGlobal));
    info->per_thread = g_array_new(FALSE, FALSE, sizeof(ResGlobal));
    Dwarf *dwarf = res_module_dwarf(core, res_loaded_module(module));
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL;
         dwarf && dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
        if (unit.addr)
            find_globals(info, &unit, 0);
    g_array_sort(info->globals, res_compare_starts);
    g_array_sort(info->per_thread, res_compare_starts);
    return info;
}

const ResGlobal *res_module_globals(ResCore *core, const ResModule *module, size_t *count) {
    const GArray *globals = indexed(core, module)->globals;
    *count = globals->len;
    return (const ResGlobal *)globals->data;
}

/* The program's thread-local block lies just below the thread pointer. */
static ResRange program_block(const ResModule *program, uint64_t fs_base) {
    const Elf64_Phdr *segment = res_elf_segment(&res_loaded_module(program)->headers, PT_TLS);
    if (!segment)
        return (ResRange){0};
    uint64_t padding = -(segment->p_vaddr + segment->p_memsz) & (MAX(segment->p_align, 1) - 1);
    return res_range(fs_base - segment->p_memsz - padding, segment->p_memsz);
}

static bool find_in(const GArray *list, uint64_t base, uint64_t address, ResGlobal *global) {
    const ResGlobal *found = res_record_at(list->data, list->len, sizeof *found, address - base);
    if (found)
        *global =
            (ResGlobal){{base + found->range.start, base + found->range.end}, found->variable};
    return found != NULL;
}

bool res_core_global_at(ResCore *core, uint64_t address, ResBits fs_base, ResGlobal *global) {
    const ResModule *module = res_core_module_at(core, address);
    if (module)
        return find_in(indexed(core, module)->globals, 0, address, global);
    const ResModule *program = res_core_module(core, 0);
    ResRange block = program_block(program, fs_base.value);
    return res_bits_is_exact(fs_base) && res_range_contains(block, address) &&
           find_in(indexed(core, program)->per_thread, block.start, address, global);
}
