#include "crumbs/locator.h"

#include "corefile/text.h"
#include "crumbs/format.h"

#include <inttypes.h>

void res_warn_of_version(GPtrArray *warnings, const ResModule *module, uint64_t version) {
    g_autofree char *name = res_escape(module->name);
    g_ptr_array_add(warnings, g_strdup_printf("the breadcrumbs of %s are of version %" PRIu64
                                              ", and this RES reads version %d; they are ignored",
                                              name, version, RES_CRUMBS_VERSION));
}

int64_t res_locate_image(const ResCore *core, const char *section, GPtrArray *warnings) {
    for (size_t i = 0; i < res_core_module_count(core); i++) {
        const ResModule *module = res_core_module(core, i);
        ResRange range = res_module_section(module, section);
        ResImageLocator locator;
        if (range.end - range.start < sizeof locator ||
            res_core_read(core, range.start, sizeof locator, &locator) < sizeof locator)
            continue;
        if (locator.version != RES_CRUMBS_VERSION && warnings)
            res_warn_of_version(warnings, module, locator.version);
        else if (locator.version == RES_CRUMBS_VERSION && locator.offset)
            return locator.offset;
    }
    return 0;
}
