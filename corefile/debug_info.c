#include "corefile/debug_info.h"

#include <dwarf.h>

ResDebugInfo *res_debug_info(const ResModule *module) {
    ResLoadedModule *loaded = res_loaded_module(module);
    if (!loaded->debug_info) {
        loaded->debug_info = g_new(ResDebugInfo, 1);
        *loaded->debug_info = (ResDebugInfo){
            .module = loaded,
            .owned = g_ptr_array_new_with_free_func(g_free),
            .types = g_hash_table_new(NULL, NULL),
            .units = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
            .sites = g_hash_table_new(NULL, NULL)};
    }
    return loaded->debug_info;
}

void res_debug_info_free(ResDebugInfo *info) {
    g_clear_pointer(&info->per_thread, g_array_unref);
    g_clear_pointer(&info->globals, g_array_unref);
    g_hash_table_unref(info->sites);
    g_hash_table_unref(info->units);
    g_hash_table_unref(info->types);
    g_ptr_array_unref(info->owned);
    g_free(info);
}

void *res_debug_info_keep(ResDebugInfo *info, void *block) {
    g_ptr_array_add(info->owned, block);
    return block;
}

GSList *res_debug_info_prepend(ResDebugInfo *info, GSList *list, const void *item) {
    GSList *link = res_debug_info_new(info, GSList);
    *link = (GSList){(void *)item, list};
    return link;
}

bool res_die_number(Dwarf_Die *die, unsigned attribute, uint64_t *number) {
    Dwarf_Attribute found;
    return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), number) == 0;
}

const char *res_die_name(ResDebugInfo *info, Dwarf_Die *die) {
    Dwarf_Attribute found;
    const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &found));
    if (!name || !(g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R")))
        name = dwarf_diename(die);
    return name ? res_debug_info_keep(info, res_symbol_text(name)) : NULL;
}

const ResVariable *res_die_variable(ResDebugInfo *info, Dwarf_Die *die,
                                    const ResFunction *function) {
    const char *name = res_die_name(info, die);
    bool is_parameter = dwarf_tag(die) == DW_TAG_formal_parameter;
    if (!name && !is_parameter)
        return NULL;
    ResDwarfVariable *variable = res_debug_info_new(info, ResDwarfVariable);
    *variable = (ResDwarfVariable){{name ? name : "", function, is_parameter}, info, *die, NULL};
    return &variable->public;
}

bool res_die_fixed_address(const ResDebugInfo *info, Dwarf_Die *die, uint64_t *address) {
    Dwarf_Attribute location, indexed;
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_getlocation(dwarf_attr(die, DW_AT_location, &location), &ops, &count) != 0 ||
        count != 1)
        return false;
    Dwarf_Addr linked = ops->atom == DW_OP_addr ? ops->number : 0;
    if (ops->atom == DW_OP_addrx && dwarf_getlocation_attr(&location, ops, &indexed) == 0)
        dwarf_formaddr(&indexed, &linked);
    *address = info->module->public.bias + linked;
    /* The linker leaves discarded variables at address 0. */
    return linked != 0;
}
