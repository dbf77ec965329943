#include "fuzz.h"

#include "corefile/symbols.h"
#include "corefile/unwind.h"

/* Enough to reach every rule; more only slows the run. */
enum { THREAD_LIMIT = 4, FRAME_LIMIT = 16 };

static void explore_thread(ResCore *core, const ResThread *thread) {
    bool complete;
    g_autoptr(GArray) frames = res_core_unwind(core, &thread->registers, FRAME_LIMIT, &complete);
    g_assert_cmpuint(frames->len, >, 0);
    for (size_t i = 0; i < frames->len; i++) {
        uint64_t pc = g_array_index(frames, ResFrame, i).pc;
        ResRegister base;
        int64_t offset;
        res_core_cfa_rule(core, pc, &base, &offset);
        res_core_save_rule(core, pc, RES_RBX, &offset);
        res_core_import_name(core, pc);
        g_free(res_core_describe(core, pc));
    }
}

void fuzz_explore(ResCore *core) {
    size_t count;
    const ResMapping *mappings = res_core_mappings(core, &count);
    for (size_t i = 0; i < count; i++) {
        ResRange range = mappings[i].range;
        g_assert_cmpuint(range.start, <, range.end);
        g_assert_true(i == 0 || mappings[i - 1].range.end <= range.start);
        uint64_t word;
        res_core_read_word(core, range.start, &word);
        res_core_read_word(core, range.end - sizeof word / 2, &word);
    }
    for (size_t i = 0; i < res_core_module_count(core); i++)
        res_core_fdes(core, res_core_module(core, i), &count);
    res_core_always_single_threaded(core);
    g_assert_cmpuint(res_core_thread_count(core), >, 0);
    for (size_t i = 0; i < MIN(res_core_thread_count(core), THREAD_LIMIT); i++)
        explore_thread(core, res_core_thread(core, i));
}
