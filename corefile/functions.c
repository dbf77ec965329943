/* Which functions, inlined or not, and which variables are in scope at an address. */
#include "corefile/debug_info.h"
#include "corefile/text.h"
#include "corefile/variables.h"

#include <dwarf.h>
#include <string.h>

/* A function, an inlined call or a pair of braces.  Its inside is read on first use. */
typedef struct Block {
    Dwarf_Die die;
    const struct Block *outer;
    ResDwarfFunction *function;
    bool is_read;
    GSList *parts;     /* of Part, for the blocks directly inside */
    GSList *variables; /* of ResVariable */
} Block;

/* One stretch of a block's code, at its address in the file. */
typedef struct {
    ResRange range;
    Block *block;
} Part;

typedef struct {
    const ResFunction *function;
    const ResVariable **locals;
} Site;

/* Adds the parts of @die, if it has code. */
static void add_parts(ResDebugInfo *info, Dwarf_Die *die, const Block *outer, GArray *parts) {
    Part part = {0};
    Dwarf_Addr base;
    for (ptrdiff_t next = 0;
         (next = dwarf_ranges(die, next, &base, &part.range.start, &part.range.end)) > 0;) {
        if (!part.range.start || part.range.start >= part.range.end)
            continue;
        if (!part.block) {
            part.block = res_debug_info_new(info, Block);
            *part.block = (Block){.die = *die, .outer = outer};
        }
        g_array_append_val(parts, part);
    }
}

/* Lambdas and the methods of local classes lie inside other functions' entries. */
static void find_functions(ResDebugInfo *info, Dwarf_Die *parent, unsigned depth, GArray *parts) {
    RES_FOR_EACH_CHILD (child, parent) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram)
            add_parts(info, &child, NULL, parts);
        if (tag != DW_TAG_inlined_subroutine && depth < RES_MAX_NESTING)
            find_functions(info, &child, depth + 1, parts);
    }
}

static Block *outermost_block(ResCore *core, const ResModule *module, uint64_t pc) {
    ResDebugInfo *info = res_debug_info(module);
    Dwarf_Die unit;
    if (!res_module_unit_at(core, res_loaded_module(module), pc, &unit))
        return NULL;
    GArray *parts = g_hash_table_lookup(info->units, unit.addr);
    if (!parts) {
        parts = g_array_new(FALSE, FALSE, sizeof(Part));
        find_functions(info, &unit, 0, parts);
        g_array_sort(parts, res_compare_starts);
        g_hash_table_insert(info->units, unit.addr, parts);
    }
    const Part *part = res_record_at(parts->data, parts->len, sizeof *part, pc - module->bias);
    return part ? part->block : NULL;
}

/* The file's number belongs to the unit that has the attribute, which may be another. */
static ResLine line_of(Dwarf_Die *die, unsigned file_attribute, unsigned line_attribute) {
    uint64_t file, line;
    Dwarf_Attribute attribute;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(die, file_attribute, &attribute), &file) != 0 ||
        !res_die_number(die, line_attribute, &line) ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return (ResLine){0};
    return (ResLine){
        .file = dwarf_filesrc(files, file, NULL, NULL), .line = (int)line, .is_statement = true};
}

static ResDwarfFunction *read_function(ResDebugInfo *info, Block *block) {
    ResDwarfFunction *function = res_debug_info_new(info, ResDwarfFunction);
    const char *name = res_die_name(info, &block->die);
    *function = (ResDwarfFunction){{.name = name ? name : "??"}, info, block->die, NULL};
    function->public.declaration = line_of(&block->die, DW_AT_decl_file, DW_AT_decl_line);
    if (block->outer) {
        function->public.host = &block->outer->function->public;
        function->public.call = line_of(&block->die, DW_AT_call_file, DW_AT_call_line);
    }
    return function;
}

/* An inlined copy may list its parameters in any order; their abstract entries are in order. */
static int compare_declarations(const void *a, const void *b) {
    const void *entries[2];
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++) {
        Dwarf_Die die = ((const ResDwarfVariable *)(i ? b : a))->die;
        Dwarf_Attribute origin;
        dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &origin), &die);
        entries[i] = die.addr;
    }
    return (entries[0] > entries[1]) - (entries[0] < entries[1]);
}

static void add_variable(ResDebugInfo *info, Block *block, Dwarf_Die *die) {
    ResDwarfFunction *function = block->function;
    const ResVariable *variable = res_die_variable(info, die, &function->public);
    if (!variable)
        return;
    if (*variable->name)
        block->variables = res_debug_info_prepend(info, block->variables, variable);
    if (variable->is_parameter)
        function->parameters = g_slist_sort(
            res_debug_info_prepend(info, function->parameters, variable), compare_declarations);
}

