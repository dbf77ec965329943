#include "forward/guest.h"

#include "corefile/symbols.h"
#include "forward/cpuid.h"
#include "ir/memory_private.h"

#include <linux/limits.h>
#include <signal.h>

enum { SLICE = 1 << 20, MOST_HALTS = 1 << 6, STEPS_PER_PATH_BYTE = 8, DEFAULT_UMASK = 022 };

ResGuest *res_guest_new(ResWorld *world) {
    ResGuest *guest = g_new0(ResGuest, 1);
    guest->world = world;
    guest->memory = res_memory_new(world->core, NULL);
    res_memory_unpin(guest->memory);
    res_memory_forget(guest->memory, RES_RANGE_ALL);
    guest->machine = res_machine_new(world->code, &(ResRegisters){0}, guest->memory);
    res_machine_halt_if_vague(guest->machine);
    guest->registers = res_machine_registers(guest->machine);
    res_unit_init(&guest->unit, res_core_process(world->core)->xcr0, res_world_cpuid, world);
    res_tape_init(&guest->tape, 0);
    res_files_init(&guest->files, world);
    guest->ordinals = g_hash_table_new(NULL, NULL);
    guest->interrupted = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    guest->umask = DEFAULT_UMASK;
    guest->signal_stack.flags = SS_DISABLE;
    res_guest_exec(guest);
    guest->tape.stretches.items[0].pc = guest->straight_from = guest->registers->pc;
    return guest;
}

/* Each value is a number or, with a @size, owned. */
static GHashTable *copy_table(GHashTable *source, size_t size) {
    GHashTable *copy = g_hash_table_new_similar(source);
    GHashTableIter all;
    g_hash_table_iter_init(&all, source);
    for (gpointer key, value; g_hash_table_iter_next(&all, &key, &value);)
        g_hash_table_insert(copy, key, size ? g_memdup2(value, size) : value);
    return copy;
}

static void copy_shared_mappings(ResGuest *guest, const ResGuest *source) {
    GPtrArray *files = guest->files.files;
    guest->shared_mappings.items = g_memdup2(
        source->shared_mappings.items, source->shared_mappings.capacity * sizeof(ResFileMapping));
    for (guint i = 0, index; i < guest->shared_mappings.count; i++)
        if (g_ptr_array_find(source->files.files, source->shared_mappings.items[i].file, &index))
            guest->shared_mappings.items[i].file =
                files->pdata[files->len - source->files.files->len + index];
}

ResGuest *res_guest_copy(ResGuest *source) {
    return source->over || source->files.has_chosen ? NULL : res_guest_fork(source);
}

ResGuest *res_guest_fork(ResGuest *source) {
    ResGuest *guest = g_memdup2(source, sizeof *source);
    guest->memory = res_memory_fork(source->memory);
    guest->memory->pages_made = source->memory->pages_made;
    guest->machine = res_machine_new(source->world->code, source->registers, guest->memory);
    res_machine_halt_if_vague(guest->machine);
    guest->registers = res_machine_registers(guest->machine);
    guest->permissions.readable = guest->permissions.writable = guest->mapped = (ResRanges){0};
    res_ranges_add_all(&guest->permissions.readable, &source->permissions.readable);
    res_ranges_add_all(&guest->permissions.writable, &source->permissions.writable);
    res_ranges_add_all(&guest->mapped, &source->mapped);
    res_memory_set_permissions(guest->memory, &guest->permissions);
    guest->calls.items =
        g_memdup2(source->calls.items, source->calls.capacity * sizeof(ResGuestCall));
    res_tape_init_copy(&guest->tape, &source->tape);
    res_files_init_copy(&guest->files, &source->files);
    copy_shared_mappings(guest, source);
    guest->unit.saved = copy_table(source->unit.saved, sizeof(ResRegisters));
    guest->interrupted = copy_table(source->interrupted, sizeof(ResRegisters));
    guest->ordinals = copy_table(source->ordinals, 0);
    return guest;
}

void res_guest_free(ResGuest *guest) {
    res_machine_free(guest->machine);
    res_unit_deinit(&guest->unit);
    res_tape_deinit(&guest->tape);
    res_files_deinit(&guest->files);
    res_ranges_deinit(&guest->permissions.readable);
    res_ranges_deinit(&guest->permissions.writable);
    res_ranges_deinit(&guest->mapped);
    g_hash_table_destroy(guest->ordinals);
    g_hash_table_destroy(guest->interrupted);
    g_free(guest->shared_mappings.items);
    g_free(guest->calls.items);
    g_free(guest->trouble);
    g_free(guest);
}

uint64_t res_guest_bytes(const ResGuest *guest) {
    return guest->memory->pages_made * sizeof(ResPage) + guest->tape.data->len +
           guest->tape.facts->len * sizeof(ResFact) + guest->tape.steps / STEPS_PER_PATH_BYTE;
}

void res_guest_give_up(ResGuest *guest, const char *format, ...) {
    if (guest->over)
        return;
    va_list arguments;
    va_start(arguments, format);
    guest->trouble = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    guest->over = true;
}

