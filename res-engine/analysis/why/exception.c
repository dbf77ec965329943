/* The C++ exception that a thread is handling, as the Itanium ABI lays it out. */
#include "analysis/why/explanation.h"
#include "corefile/reader.h"

#include <string.h>

/* Offsets from a __cxa_exception, and in a type_info. */
enum { CLASS_OFFSET = 80, OBJECT_OFFSET = 112, NAME_OFFSET = 8, BASE_OFFSET = 16 };
/* A runtime_error or a logic_error has its message after its vtable. */
enum { MESSAGE_OFFSET = 8, MOST_BASES = 8 };
/* The runtime's record of it is among the thread's variables, which lie below the fs base. */
enum { THREAD_STORAGE_SEARCHED = 1 << 16 };
/* "GNUCC++", and then 0 for an exception itself or 1 for a rethrown exception_ptr. */
static const uint64_t GNU_CLASS = 0x474e5543432b2b00;

static uint64_t word_at(const ResCore *core, uint64_t address) {
    ResReader reader = res_reader_at(core, address);
    return res_read_unsigned(&reader, sizeof(uint64_t));
}

static uint64_t find_exception(const ResCore *core, uint64_t thread) {
    for (uint64_t offset = 8; offset < THREAD_STORAGE_SEARCHED; offset += sizeof(uint64_t)) {
        uint64_t header = word_at(core, thread - offset);
        uint64_t class = word_at(core, header + CLASS_OFFSET);
        if (class == GNU_CLASS)
            return header;
        if (class == GNU_CLASS + 1)
            return word_at(core, header) - OBJECT_OFFSET;
    }
    return 0;
}

static const char *mangled_name(const ResCore *core, uint64_t type) {
    ResReader reader = res_reader_at(core, word_at(core, type + NAME_OFFSET));
    const char *name = res_read_string(&reader);
    /* A star marks a type that is local to its file. */
    return name + (*name == '*');
}

static bool has_message(const ResCore *core, uint64_t type) {
    for (unsigned i = 0; i < MOST_BASES; i++, type = word_at(core, type + BASE_OFFSET)) {
        const char *name = mangled_name(core, type);
        if (g_str_equal(name, "St13runtime_error") || g_str_equal(name, "St11logic_error"))
            return true;
    }
    return false;
}

char *why_exception_text(ResCore *core, const ResRegisters *registers) {
    uint64_t header = find_exception(core, registers->slots[RES_FS_BASE].value);
    uint64_t type = word_at(core, header);
    if (!*mangled_name(core, type))
        return NULL;
    static const char prefix[] = "typeinfo for ";
    g_autofree char *symbol = g_strconcat("_ZTI", mangled_name(core, type), NULL);
    g_autofree char *demangled = res_symbol_text(symbol);
    const char *name = demangled + (g_str_has_prefix(demangled, prefix) ? strlen(prefix) : 0);
    g_autofree char *message =
        has_message(core, type)
            ? why_quote_string(core, word_at(core, header + OBJECT_OFFSET + MESSAGE_OFFSET))
            : NULL;
    return message ? g_strdup_printf("%s(%s)", name, message) : g_strdup(name);
}
