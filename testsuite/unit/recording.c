#include "testsuite/unit/recording.h"

#include "ir/machine.h"
#include "testsuite/unit/assembly.h"
#include "x86/x86.h"

ASSEMBLY(program, "1: imul $1103515245, %eax, %eax; add $12345, %eax\n"
                  "   mov %eax, %ebx; shr $25, %ebx; add %rax, DATA + 0xe00(,%rbx,8)\n"
                  "   test $0x10000, %eax; jz 2f; call 4f\n"
                  "2: test $0x3ff000, %eax; jnz 3f\n"
                  "   add DATA, %rdx; mov %rdx, DATA\n"
                  "   mov $DATA + 0xe10, %edi; mov $600, %ecx; rep stosb\n"
                  "   lea 3f(%rip), %rsi; jmp *%rsi\n"
                  "3: dec %r12; jnz 1b\n"
                  "   ud2\n"
                  "4: push %rax; xor DATA + 8, %edx; add %ebx, %edx; mov %rdx, DATA + 8\n"
                  "   pop %rax; ret");

typedef struct {
    ResSegment segment;
    ResPath *path;
} Stretch;

typedef struct {
    ResCode *code;
    ResMachine *machine;
    GArray *stretches, *pcs; /* oldest first */
    /* Their positions count the steps before them. */
    GArray *facts[RES_GRADE_COUNT];
} Recorder;

static void add_fact(Recorder *recorder, ResGrade layer, ResFactKind kind, uint64_t where,
                     uint64_t size, ResBits bits) {
    ResFact fact = {recorder->pcs->len, kind, where, size, bits};
    g_array_append_val(recorder->facts[layer], fact);
}

static void tell_words(Recorder *recorder, ResGrade layer, uint64_t start, uint64_t size) {
    for (uint64_t address = start; address < start + size; address += 8)
        add_fact(recorder, layer, RES_FACT_MEMORY, address, 8,
                 res_memory_load(res_machine_memory(recorder->machine), address, 8));
}

static void tell_state(Recorder *recorder, ResGrade layer) {
    const ResBits *slots = res_machine_registers(recorder->machine)->slots;
    /* The proven layer goes without rdx, so that unknown values spread in it. */
    for (ResRegister slot = 0; slot <= RES_DF; slot++)
        if (slot != RES_RDX || layer != RES_PROVEN)
            add_fact(recorder, layer, RES_FACT_REGISTER, slot, 0, slots[slot]);
    tell_words(recorder, layer, RARE_WORD, 16);
    tell_words(recorder, layer, FAKE_SP - 16, 16);
    tell_words(recorder, layer, TABLE, TABLE_SIZE);
}

static void forget_state(Recorder *recorder, ResGrade layer) {
    add_fact(recorder, layer, RES_FACT_FORGET_REGISTERS, 0, RES_REGISTER_COUNT, RES_BITS_UNKNOWN);
    add_fact(recorder, layer, RES_FACT_FORGET_MEMORY, 0, UINT64_MAX, RES_BITS_UNKNOWN);
    add_fact(recorder, layer, RES_FACT_CORE_MEMORY, IDLE_WORD, 8, RES_BITS_UNKNOWN);
}

static void record_steps(Recorder *recorder, Stretch *stretch, uint64_t steps) {
    const ResRegisters *registers = res_machine_registers(recorder->machine);
    const ResInstruction *previous = NULL;
    ResRunCounts counts = {0};
    while (counts.steps < steps) {
        uint64_t pc = registers->pc;
        if (res_machine_run(recorder->machine, 1, 0, NULL, &counts) != RES_HALT_LIMIT)
            return;
        if (previous && stretch->segment.summary)
            continue;
        if (previous)
            res_path_add(stretch->path, previous, pc);
        previous = res_code_at(recorder->code, pc);
        g_array_append_val(recorder->pcs, pc);
        stretch->segment.steps++;
    }
}