void res_guest_begin_again(ResGuest *guest) {
    guest->world->learnt = guest->is_void = true;
    res_guest_give_up(guest, "it was to begin again, but time ran out");
}

void res_guest_die(ResGuest *guest, int signal) {
    guest->fatal_signal = signal;
    if (guest->registers->pc != res_core_thread(guest->world->core, 0)->registers.pc) {
        g_autofree char *place = res_core_describe(guest->world->core, guest->registers->pc);
        res_guest_give_up(guest, "it died of signal %d at %s", signal, place);
    }
    guest->over = true;
}

void res_guest_set_register(ResGuest *guest, unsigned slot, ResBits bits) {
    guest->registers->slots[slot] = bits;
    res_tape_register(&guest->tape, slot, bits);
}

void res_guest_write(ResGuest *guest, uint64_t address, const void *bytes, size_t size) {
    enum { MOST_DATA_MIB = 512 };
    if ((guest->tape.data->len + size) >> 20 >= MOST_DATA_MIB) {
        res_guest_give_up(guest, "it took in over %d MiB", MOST_DATA_MIB);
        return;
    }
    res_memory_write(guest->memory, address, size, bytes, NULL);
    res_tape_bytes(&guest->tape, address, bytes, size);
}

void res_guest_forget(ResGuest *guest, ResRange range) {
    res_memory_forget(guest->memory, range);
    res_tape_range(&guest->tape, RES_FACT_FORGET_MEMORY, range);
}

bool res_guest_permits(const ResGuest *guest, ResRange range, bool writes) {
    return range.start == range.end || res_memory_permits(guest->memory, range, writes);
}

void res_guest_read(ResGuest *guest, uint64_t address, void *bytes, size_t size) {
    g_autofree uint8_t *known = g_malloc(size);
    res_memory_read(guest->memory, address, size, bytes, known);
}

char *res_guest_string(ResGuest *guest, uint64_t address) {
    char text[PATH_MAX];
    res_guest_read(guest, address, text, sizeof text);
    return g_strndup(text, sizeof text - 1);
}

uint64_t res_guest_next_key(ResGuest *guest, uint64_t kind) {
    uint64_t ordinal =
        GPOINTER_TO_SIZE(g_hash_table_lookup(guest->ordinals, GSIZE_TO_POINTER(kind)));
    g_hash_table_insert(guest->ordinals, GSIZE_TO_POINTER(kind), GSIZE_TO_POINTER(ordinal + 1));
    return res_world_marker(kind) + ordinal;
}

void res_guest_write_invention(ResGuest *guest, uint64_t address, uint64_t key, unsigned size,
                               uint64_t marker, uint64_t other) {
    const ResSecret *secret = res_world_invent(guest->world, key, size, marker, other);
    res_guest_write(guest, address, &secret->value, size);
    res_tape_secret(&guest->tape, secret);
}

void res_guest_write_secret(ResGuest *guest, uint64_t address, uint64_t key, unsigned size,
                            uint64_t marker) {
    res_guest_write_invention(guest, address, key, size, marker, marker);
}

int64_t res_guest_suppose(ResGuest *guest, int64_t result) {
    guest->secret_result = res_world_secret(guest->world, res_guest_next_key(guest, 'S'),
                                            sizeof result, (uint64_t)result);
    return (int64_t)guest->secret_result->value;
}

void res_guest_write_random(ResGuest *guest, ResRange range) {
    for (uint64_t at = range.start; at < range.end; at += sizeof at) {
        uint64_t key = res_guest_next_key(guest, 'r');
        res_guest_write_invention(guest, at, key, (unsigned)MIN(range.end - at, sizeof at),
                                  res_world_marker(key), ~res_world_marker(key));
    }
}

void res_guest_write_likeness(ResGuest *guest, uint64_t address, const void *bytes, size_t size,
                              uint64_t kind) {
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + at, sizeof word);
        res_guest_write_secret(guest, address + at, res_world_marker(kind) + at, sizeof word, word);
    }
}

static void follow_calls(ResGuest *guest, const ResInstruction *from, uint64_t to) {
    uint64_t sp = guest->registers->slots[RES_RSP].value;
    if (from->control == RES_CONTROL_CALL) {
        RES_PUSH(guest->calls) = (ResGuestCall){sp, to};
        return;
    }
    /* A handler's stack may lie above the frames that it interrupted. */
    const ResSignalStack *other = &guest->signal_stack;
    uint64_t floor = sp - other->start < other->size ? other->start : 0;
    guest->unnoted_frames = from->control == RES_CONTROL_RETURN;
    for (;
         guest->calls.count && RES_LAST(guest->calls).sp < sp && RES_LAST(guest->calls).sp >= floor;
         guest->calls.count--)
        guest->unnoted_frames--;
}

