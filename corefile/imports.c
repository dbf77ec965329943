/* The names that relocations give to slots of the global offset table, and to their targets. */
#include "corefile/private.h"
#include "corefile/symbols.h"

#include <gelf.h>

static const char *relocation_name(ResCore *core, const ResLoadedModule *module, Elf_Scn *symbols,
                                   const GElf_Rela *entry) {
    unsigned type = GELF_R_TYPE(entry->r_info);
    ResSymbol resolver;
    if (type == R_X86_64_IRELATIVE)
        return res_core_symbol_at(core, module->public.bias + entry->r_addend, &resolver)
                   ? resolver.name
                   : NULL;
    GElf_Shdr header;
    GElf_Sym symbol;
    if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) ||
        !gelf_getshdr(symbols, &header) ||
        !gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(entry->r_info), &symbol))
        return NULL;
    return elf_strptr(res_image_elf(module->image), header.sh_link, symbol.st_name);
}

static void add_import(ResCore *core, const ResModule *module, uint64_t slot, const char *name,
                       bool is_indirect) {
    g_hash_table_insert(core->imports, GSIZE_TO_POINTER(slot), (char *)name);
    uint64_t target;
    /* A slot that is still to be bound leads back into its own module. */
    if (res_core_read_word(core, slot, &target) &&
        (is_indirect || !res_range_contains(module->range, target)) &&
        !g_hash_table_contains(core->imports, GSIZE_TO_POINTER(target)))
        g_hash_table_insert(core->imports, GSIZE_TO_POINTER(target), (char *)name);
}

static void add_module(ResCore *core, const ResLoadedModule *module) {
    Elf *elf = module->image ? res_image_elf(module->image) : NULL;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        Elf_Scn *symbols = elf_getscn(elf, header.sh_link);
        GElf_Rela entry;
        for (int i = 0; gelf_getrela(data, i, &entry); i++) {
            const char *name = relocation_name(core, module, symbols, &entry);
            if (name && *name)
                add_import(core, &module->public, module->public.bias + entry.r_offset, name,
                           GELF_R_TYPE(entry.r_info) == R_X86_64_IRELATIVE);
        }
    }
}

const char *res_core_import_name(ResCore *core, uint64_t address) {
    if (!core->imports) {
        core->imports = g_hash_table_new(NULL, NULL);
        for (size_t i = 0; i < core->modules->len; i++)
            add_module(core, core->modules->pdata[i]);
    }
    return g_hash_table_lookup(core->imports, GSIZE_TO_POINTER(address));
}
