/* What glibc said before it aborted.  It keeps that in a mapping of its own, which __abort_msg
 * points to: the mapping's size, then the text. */
#include "corefile/abort_message.h"

#include "corefile/private.h"
#include "corefile/symbols.h"

#include <string.h>

/* The C library is linked last, so its variables lie within this much of a static program's end. */
enum { LIBRARY_DATA_SIZE = 1 << 20 };

static const char *text_at(const ResCore *core, uint64_t address) {
    ResReader record = res_reader_at(core, address);
    res_read_unsigned(&record, sizeof(uint32_t));
    return res_read_string(&record);
}

static bool looks_like_record(const ResCore *core, uint64_t address) {
    const ResMapping *mapping = address % RES_PAGE_SIZE ? NULL : res_core_mapping_at(core, address);
    if (!mapping || mapping->file || mapping->module)
        return false;
    ResReader record = res_reader_at(core, address);
    if (res_read_unsigned(&record, sizeof(uint32_t)) != RES_PAGE_SIZE)
        return false;
    record = res_read_part(&record, RES_PAGE_SIZE - sizeof(uint32_t));
    bool is_line = g_str_has_suffix(res_read_string(&record), "\n");
    while (is_line && record.left)
        is_line = !res_read_unsigned(&record, 1);
    return is_line;
}

/* A stripped static program has no name for the pointer. */
static uint64_t find_unnamed(const ResCore *core) {
    const ResLoadedModule *program = core->modules->pdata[0];
    if (res_elf_segment(&program->headers, PT_INTERP))
        return 0;
    ResRange range = program->public.range;
    for (uint64_t back = sizeof back, word; back <= MIN(range.end - range.start, LIBRARY_DATA_SIZE);
         back += sizeof back)
        if (res_core_read_word(core, range.end - back, &word) && looks_like_record(core, word))
            return word;
    return 0;
}

const char *res_core_abort_message(ResCore *core) {
    ResSymbol symbol;
    uint64_t record = 0;
    if (res_core_find_symbol(core, "__abort_msg", &symbol))
        res_core_read_word(core, symbol.range.start, &record);
    else
        record = find_unnamed(core);
    return record ? text_at(core, record) : "";
}
