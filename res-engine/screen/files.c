/* Compares the code and read-only data that the core holds with the modules' files. */
#include "analysis/place.h"
#include "screen/private.h"
#include "x86/abi.h"

#include <string.h>

enum { BREAKPOINT = 0xcc };

typedef struct {
    ResFinding first; /* the first word that differs */
    uint64_t bits;    /* that differ, in all words */
    bool breakpoint;
} Differences;

static void compare(const ResMapping *mapping, ResFileCopy copy, Differences *differences) {
    if (!copy.size || memcmp(copy.dumped, copy.original, copy.size) == 0)
        return;
    for (size_t at = 0; at < copy.size; at++) {
        if (copy.dumped[at] == copy.original[at])
            continue;
        differences->breakpoint |= mapping->executable && copy.dumped[at] == BREAKPOINT;
        if (!differences->bits) {
            size_t start = at - MIN(at, (copy.address + at) % RES_ABI_WORD);
            size_t size = MIN(copy.size - start, RES_ABI_WORD);
            differences->first.address = copy.address + start;
            memcpy(&differences->first.expected, copy.original + start, size);
            memcpy(&differences->first.found, copy.dumped + start, size);
        }
        differences->bits += res_count_bits(copy.dumped[at] ^ copy.original[at]);
    }
}

/* How software could have made the differences, or NULL. */
static const char *find_excuse(ResCore *core, const ResModule *module,
                               const Differences *differences) {
    if (differences->breakpoint)
        return "a breakpoint is set there";
    if (differences->bits > RES_FEW_BITS)
        return "in too many bits for a glitch";
    if (!module->build_id)
        return "no build ID shows that it is the same file";
    return res_screen_find_patcher(core);
}

static void check_module(ResScreener *screener, const ResModule *module) {
    Differences differences = {.first.kind = RES_FINDING_FILE};
    size_t count;
    const ResMapping *mappings = res_core_mappings(screener->core, &count);
    for (const ResMapping *mapping = mappings; mapping < mappings + count; mapping++)
        if (mapping->module == module)
            compare(mapping, res_core_file_copy(screener->core, mapping), &differences);
    if (!differences.bits)
        return;
    g_autofree char *place = res_place_address(screener->core, differences.first.address);
    const char *excuse = find_excuse(screener->core, module, &differences);
    if (excuse) {
        res_screen_doubt(screener, "Read-only memory at %s differs from its file, but %s", place,
                         excuse);
        screener->is_patched = true;
        return;
    }
    res_screen_note(screener, differences.first, "Read-only memory at %s differs from its file",
                    place);
    res_screen_blame(screener, RES_PROVEN);
}

void res_screen_check_files(ResScreener *screener) {
    for (size_t i = 0; i < res_core_module_count(screener->core); i++)
        check_module(screener, res_core_module(screener->core, i));
}