static void read_block(ResDebugInfo *info, Block *block) {
    block->is_read = true;
    block->function = dwarf_tag(&block->die) == DW_TAG_lexical_block ? block->outer->function
                                                                     : read_function(info, block);
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(Part));
    RES_FOR_EACH_CHILD (child, &block->die) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
            add_parts(info, &child, block, parts);
        else if ((tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) &&
                 !dwarf_hasattr(&child, DW_AT_declaration))
            add_variable(info, block, &child);
    }
    block->variables = g_slist_reverse(block->variables);
    size_t count;
    const Part *kept = res_debug_info_keep(info, g_array_steal(parts, &count));
    for (size_t i = 0; i < count; i++)
        block->parts = res_debug_info_prepend(info, block->parts, &kept[i]);
}

static const Block *innermost_block(ResDebugInfo *info, Block *block, uint64_t linked_pc) {
    for (;;) {
        if (!block->is_read)
            read_block(info, block);
        const GSList *link = block->parts;
        while (link && !res_range_contains(((const Part *)link->data)->range, linked_pc))
            link = link->next;
        if (!link)
            return block;
        block = ((const Part *)link->data)->block;
    }
}

static const Site *site_at(ResCore *core, uint64_t pc) {
    static const ResVariable *no_locals[] = {NULL};
    static const Site nowhere = {NULL, no_locals};
    const ResModule *module = res_core_module_at(core, pc);
    if (!module)
        return &nowhere;
    ResDebugInfo *info = res_debug_info(module);
    Site *site = g_hash_table_lookup(info->sites, GSIZE_TO_POINTER(pc));
    if (site)
        return site;
    Block *outermost = outermost_block(core, module, pc);
    if (!outermost)
        return &nowhere;

    const Block *block = innermost_block(info, outermost, pc - module->bias);
    site = res_debug_info_new(info, Site);
    site->function = &block->function->public;
    GPtrArray *locals = g_ptr_array_new();
    for (; block; block = block->outer)
        for (const GSList *link = block->variables; link; link = link->next)
            g_ptr_array_add(locals, link->data);
    g_ptr_array_add(locals, NULL);
    site->locals = res_debug_info_keep(info, g_ptr_array_free(locals, FALSE));
    g_hash_table_insert(info->sites, GSIZE_TO_POINTER(pc), site);
    return site;
}

const ResFunction *res_core_function_at(ResCore *core, uint64_t pc) {
    return site_at(core, pc)->function;
}

const ResVariable *const *res_core_locals_at(ResCore *core, uint64_t pc) {
    return site_at(core, pc)->locals;
}

static Dwarf_Die declaration_of(Dwarf_Die die) {
    Dwarf_Attribute link;
    for (unsigned depth = 0; depth < RES_MAX_NESTING; depth++)
        if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &link), &die) &&
            !dwarf_formref_die(dwarf_attr(&die, DW_AT_specification, &link), &die))
            break;
    return die;
}

char *res_function_full_name(const ResFunction *function) {
    const ResDwarfFunction *own = (const ResDwarfFunction *)function;
    Dwarf_Die die = declaration_of(own->die);
    GString *name = g_string_new(function->name);
    g_autofree Dwarf_Die *scopes = NULL;
    bool is_bare = !dwarf_hasattr_integrate(&die, DW_AT_linkage_name) && !strstr(name->str, "::");
    /* The first is the function itself, and the last its unit. */
    int count = is_bare ? dwarf_getscopes_die(&die, &scopes) : 0;
    for (int i = 1; i < count - 1; i++) {
        const char *scope = dwarf_diename(&scopes[i]);
        if (!scope && dwarf_tag(&scopes[i]) == DW_TAG_namespace)
            scope = "(anonymous namespace)";
        g_autofree char *text = scope ? res_escape(scope) : NULL;
        if (text)
            g_string_prepend(g_string_prepend(name, "::"), text);
    }
    return g_string_free(name, FALSE);
}

const ResVariable *res_function_parameter(const ResFunction *function, size_t index) {
    return g_slist_nth_data(((const ResDwarfFunction *)function)->parameters, (unsigned)index);
}

const ResType *res_function_result(const ResFunction *function) {
    ResDwarfFunction *own = (ResDwarfFunction *)function;
    return res_die_type(own->info, &own->die);
}
