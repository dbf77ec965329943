/* What gdb reads in pieces: qXfer objects, and the process's maps under /proc. */
#include "requests.h"

#include "corefile/text.h"

#include <elf.h>
#include <inttypes.h>
#include <string.h>

/* Appends the @size bytes at @offset of @whole, or as many as there are; returns how many. */
static size_t append_piece(const GString *whole, uint64_t offset, uint64_t size, GString *reply) {
    offset = MIN(offset, whole->len);
    size = MIN(MIN(size, PACKET_DATA_LIMIT), whole->len - offset);
    g_string_append_len(reply, whole->str + offset, (gssize)size);
    return size;
}

static bool has_siginfo(const Remote *remote) {
    const Session *session = remote->session;
    return res_core_process(session->core)->has_siginfo && session_position(session) == 0 &&
           remote->general_lwp == res_core_thread(session->core, 0)->lwp;
}

/* "OBJECT:read:ANNEX:OFFSET,SIZE" */
void request_object(Remote *remote, const char *arguments, GString *reply) {
    ResCore *core = remote->session->core;
    const ResProcess *process = res_core_process(core);
    g_autoptr(GString) object = g_string_new(NULL);
    if (g_str_has_prefix(arguments, "auxv:read:"))
        g_string_append_len(object, (const char *)process->auxv, (gssize)process->auxv_size);
    else if (g_str_has_prefix(arguments, "siginfo:read:") && has_siginfo(remote))
        g_string_append_len(object, (const char *)process->siginfo, sizeof process->siginfo);
    else if (g_str_has_prefix(arguments, "features:read:target.xml:"))
        describe_registers(core, object);
    else if (g_str_has_prefix(arguments, "libraries-svr4:read:"))
        describe_libraries(core, object);
    if (!object->len) {
        g_string_append(reply, REPLY_ERROR);
        return;
    }
    const char *window = strrchr(arguments, ':') + 1;
    uint64_t offset = packet_take_number(&window), size = packet_take_number(&window);
    size = append_piece(object, offset, size, reply);
    g_string_prepend_c(reply, offset + size < object->len ? 'm' : 'l');
}

/* gdb reads the maps to find the vDSO, and for `info proc mappings`.  No other file exists. */

void request_open_file(Remote *remote, const char *arguments, GString *reply) {
    g_autofree char *path = packet_decode_text(arguments);
    /* Descriptor 1, or ENOENT. */
    g_string_append(reply, g_pattern_match_simple("/proc/*/maps", path) ? "F1" : "F-1,2");
}

static void describe_mappings(const ResCore *core, GString *maps) {
    uint64_t vdso = 0;
    res_core_auxv(core, AT_SYSINFO_EHDR, &vdso);
    size_t count;
    const ResMapping *mappings = res_core_mappings(core, &count);
    for (const ResMapping *at = mappings; at < mappings + count; at++) {
        const char *unnamed = at->range.start == vdso ? "[vdso]" : "";
        g_autofree char *name = res_escape(at->file ? at->file : unnamed);
        g_string_append_printf(maps, "%" PRIx64 "-%" PRIx64 " %c%c%cp %08" PRIx64 " 00:00 0 %s\n",
                               at->range.start, at->range.end, at->readable ? 'r' : '-',
                               at->writable ? 'w' : '-', at->executable ? 'x' : '-',
                               at->file_offset, name);
    }
}

/* "DESCRIPTOR,SIZE,OFFSET" */
void request_read_file(Remote *remote, const char *arguments, GString *reply) {
    packet_take_number(&arguments);
    uint64_t size = packet_take_number(&arguments), offset = packet_take_number(&arguments);
    g_autoptr(GString) maps = g_string_new(NULL);
    describe_mappings(remote->session->core, maps);
    g_autofree char *header = g_strdup_printf("F%zx;", append_piece(maps, offset, size, reply));
    g_string_prepend(reply, header);
}
