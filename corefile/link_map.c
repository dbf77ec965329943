/* The loader's list of what it has loaded. */
#include "corefile/private.h"

#include <link.h>

/* The address of the first struct link_map, or 0. */
static uint64_t first_link(const ResCore *core, const ResLoadedModule *program) {
    const Elf64_Phdr *segment = res_elf_segment(&program->headers, PT_DYNAMIC);
    if (!segment)
        return 0;
    ResReader dynamic = res_reader_at(core, program->public.bias + segment->p_vaddr);
    uint64_t link;
    for (Elf64_Dyn entry; res_read_record(&dynamic, &entry, sizeof entry) && entry.d_tag;)
        if (entry.d_tag == DT_DEBUG &&
            res_core_read_word(core, entry.d_un.d_ptr + offsetof(struct r_debug, r_map), &link))
            return link;
    return 0;
}

GArray *res_core_links(const ResCore *core, const ResLoadedModule *program) {
    GArray *links = g_array_new(FALSE, FALSE, sizeof(ResLink));
    struct link_map link;
    /* The count only guards against a list that was damaged into a cycle. */
    for (uint64_t address = first_link(core, program);
         links->len < core->mapping_count &&
         res_core_read(core, address, sizeof link, &link) == sizeof link;
         address = (uintptr_t)link.l_next) {
        ResReader name = res_reader_at(core, (uintptr_t)link.l_name);
        ResLink entry = {res_read_string(&name), (uintptr_t)link.l_ld};
        g_array_append_val(links, entry);
    }
    return links;
}
