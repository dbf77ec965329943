#include "crumbs/locator.h"

#include "corefile/text.h"

#include <inttypes.h>

void res_warn_of_version(GPtrArray *warnings, const ResModule *module, uint64_t version,
                         unsigned newest) {
    g_autofree char *name = res_escape(module->name);
    g_ptr_array_add(warnings,
                    g_strdup_printf("the breadcrumbs of %s are of version %" PRIu64
                                    ", and this RES reads up to version %u; they are ignored",
                                    name, version, newest));
}

ResImageLocator res_read_locator(const ResCore *core, const ResModule *module, const char *section,
                                 unsigned newest, GPtrArray *warnings) {
    ResRange range = res_module_section(module, section);
    ResImageLocator locator;
    if (range.end - range.start < sizeof locator ||
        res_core_read(core, range.start, sizeof locator, &locator) < sizeof locator)
        return (ResImageLocator){0};
    if (locator.version && locator.version <= newest)
        return locator;
    if (warnings)
        res_warn_of_version(warnings, module, locator.version, newest);
    return (ResImageLocator){0};
}
