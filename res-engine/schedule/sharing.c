#include "schedule/sharing.h"

#include "ir/machine.h"
#include "models/sync.h"
#include "models/syscalls.h"
#include "x86/abi.h"

/* The frames that runs start from, the steps of each, and how often it may get past a halt. */
enum { FRAMES = 8, RUN_STEPS = 1500, MAX_HALTS = 32 };

/* A larger access is a guess at an extent, or a bulk copy that no schedule could follow. */
enum { LARGEST_ACCESS = 256 };

void res_usage_deinit(ResUsage *usage) {
    res_ranges_deinit(&usage->read);
    res_ranges_deinit(&usage->written);
    res_ranges_deinit(&usage->exposed);
}

void res_usage_note(ResUsage *usage, ResRange range, bool writes, bool exposed) {
    if (range.end - range.start > LARGEST_ACCESS)
        return;
    res_ranges_add(writes ? &usage->written : &usage->read, range);
    if (exposed)
        res_ranges_add(&usage->exposed, range);
}

typedef struct {
    const ResScene *scene;
    ResUsage usage; /* since it last created a thread; see creation.h */
    bool creates;
    uint64_t resumes; /* if it has just made that call, where it returns to */
} Run;

static bool note_access(void *context, const ResInstruction *by, ResRange range, bool writes) {
    res_usage_note(&((Run *)context)->usage, range, writes, by->atomic);
    return true;
}

static bool note_transfer(void *context, const ResInstruction *from, G_GNUC_UNUSED uint64_t to) {
    Run *run = context;
    const ResSyncModel *sync = from->control == RES_CONTROL_CALL
                                   ? res_sync_model(res_flow_import_name(run->scene->flow, from))
                                   : NULL;
    if (sync && sync->role == RES_SYNC_CREATE) {
        run->usage.read.count = run->usage.written.count = 0;
        run->creates = true;
        run->resumes = res_instruction_end(from);
    }
    return !run->resumes;
}

/* Pretends that @instruction did nothing much.  False if the run cannot go on from it. */
static bool pass_over(const ResInstruction *instruction, ResRegisters *registers) {
    if (!instruction || instruction->control == RES_CONTROL_TRAP ||
        instruction->control == RES_CONTROL_RETURN || instruction->control == RES_CONTROL_JUMP)
        return false;
    if (instruction->control == RES_CONTROL_SYSCALL) {
        const ResBits unknown[RES_ABI_ARGUMENT_COUNT] = {0};
        const ResSyscall *model = res_syscall_model(registers->slots[RES_RAX].value, unknown);
        if (model && model->leaves)
            return false;
        registers->slots[RES_RAX] = res_bits_exact(0);
    }
    registers->pc = res_instruction_end(instruction);
    return true;
}

static void run_from(ResUsage *usage, const ResScene *scene, const ResRegisters *start,
                     bool is_alone) {
    Run run = {.scene = scene};
    g_autoptr(ResMachine) machine =
        res_machine_new(scene->code, start, res_memory_new(scene->core, NULL));
    const ResObserver observer = {note_transfer, note_access, &run};
    ResRunCounts counts = {0};
    for (int halts = 0; halts < MAX_HALTS && counts.steps < RUN_STEPS; halts++) {
        res_machine_run(machine, RUN_STEPS - counts.steps, 0, &observer, &counts);
        ResRegisters *registers = res_machine_registers(machine);
        if (run.resumes) {
            registers->pc = run.resumes;
            registers->slots[RES_RSP].value += RES_ABI_WORD;
            registers->slots[RES_RAX] = res_bits_exact(0);
            run.resumes = 0;
        } else if (!pass_over(res_code_at(scene->code, registers->pc), registers)) {
            break;
        }
    }
    if (run.creates || !is_alone) {
        res_ranges_add_all(&usage->read, &run.usage.read);
        res_ranges_add_all(&usage->written, &run.usage.written);
    }
    res_ranges_add_all(&usage->exposed, &run.usage.exposed);
    res_usage_deinit(&run.usage);
}

static ResRegisters registers_of(const ResScene *scene, const ResFrame *frame) {
    ResRegisters registers = scene->thread->registers;
    registers.pc = frame->pc;
    memcpy(registers.slots, frame->general, sizeof frame->general);
    return registers;
}

void res_usage_run_forward(ResUsage *usage, ResScene *scene) {
    const ResFrame *frame;
    for (int32_t number = 0; number < FRAMES && (frame = res_frames_live(scene->frames, number));
         number++) {
        ResRegisters registers = registers_of(scene, frame);
        run_from(usage, scene, &registers, false);
        const ResActivation *activation = res_frames_live_place(scene->frames, number).activation;
        const ResModule *module = res_core_module_at(scene->core, registers.pc);
        /* Without their arguments, the runtime's own functions would only go astray. */
        if (!activation->routine || !activation->entry_sp || (module && module->is_runtime))
            continue;
        registers.pc = res_block_start(activation->routine->entry);
        registers.slots[RES_RSP] = res_bits_exact(activation->entry_sp);
        for (unsigned i = 0; i < RES_ABI_ARGUMENT_COUNT; i++)
            registers.slots[res_abi_argument(i)] = RES_BITS_UNKNOWN;
        ResPlace caller;
        run_from(usage, scene, &registers,
                 res_scene_is_initial(scene) &&
                     res_frames_caller(scene->frames, activation, &caller) == RES_CALLER_STARTUP);
    }
}

void res_usage_find_contested(const ResUsage *usages, size_t count, ResRanges *contested) {
    g_auto(ResRanges) used = {0}, written = {0};
    for (const ResUsage *usage = usages; usage < usages + count; usage++) {
        res_ranges_add_common(contested, &usage->written, &used);
        res_ranges_add_common(contested, &usage->read, &written);
        res_ranges_add_all(contested, &usage->exposed);
        res_ranges_add_all(&used, &usage->read);
        res_ranges_add_all(&used, &usage->written);
        res_ranges_add_all(&written, &usage->written);
    }
}
