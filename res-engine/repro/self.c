/* The files of /proc in which a process reads about itself. */
#include "repro/replica.h"

#include <inttypes.h>

/* Its readers look for the stack, or for the module around an address. */
static void list_mappings(const ResGuest *guest, GString *text) {
    size_t count;
    const ResMapping *mappings = res_core_mappings(guest->world->core, &count);
    for (const ResMapping *mapping = mappings; mapping < mappings + count; mapping++) {
        if (!res_ranges_cover(&guest->mapped, mapping->range))
            continue;
        const char *name = res_range_overlaps(mapping->range, guest->stack) ? "[stack]"
                           : mapping->file                                  ? mapping->file
                                                                            : "";
        g_string_append_printf(text, "%" PRIx64 "-%" PRIx64 " %c%c%cp %08" PRIx64 " 00:00 0 %s\n",
                               mapping->range.start, mapping->range.end,
                               mapping->readable ? 'r' : '-', mapping->writable ? 'w' : '-',
                               mapping->executable ? 'x' : '-', mapping->file_offset, name);
    }
}

static void list_strings(const ResReplica *replica, ResInputKind kind, GString *text) {
    for (uint32_t i = 0; i < replica->stage->inputs->len; i++) {
        const ResInput *input = res_stage_input(replica->stage, i);
        if (input->kind != kind)
            continue;
        g_autofree char *string = res_guest_string(replica->guest, input->address);
        g_string_append_len(text, string, (gssize)strlen(string) + 1);
    }
}

bool res_replica_describe_itself(ResReplica *replica, const char *name) {
    g_autoptr(GString) text = g_string_new(NULL);
    if (g_str_equal(name, "/proc/self/maps"))
        list_mappings(replica->guest, text);
    else if (g_str_equal(name, "/proc/self/cmdline"))
        list_strings(replica, RES_INPUT_ARGUMENT, text);
    else if (g_str_equal(name, "/proc/self/environ"))
        list_strings(replica, RES_INPUT_VARIABLE, text);
    else
        return false;
    ResFile *file = res_files_add(&replica->guest->files, RES_FILE_REGULAR, name);
    res_file_write(file, 0, text->str, text->len);
    g_hash_table_insert(replica->guest->files.written, g_strdup(name), file);
    return true;
}