static bool note_transfer(void *context, const ResInstruction *from, uint64_t to) {
    ResGuest *guest = context;
    guest->last_transfer = from;
    guest->straight_from = to;
    if (from->control == RES_CONTROL_CALL || res_instruction_is_computed(from))
        follow_calls(guest, from, to);
    if (G_UNLIKELY(guest->tape.is_paused))
        return from->control != RES_CONTROL_RETURN;
    res_path_add(res_tape_path(&guest->tape), from, to);
    return !guest->unnoted_frames && !res_range_contains(guest->vdso, to) &&
           to != guest->world->cache_lookup;
}

static void take_up_transfer(ResGuest *guest) {
    uint64_t pc = guest->registers->pc;
    if (guest->tape.is_paused)
        return;
    if (guest->unnoted_frames)
        res_tape_frames(&guest->tape, guest->unnoted_frames, pc);
    guest->unnoted_frames = 0;
    if (res_range_contains(guest->vdso, pc))
        res_guest_call_vdso(guest);
    else if (pc && pc == guest->world->cache_lookup)
        res_guest_run_lookup(guest);
}

uint64_t res_guest_summarise_function(ResGuest *guest) {
    uint64_t back =
        res_memory_load(guest->memory, guest->registers->slots[RES_RSP].value, sizeof back).value;
    res_tape_advance(&guest->tape, 1, back);
    res_tape_summarise(&guest->tape, RES_SUMMARY_FUNCTION, guest->registers->pc, back);
    res_tape_frames(&guest->tape, -1, back);
    return back;
}

/* The replay makes unknown what such an instruction may write, and must then be told.  Of all that
 * a restore writes, only the arguments of a call are worth that. */
static void run_vague(ResGuest *guest, const ResInstruction *instruction) {
    ResRange touched;
    if (!res_unit_run(&guest->unit, guest->machine, guest->world->core, instruction, &touched)) {
        g_autofree char *place = res_core_describe(guest->world->core, instruction->address);
        res_guest_give_up(guest, "it came to %s, which RES cannot run, at %s",
                          res_unit_name(guest->world->core, instruction), place);
        return;
    }
    if (res_instruction_transfers(instruction))
        note_transfer(guest, instruction, guest->registers->pc);
    res_tape_advance(&guest->tape, 1, guest->registers->pc);
    res_tape_memory(&guest->tape, guest->memory, touched);
    for (const ResIrOp *op = instruction->ops; op < instruction->ops + instruction->op_count; op++)
        if (op->out <= RES_FLOAT_CONTROL ||
            (op->out >= RES_VECTOR0 && op->out < res_vector_lane(8, 0) &&
             (op->out - RES_VECTOR0) % RES_VECTOR_LANES < 2))
            res_tape_register(&guest->tape, op->out, guest->registers->slots[op->out]);
}

static bool has_registers_of_core(const ResGuest *guest) {
    const ResRegisters *core = &res_core_thread(guest->world->core, 0)->registers;
    for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
        if (res_bits_conflict(guest->registers->slots[slot], core->slots[slot]))
            return false;
    return true;
}

/* Where the signal came from outside, nothing but the registers says when. */
static uint64_t find_breakpoint(const ResCore *core) {
    const ResProcess *process = res_core_process(core);
    bool faulted =
        process->has_siginfo && process->signal_code > 0 && process->signal_code != SI_KERNEL;
    bool raised =
        process->has_siginfo && process->signal_code <= 0 && process->sender_pid == process->pid;
    return faulted || raised ? 0 : res_core_thread(core, 0)->registers.pc;
}

void res_guest_run_some(ResGuest *guest, uint64_t steps) {
    const ResObserver observer = {.transfer = note_transfer, .context = guest};
    uint64_t breakpoint = find_breakpoint(guest->world->core);
    ResRunCounts counts = {0};
    ResHalt halt = res_machine_run(guest->machine, steps, breakpoint, &observer, &counts);
    res_tape_advance(&guest->tape, counts.steps, guest->registers->pc);
    const ResInstruction *instruction = res_code_at(guest->world->code, guest->registers->pc);
    if (halt == RES_HALT_UNKNOWN_CONTROL && instruction->tests_overflow)
        halt = RES_HALT_VAGUE;
    if (counts.unknown_stores || halt == RES_HALT_UNKNOWN_CONTROL) {
        g_autofree char *place = res_core_describe(guest->world->core, guest->registers->pc);
        res_guest_give_up(guest, "it depended on something unknown, by %s", place);
    } else if (halt == RES_HALT_OBSERVER) {
        take_up_transfer(guest);
    } else if (halt == RES_HALT_SYSCALL) {
        res_guest_system_call(guest);
    } else if (halt == RES_HALT_VAGUE) {
        run_vague(guest, instruction);
    } else if (halt == RES_HALT_FAULT) {
        res_guest_fault(guest, instruction);
    }
    guest->over |= breakpoint && guest->registers->pc == breakpoint && has_registers_of_core(guest);
}

void res_guest_run(ResGuest *guest) {
    uint64_t until = guest->tape.steps + SLICE;
    /* A fault in its own handler takes no step. */
    for (unsigned halts = 0; guest->tape.steps < until && !guest->over && halts < MOST_HALTS;
         halts++)
        res_guest_run_some(guest, until - guest->tape.steps);
}
