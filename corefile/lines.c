/* Source lines, from DWARF line tables. */
#include "corefile/private.h"
#include "corefile/symbols.h"

#include <fnmatch.h>

/* One stretch of a compilation unit's code, at its address in the file. */
typedef struct {
    ResRange range;
    Dwarf_Die die;
} Unit;

/* dwarf_addrdie would need .debug_aranges, which clang does not write. */
static GArray *index_units(Dwarf *dwarf) {
    GArray *units = g_array_new(FALSE, FALSE, sizeof(Unit));
    Unit unit;
    Dwarf_CU *at = NULL;
    while (dwarf && dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit.die, NULL) == 0) {
        Dwarf_Addr base;
        ptrdiff_t next = 0;
        while (unit.die.addr && (next = dwarf_ranges(&unit.die, next, &base, &unit.range.start,
                                                     &unit.range.end)) > 0)
            /* The linker leaves discarded code at address 0. */
            if (unit.range.start && unit.range.start < unit.range.end)
                g_array_append_val(units, unit);
    }
    g_array_sort(units, res_compare_starts);
    return units;
}

static uint64_t row_address(Dwarf_Lines *rows, size_t index) {
    Dwarf_Addr address = 0;
    dwarf_lineaddr(dwarf_onesrcline(rows, index), &address);
    return address;
}

static size_t count_rows_started(Dwarf_Lines *rows, size_t count, uint64_t address) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (row_address(rows, middle) <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* Of the rows that share the address of row @last, the last that begins a statement, as in gdb. */
static Dwarf_Line *best_row(Dwarf_Lines *rows, size_t last) {
    Dwarf_Line *best = NULL;
    for (size_t i = last + 1; i-- > 0 && row_address(rows, i) == row_address(rows, last);) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        bool ends = false, is_statement = false;
        dwarf_lineendsequence(row, &ends);
        dwarf_linebeginstatement(row, &is_statement);
        if (!ends && is_statement)
            return row;
        if (!ends && !best)
            best = row;
    }
    return best;
}

bool res_module_unit_at(ResCore *core, ResLoadedModule *module, uint64_t address, Dwarf_Die *unit) {
    if (!module->units)
        module->units = index_units(res_module_dwarf(core, module));
    const Unit *found = res_record_at(module->units->data, module->units->len, sizeof *found,
                                      address - module->public.bias);
    if (found)
        *unit = found->die;
    return found != NULL;
}

bool res_line_is_in_system_header(const ResLine *line) {
    static const char *const patterns[] = {
        "*/usr/include/*",      "*/include/c++/*",   "/usr/lib/*",         "*/lib/gcc/*",
        "*/lib/clang/*",        "/rustc/*",          "/rust/deps/*",       "/usr/src/rustc-*",
        "*/lib/rustlib/*",      "library/std/src/*", "library/core/src/*", "library/alloc/src/*",
        "library/panic_*/src/*"};
    for (size_t i = 0; i < G_N_ELEMENTS(patterns) && line->file; i++)
        if (fnmatch(patterns[i], line->file, 0) == 0)
            return true;
    return false;
}

bool res_core_has_lines(ResCore *core, const ResModule *module) {
    return res_module_dwarf(core, res_loaded_module(module)) != NULL;
}

bool res_core_line_at(ResCore *core, uint64_t address, ResLine *line) {
    ResLoadedModule *module = res_loaded_module(res_core_module_at(core, address));
    Dwarf_Die die;
    if (!module || !res_module_unit_at(core, module, address, &die))
        return false;
    uint64_t bias = module->public.bias;
    Dwarf_Lines *rows;
    size_t count;
    if (dwarf_getsrclines(&die, &rows, &count) != 0)
        return false;
    size_t next = count_rows_started(rows, count, address - bias);
    Dwarf_Line *row = next > 0 && next < count ? best_row(rows, next - 1) : NULL;
    if (!row || dwarf_lineno(row, &line->line) != 0 || line->line == 0)
        return false;
    dwarf_linebeginstatement(row, &line->is_statement);
    line->file = dwarf_linesrc(row, NULL, NULL);
    line->range = (ResRange){bias + row_address(rows, next - 1), bias + row_address(rows, next)};
    return line->file != NULL;
}