static void record_stretch(Recorder *recorder, GRand *random, uint64_t longest) {
    Stretch stretch = {{.lwp = FAKE_PID,
                        .grade = g_rand_int(random) % RES_GRADE_COUNT,
                        .summary = g_rand_int(random) % 5 ? RES_SUMMARY_NONE : RES_SUMMARY_STRETCH,
                        .pc = res_machine_registers(recorder->machine)->pc},
                       res_path_new()};
    ResGrade first_to_run = stretch.segment.summary ? RES_GRADE_COUNT : stretch.segment.grade;
    for (ResGrade layer = first_to_run; layer < RES_GRADE_COUNT; layer++)
        tell_state(recorder, layer);
    uint64_t most = stretch.segment.summary || g_rand_boolean(random) ? 8 : longest;
    record_steps(recorder, &stretch, 1 + g_rand_int(random) % most);
    for (ResGrade layer = 0; layer < first_to_run; layer++)
        forget_state(recorder, layer);
    g_array_append_val(recorder->stretches, stretch);
}

static ResCore *dump_core(ResMachine *machine, FakeCore fake) {
    static uint64_t data[FAKE_AREA_SIZE / 8], stack[2];
    for (size_t i = 0; i < G_N_ELEMENTS(data); i++)
        data[i] = res_memory_load(res_machine_memory(machine), FAKE_DATA + 8 * i, 8).value;
    for (size_t i = 0; i < G_N_ELEMENTS(stack); i++)
        stack[i] = res_memory_load(res_machine_memory(machine), FAKE_SP - 16 + 8 * i, 8).value;
    const ResRegisters *registers = res_machine_registers(machine);
    for (size_t slot = 0; slot < RES_GENERAL_COUNT; slot++)
        fake.general[slot] = registers->slots[slot].value;
    fake.pc = registers->pc;
    fake.rflags = res_registers_rflags(registers).value;
    fake.data = data;
    fake.data_size = sizeof data;
    fake.stack = stack;
    fake.stack_count = G_N_ELEMENTS(stack);
    fake.stack_index = -2;
    return fake_core_open(&fake);
}

/* Empties @recorder into @recording, newest first. */
static void transcribe(Recorder *recorder, Recording *recording) {
    for (size_t i = recorder->stretches->len; i-- > 0;) {
        Stretch *stretch = &g_array_index(recorder->stretches, Stretch, i);
        res_suffix_prepend(recording->suffix, &stretch->segment, stretch->path);
        res_path_free(stretch->path);
    }
    for (ResGrade layer = 0; layer < RES_GRADE_COUNT; layer++) {
        for (size_t i = 0; i < recorder->facts[layer]->len; i++) {
            ResFact fact = g_array_index(recorder->facts[layer], ResFact, i);
            fact.position = recorder->pcs->len - fact.position;
            res_suffix_add_fact(recording->suffix, layer, &fact);
        }
        g_array_unref(recorder->facts[layer]);
    }
    g_array_append_val(recording->pcs, res_machine_registers(recorder->machine)->pc);
    for (size_t i = recorder->pcs->len; i-- > 0;)
        g_array_append_val(recording->pcs, g_array_index(recorder->pcs, uint64_t, i));
    g_array_unref(recorder->pcs);
    g_array_unref(recorder->stretches);
}

Recording recording_new(uint64_t rounds) {
    const FakeCore fake = {
        .code = program, .code_size = ASSEMBLY_SIZE(program), .general[RES_R12] = rounds};
    g_autoptr(ResCore) start = fake_core_open(&fake);
    g_autoptr(ResCode) code = res_code_new(start, res_x86_lift);
    g_autoptr(ResMachine) machine =
        res_machine_new(code, &res_core_thread(start, 0)->registers, res_memory_new(start, NULL));
    Recorder recorder = {.code = code,
                         .machine = machine,
                         .stretches = g_array_new(false, false, sizeof(Stretch)),
                         .pcs = g_array_new(false, false, sizeof(uint64_t))};
    for (ResGrade layer = 0; layer < RES_GRADE_COUNT; layer++)
        recorder.facts[layer] = g_array_new(false, false, sizeof(ResFact));
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    while (res_code_at(code, res_machine_registers(machine)->pc)->control != RES_CONTROL_TRAP)
        record_stretch(&recorder, random, rounds);

    Recording recording = {.core = dump_core(machine, fake),
                           .pcs = g_array_new(false, false, sizeof(uint64_t)),
                           .code_size = fake.code_size};
    recording.code = res_code_new(recording.core, res_x86_lift);
    recording.suffix = res_suffix_new(recording.code);
    transcribe(&recorder, &recording);
    return recording;
}

void recording_deinit(Recording *recording) {
    g_array_unref(recording->pcs);
    res_suffix_free(recording->suffix);
    res_code_free(recording->code);
    res_core_free(recording->core);
}
