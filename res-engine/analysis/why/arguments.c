/* The arguments and the environment, where the kernel put them: at the top of the first stack. */
#include "analysis/why/explanation.h"
#include "corefile/reader.h"
#include "corefile/text.h"

#include <elf.h>
#include <inttypes.h>
#include <string.h>

enum { WORD = 8, LONGEST_NAME = 64 };

/* Each is the address of an array of pointers. */
typedef struct {
    uint64_t arguments, environment, end;
} Vectors;

uint64_t why_find_bytes(const ResCore *core, ResRange range, const void *bytes, size_t size) {
    ResReader reader = res_reader_at(core, range.start);
    const uint8_t *found =
        reader.at ? memmem(reader.at, MIN(reader.left, range.end - range.start), bytes, size)
                  : NULL;
    return found ? range.start + (uint64_t)(found - reader.at) : 0;
}

/* Below the auxiliary vector lie the environment, the arguments and their count. */
static bool find_vectors(const ResCore *core, Vectors *vectors) {
    const ResProcess *process = res_core_process(core);
    uint64_t random, word;
    const ResMapping *stack =
        res_core_auxv(core, AT_RANDOM, &random) ? res_core_mapping_at(core, random) : NULL;
    if (!stack)
        return false;
    *vectors =
        (Vectors){.end = why_find_bytes(core, stack->range, process->auxv, process->auxv_size)};
    if (!vectors->end)
        return false;
    for (uint64_t at = vectors->end - WORD - WORD; res_core_read_word(core, at, &word);
         at -= WORD) {
        if (!word && !vectors->environment) {
            vectors->environment = at + WORD;
        } else if (vectors->environment && word == (vectors->environment - at) / WORD - 2) {
            vectors->arguments = at + WORD;
            return true;
        }
    }
    return false;
}

bool why_argument_count(const ResCore *core, uint64_t *count) {
    Vectors vectors;
    return find_vectors(core, &vectors) &&
           res_core_read_word(core, vectors.arguments - WORD, count);
}

uint64_t why_find_in_arguments(const ResCore *core, const void *text, size_t size) {
    Vectors vectors;
    return find_vectors(core, &vectors)
               ? why_find_bytes(core, (ResRange){vectors.end, UINT64_MAX}, text, size)
               : 0;
}

char *why_argument_slot_at(const ResCore *core, uint64_t address) {
    Vectors vectors;
    return find_vectors(core, &vectors) && address >= vectors.arguments &&
                   address < vectors.environment
               ? g_strdup_printf("argv[%" PRIu64 "]", (address - vectors.arguments) / WORD)
               : NULL;
}

char *why_argument_at(const ResCore *core, uint64_t address) {
    Vectors vectors;
    if (!find_vectors(core, &vectors) || address < vectors.end)
        return NULL;
    uint64_t start;
    for (uint64_t at = vectors.arguments; at < vectors.end && res_core_read_word(core, at, &start);
         at += WORD) {
        ResReader reader = res_reader_at(core, start);
        const char *text = res_read_string(&reader);
        if (reader.failed || !res_range_contains(res_range(start, strlen(text) + 1), address))
            continue;
        if (at < vectors.environment)
            return g_strdup_printf("argv[%" PRIu64 "]", (at - vectors.arguments) / WORD);
        g_autofree char *name = g_strndup(text, MIN(strcspn(text, "="), LONGEST_NAME));
        g_autofree char *safe = res_escape(name);
        return g_strconcat("$", safe, NULL);
    }
    return NULL;
}
