/* The ELF symbols of each module, by address and by name. */
#include "corefile/symbols.h"

#include "corefile/private.h"

#include <gelf.h>
#include <inttypes.h>
#include <string.h>

enum { VERSION_HIDDEN = 0x8000 };

typedef struct {
    ResRange range;
    uint64_t reach; /* the highest end of this entry and those before it */
    const char *name;
    bool is_local, is_old_version;
} Entry;

typedef struct ResSymbolTable {
    GArray *entries;   /* by address; among aliases the best name is last */
    GHashTable *names; /* to an entry; made on first use */
} Table;

void res_symbol_table_free(Table *table) {
    g_clear_pointer(&table->names, g_hash_table_unref);
    g_array_unref(table->entries);
    g_free(table);
}

static Elf_Data *section_data(Elf *elf, uint32_t type, GElf_Shdr *header) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return elf_getdata(section, NULL);
    return NULL;
}

static bool names_an_address(const GElf_Sym *symbol) {
    unsigned type = GELF_ST_TYPE(symbol->st_info);
    return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
           (type == STT_FUNC || type == STT_OBJECT || type == STT_NOTYPE || type == STT_GNU_IFUNC);
}

static void add_symbols(GArray *entries, ResImage *image, uint32_t type, uint64_t bias) {
    Elf *elf = image ? res_image_elf(image) : NULL;
    GElf_Shdr header, unused;
    Elf_Data *symbols = section_data(elf, type, &header);
    if (!symbols)
        return;
    Elf_Data *versions = type == SHT_DYNSYM ? section_data(elf, SHT_GNU_versym, &unused) : NULL;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        /* "name@VERSION" repeats a dynamic symbol. */
        if (!names_an_address(&symbol) || !name || !*name || strchr(name, '@'))
            continue;
        GElf_Versym version = 0;
        gelf_getversym(versions, i, &version);
        Entry entry = {.range = res_range(bias + symbol.st_value, symbol.st_size),
                       .name = name,
                       .is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
                       .is_old_version = version & VERSION_HIDDEN};
        g_array_append_val(entries, entry);
    }
}

/* Lower for the alias that a programmer would write: "free", not "__libc_free" or "cfree". */
static size_t obscurity(const Entry *entry) {
    size_t rank = 16 * entry->is_old_version + 8 * entry->is_local + strspn(entry->name, "_");
    return rank << 16 | MIN(strlen(entry->name), 0xffff);
}

static int compare_entries(const void *a, const void *b) {
    int order = res_compare_starts(a, b);
    return order ? order : (obscurity(a) < obscurity(b)) - (obscurity(a) > obscurity(b));
}

static Table *table_of(ResCore *core, const ResModule *public) {
    ResLoadedModule *module = res_loaded_module(public);
    if (module->symbols)
        return module->symbols;
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    add_symbols(entries, module->image, SHT_DYNSYM, public->bias);
    add_symbols(entries, module->image, SHT_SYMTAB, public->bias);
    add_symbols(entries, res_module_debug_image(core, module), SHT_SYMTAB, public->bias);
    g_array_sort(entries, compare_entries);
    uint64_t reach = 0;
    for (size_t i = 0; i < entries->len; i++) {
        Entry *entry = &g_array_index(entries, Entry, i);
        entry->reach = reach = MAX(reach, entry->range.end);
    }
    module->symbols = g_new0(Table, 1);
    module->symbols->entries = entries;
    return module->symbols;
}

bool res_core_symbol_at(ResCore *core, uint64_t address, ResSymbol *symbol) {
    const ResModule *module = res_core_module_at(core, address);
    if (!module)
        return false;
    const GArray *all = table_of(core, module)->entries;
    const Entry *entries = (const Entry *)all->data;
    size_t i = res_count_started(entries, all->len, sizeof(Entry), address);
    while (i-- > 0 && entries[i].reach > address) {
        if (address < entries[i].range.end) {
            *symbol = (ResSymbol){entries[i].name, entries[i].range};
            return true;
        }
    }
    return false;
}

bool res_core_symbol_before(ResCore *core, uint64_t address, ResSymbol *symbol) {
    const ResModule *module = res_core_module_at(core, address);
    if (!module)
        return false;
    const GArray *all = table_of(core, module)->entries;
    size_t started = res_count_started(all->data, all->len, sizeof(Entry), address);
    const Entry *entry = started ? &g_array_index(all, Entry, started - 1) : NULL;
    if (!entry || entry->range.start < res_core_mapping_at(core, address)->range.start)
        return false;
    *symbol = (ResSymbol){entry->name, entry->range};
    return true;
}

static const Entry *entry_named(Table *table, const char *name) {
    if (!table->names) {
        table->names = g_hash_table_new(g_str_hash, g_str_equal);
        for (size_t i = 0; i < table->entries->len; i++) {
            Entry *entry = &g_array_index(table->entries, Entry, i);
            const Entry *rival = g_hash_table_lookup(table->names, entry->name);
            if (!rival || obscurity(entry) < obscurity(rival))
                g_hash_table_insert(table->names, (char *)entry->name, entry);
        }
    }
    return g_hash_table_lookup(table->names, name);
}

bool res_core_find_symbol(ResCore *core, const char *name, ResSymbol *symbol) {
    const Entry *best = NULL;
    for (size_t i = 0; i < core->modules->len && (!best || best->is_local); i++) {
        const Entry *entry = entry_named(table_of(core, res_core_module(core, i)), name);
        if (entry && (!best || !entry->is_local))
            best = entry;
    }
    if (best)
        *symbol = (ResSymbol){best->name, best->range};
    return best != NULL;
}

static char *describe_offset(const char *name, uint64_t offset) {
    g_autofree char *safe = res_symbol_text(name);
    return offset ? g_strdup_printf("%s+0x%" PRIx64, safe, offset) : g_steal_pointer(&safe);
}

char *res_core_describe(ResCore *core, uint64_t address) {
    ResSymbol symbol;
    if (res_core_symbol_at(core, address, &symbol))
        return describe_offset(symbol.name, address - symbol.range.start);
    const ResModule *module = res_core_module_at(core, address);
    if (!module)
        return g_strdup_printf("0x%" PRIx64, address);
    g_autofree char *name = g_path_get_basename(module->name);
    return describe_offset(name, address - module->bias);
}
