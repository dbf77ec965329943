/* The arguments and the environment, as inputs. */
#include "repro/replica.h"

#include <elf.h>

enum { WORD = 8, MOST_STRINGS = 1 << 14, LONGEST_STRING = 1 << 17 };

/* A string has the room up to the next one.  Zeros in there are the program's doing. */
static void add_string(ResReplica *replica, ResInputKind kind, uint64_t address, uint64_t end) {
    size_t size = MIN(end - address - 1, LONGEST_STRING);
    char *bytes = g_malloc0(size + 1);
    res_guest_read(replica->guest, address, bytes, size);
    res_stage_add_input(replica->stage,
                        (ResInput){.kind = kind,
                                   .address = address,
                                   .first = {g_bytes_new_take(bytes, size), RES_FROM_CORE},
                                   .is_damaged = strlen(bytes) < size});
}

void res_replica_add_strings(ResReplica *replica) {
    ResMemory *memory = replica->guest->memory;
    uint64_t sp = replica->guest->registers->slots[RES_RSP].value, limit = 0;
    uint64_t count = res_memory_load(memory, sp, WORD).value;
    res_core_auxv(replica->stage->core, AT_EXECFN, &limit);
    replica->stage->stack_room = sp - replica->guest->stack.start;
    g_autoptr(GArray) pointers = g_array_new(false, false, sizeof(uint64_t));
    for (uint64_t slot = 0; slot < MOST_STRINGS; slot++) {
        uint64_t pointer = res_memory_load(memory, sp + WORD * (slot + 1), WORD).value;
        if (!pointer && slot > count)
            break;
        g_array_append_val(pointers, pointer);
    }
    const uint64_t *all = (const uint64_t *)pointers->data;
    for (guint slot = 0; slot < pointers->len; slot++) {
        uint64_t end = limit;
        for (guint other = 0; other < pointers->len; other++)
            if (all[other] > all[slot])
                end = MIN(end, all[other]);
        if (all[slot] > sp && all[slot] < limit)
            add_string(replica, slot < count ? RES_INPUT_ARGUMENT : RES_INPUT_VARIABLE, all[slot],
                       end);
    }
}

static void taint_string(ResReplica *replica, uint32_t number) {
    const ResInput *input = res_stage_input(replica->stage, number);
    bool is_free = replica->scenario->strings == RES_STRINGS_FREE && number >= RES_FIRST_ARGUMENT &&
                   (input->kind == RES_INPUT_ARGUMENT || input->is_damaged);
    size_t size;
    const char *real = g_bytes_get_data(input->first.bytes, &size);
    for (size_t at = 0; at < size && (is_free || input->is_damaged); at++)
        if (is_free || !real[at])
            res_replica_taint(replica, number, at, res_range(input->address + at, 1));
}

void res_replica_write_strings(ResReplica *replica) {
    const ResStage *stage = replica->stage;
    for (uint32_t i = 0; i < stage->inputs->len; i++) {
        const ResInput *input = res_stage_input(stage, i);
        if (!input->address)
            continue;
        size_t size;
        const uint8_t *bytes = g_bytes_get_data(
            res_scenario_content(replica->scenario, stage->inputs, i).bytes, &size);
        res_memory_write(replica->guest->memory, input->address, size, bytes, NULL);
        if (replica->scenario->strings != RES_STRINGS_FIXED && !input->is_name)
            taint_string(replica, i);
    }
}
