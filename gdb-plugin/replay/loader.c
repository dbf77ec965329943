/* Where the loader put libraries and thread-local storage.
 *
 * Both are read from the core at every position.  Further back the loader's lists are often
 * unknown, and a gdb that read them there would drop the libraries' symbols. */
#include "requests.h"

#include "corefile/musl.h"
#include "corefile/reader.h"
#include "corefile/symbols.h"
#include "corefile/text.h"

#include <inttypes.h>
#include <link.h>

static void describe_library(ResCore *core, uint64_t address, const struct link_map *link,
                             GString *xml) {
    ResReader reader = res_reader_at(core, (uintptr_t)link->l_name);
    g_autofree char *name = res_escape(res_read_string(&reader));
    g_autofree char *quoted = g_markup_escape_text(name, -1);
    if (*name)
        g_string_append_printf(xml,
                               "<library name='%s' lmid='0x0' lm='0x%" PRIx64 "' l_addr='0x%" PRIx64
                               "' l_ld='0x%" PRIx64 "'/>",
                               quoted, address, (uint64_t)link->l_addr,
                               (uint64_t)(uintptr_t)link->l_ld);
}

/* The program's own struct link_map, or 0. */
static uint64_t first_link(ResCore *core) {
    ResSymbol debug;
    uint64_t link;
    return res_core_find_symbol(core, "_r_debug", &debug) &&
                   res_core_read_word(core, debug.range.start + offsetof(struct r_debug, r_map),
                                      &link)
               ? link
               : 0;
}

/* Gives nothing where the list cannot be found, which leaves gdb to look for itself. */
void describe_libraries(ResCore *core, GString *xml) {
    uint64_t first = first_link(core), previous = 0;
    if (!first)
        return;
    g_string_append_printf(xml, "<library-list-svr4 version='1.0' main-lm='0x%" PRIx64 "'>", first);
    struct link_map link;
    /* Checking the way back also ends a list that was damaged into a cycle. */
    for (uint64_t address = first;
         res_core_read(core, address, sizeof link, &link) == sizeof link &&
         (uintptr_t)link.l_prev == previous;
         previous = address, address = (uintptr_t)link.l_next)
        if (address != first)
            describe_library(core, address, &link, xml);
    g_string_append(xml, "</library-list-svr4>");
}

static bool find_tls_module(ResCore *core, uint64_t link, uint64_t *module) {
    /* A static program has no link map; any program that has such storage is module 1. */
    *module = 1;
    if (!link || link == first_link(core))
        return true;
    /* For libthread_db, glibc describes the field in three words: bits, count and offset. */
    ResSymbol field;
    uint32_t description[3];
    return res_core_find_symbol(core, "_thread_db_link_map_l_tls_modid", &field) &&
           res_core_read(core, field.range.start, sizeof description, description) ==
               sizeof description &&
           res_core_read_word(core, link + description[2], module);
}

/* "THREAD,OFFSET,LINK-MAP".  The thread control block points to a vector of the thread's blocks,
 * one for each module.  Its length is musl's entry 0, and comes before glibc's, whose entries are
 * pairs. */
void request_tls_address(Remote *remote, const char *arguments, GString *reply) {
    enum { VECTOR_POINTER = 8, WORD = 8 };
    ResCore *core = remote->session->core;
    const ResThread *thread = session_thread(remote->session, request_take_thread(&arguments));
    uint64_t offset = packet_take_number(&arguments), link = packet_take_number(&arguments);
    bool is_musl = res_core_musl_thread_flag(core);
    uint64_t entry_size = is_musl ? WORD : 2 * WORD, module, vector, length, block;
    if (thread && find_tls_module(core, link, &module) &&
        res_core_read_word(core, thread->registers.slots[RES_FS_BASE].value + VECTOR_POINTER,
                           &vector) &&
        res_core_read_word(core, is_musl ? vector : vector - entry_size, &length) &&
        module <= length && res_core_read_word(core, vector + module * entry_size, &block) &&
        block && block != UINT64_MAX)
        g_string_append_printf(reply, "%" PRIx64, block + offset);
    else
        g_string_append(reply, REPLY_ERROR);
}
