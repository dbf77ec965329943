#include "trail/library.h"

#include "corefile/symbols.h"
#include "corefile/unwind.h"
#include "crumbs/locks.h"
#include "x86/abi.h"

#include <elf.h>
#include <string.h>

/* Bounds on the time that one question takes: steps looked through, bytes of a string, rows of
 * lines. */
enum { LONGEST_SEARCH = 4 << 20, LONGEST_STRING = 1 << 16, MOST_ROWS = 32 };
/* What malloc keeps in a block that is free: two links, or a link and a key. */
enum { FREE_BOOKKEEPING = 16 };

static bool is_linked_in(ResTrail *trail, const ResModule *module, uint64_t pc) {
    uint64_t loader;
    ResLine line;
    return module->is_program && !(res_core_auxv(trail->core, AT_BASE, &loader) && loader) &&
           res_core_has_lines(trail->core, module) && !res_core_line_at(trail->core, pc, &line);
}

bool res_trail_is_library(ResTrail *trail, uint64_t pc) {
    void *answer;
    if (!g_hash_table_lookup_extended(trail->library_code, GSIZE_TO_POINTER(pc), NULL, &answer)) {
        const ResModule *module = res_core_module_at(trail->core, pc);
        answer = GINT_TO_POINTER(
            module && (module->is_runtime || res_flow_is_stub(trail->flow, pc) ||
                       res_module_takes_fingerprints(module) || is_linked_in(trail, module, pc)));
        g_hash_table_insert(trail->library_code, GSIZE_TO_POINTER(pc), answer);
    }
    return answer;
}

bool res_trail_is_foreign(ResTrail *trail, uint64_t pc) {
    ResLine line;
    return res_trail_is_library(trail, pc) ||
           (res_core_line_at(trail->core, pc, &line) && res_line_is_in_system_header(&line));
}

/* Optimised code may have a header's line outside every inlined call. */
static void find_own_row(ResCore *core, const ResFunction *function, ResLine *line) {
    const ResFde *fde = res_core_fde_at(core, line->range.start);
    for (unsigned rows = 0; rows < MOST_ROWS && fde && line->range.start > fde->range.start &&
                            res_core_line_at(core, line->range.start - 1, line);
         rows++)
        if (!res_line_is_in_system_header(line))
            return;
    *line = function->declaration;
}

/* clang gives no line to code that it has merged.  gdb counts that to the line before. */
static bool find_line(ResCore *core, uint64_t pc, ResLine *line) {
    enum { LONGEST_GAP = 256 };
    if (res_core_line_at(core, pc, line))
        return true;
    const ResFde *fde = res_core_fde_at(core, pc);
    if (!fde || !res_core_line_at(core, fde->range.start, line))
        return false;
    for (uint64_t at = pc; at > fde->range.start && pc - at < LONGEST_GAP;)
        if (res_core_line_at(core, --at, line))
            return true;
    return false;
}

bool res_trail_own_line(ResTrail *trail, uint64_t pc, const ResFunction **function, ResLine *line) {
    *function = NULL;
    *line = (ResLine){0};
    if (!res_core_module_at(trail->core, pc) || res_trail_is_library(trail, pc))
        return false;
    *function = res_core_function_at(trail->core, pc);
    if (!find_line(trail->core, pc, line)) {
        *line = (ResLine){0};
        return true;
    }
    while (res_line_is_in_system_header(line) && *function && (*function)->host &&
           (*function)->call.file) {
        *line = (*function)->call;
        *function = (*function)->host;
    }
    if (res_line_is_in_system_header(line) && *function && (*function)->declaration.file &&
        !res_line_is_in_system_header(&(*function)->declaration))
        find_own_row(trail->core, *function, line);
    return !res_line_is_in_system_header(line);
}

static bool is_own(void *trail, uint64_t pc) {
    const ResFunction *function;
    ResLine line;
    return res_trail_own_line(trail, pc, &function, &line);
}

bool res_trail_step_out_to_own(ResTrail *trail, ResPosition *position) {
    return res_trail_step_out(trail, position, is_own, trail);
}

static ResLine own_line_of_step(ResTrail *trail, ResPosition position) {
    const ResFunction *function;
    ResLine line = {0};
    if (res_trail_step_out_to_own(trail, &position))
        res_trail_own_line(trail, res_trail_pc(trail, position), &function, &line);
    return line;
}

bool res_trail_share_line(ResTrail *trail, ResPosition a, ResPosition b) {
    ResLine one = own_line_of_step(trail, a), two = own_line_of_step(trail, b);
    return one.file && two.file && one.line == two.line && g_str_equal(one.file, two.file);
}

const char *res_trail_callee_name(ResTrail *trail, const ResInstruction *transfer) {
    const char *name = res_flow_import_name(trail->flow, transfer);
    ResSymbol symbol;
    if (!name && !transfer->indirect &&
        res_core_symbol_at(trail->core, transfer->target, &symbol) &&
        symbol.range.start == transfer->target)
        return symbol.name;
    return name;
}

bool res_trail_call_at(ResTrail *trail, ResPosition position, ResCall *call) {
    const ResInstruction *transfer = res_trail_instruction(trail, position);
    if (!transfer ||
        (transfer->control != RES_CONTROL_CALL && transfer->control != RES_CONTROL_JUMP))
        return false;
    ResCall *known = g_hash_table_lookup(trail->callees, transfer);
    if (!known) {
        known = g_new0(ResCall, 1);
        known->name = res_trail_callee_name(trail, transfer);
        known->model = res_call_model(known->name);
        g_hash_table_insert(trail->callees, (void *)transfer, known);
    }
    *call = (ResCall){position, known->name, known->model};
    return transfer->control == RES_CONTROL_CALL || call->name;
}

static bool is_outside_libraries(void *trail, uint64_t pc) {
    return !res_trail_is_library(trail, pc);
}

bool res_trail_call_around(ResTrail *trail, ResPosition position, ResCall *call) {
    if (!res_trail_is_library(trail, res_trail_pc(trail, position))) {
        ResSummaryKind summary = res_trail_summary(trail, position);
        return summary &&
               (summary != RES_SUMMARY_STRETCH || res_trail_enters_call(trail, position)) &&
               res_trail_call_at(trail, position, call);
    }
    return res_trail_step_out(trail, &position, is_outside_libraries, trail) &&
           res_trail_call_at(trail, position, call);
}

bool res_trail_find_call(ResTrail *trail, ResPosition position, bool (*test)(const ResCallModel *),
                         ResCall *call) {
    for (ResPosition at = position + 1; at <= MIN(trail->steps, LONGEST_SEARCH); at++)
        if (res_trail_call_at(trail, at, call) && test(call->model) &&
            !res_trail_is_library(trail, res_trail_pc(trail, at)))
            return true;
    return false;
}

bool res_trail_find_unmapping(ResTrail *trail, ResPosition position, uint64_t address,
                              ResCall *call, ResRange *range) {
    for (ResPosition at = position + 1; at <= MIN(trail->steps, LONGEST_SEARCH); at++) {
        const ResInstruction *step = res_trail_instruction(trail, at);
        ResBits arguments[RES_ABI_ARGUMENT_COUNT];
        const ResSyscall *model = step && step->control == RES_CONTROL_SYSCALL
                                      ? res_trail_syscall(trail, at, arguments)
                                      : NULL;
        if (!model || !res_names_list("munmap mremap", model->name) ||
            !res_bits_is_exact(arguments[0]) || !res_bits_is_exact(arguments[1]))
            continue;
        *range = res_range(arguments[0].value, arguments[1].value);
        if (res_range_contains(*range, address))
            return res_trail_call_around(trail, at, call) && call->name;
    }
    return false;
}

ResBits res_call_argument(ResTrail *trail, ResGrade layer, const ResCall *call, int index) {
    if (index == RES_NO_ARGUMENT)
        return RES_BITS_UNKNOWN;
    return res_trail_register(trail, layer, call->position, res_abi_argument((unsigned)index));
}

/* The better layers have no registers at a guessed call, but have the step that loads one for it.
 */
static bool is_just_loaded(ResTrail *trail, const ResCall *call, unsigned index) {
    ResPosition before = res_trail_before(trail, call->position);
    if (before > trail->steps || res_trail_summary(trail, before))
        return false;
    const ResInstruction *step = res_trail_instruction(trail, before);
    unsigned op = step ? step->op_count : 0;
    while (op && step->ops[op - 1].out != res_abi_argument(index))
        op--;
    for (ResGrade layer = RES_PROVEN; op && layer < RES_GUESSED; layer++)
        if (res_bits_is_exact(res_trail_operation(trail, layer, before, op - 1).result))
            return true;
    return false;
}

ResGrade res_call_argument_grade(ResTrail *trail, const ResCall *call, int index) {
    ResGrade layer = RES_PROVEN;
    while (index != RES_NO_ARGUMENT && layer < RES_GUESSED &&
           !res_bits_is_exact(res_call_argument(trail, layer, call, index)))
        layer++;
    return layer == RES_GUESSED && is_just_loaded(trail, call, (unsigned)index) ? RES_LIKELY
                                                                                : layer;
}

ResPosition res_call_return(ResTrail *trail, const ResCall *call) {
    ResPosition at = call->position;
    if (!at || res_trail_summary(trail, at) == RES_SUMMARY_CALL)
        return at;
    for (int64_t depth = 1; depth > 0 && (at = res_trail_after(trail, at)) > 0;)
        depth += res_trail_depth(trail, at);
    return at;
}

ResBits res_call_result(ResTrail *trail, const ResCall *call) {
    ResPosition end = res_call_return(trail, call);
    return end ? res_trail_register_after(trail, RES_GUESSED, end, RES_RAX) : RES_BITS_UNKNOWN;
}

/* With its terminator.  What the history does not know is taken to be still as in the core. */
static uint64_t string_size(ResTrail *trail, ResPosition position, uint64_t start) {
    ResCursor *cursor = res_trail_cursor(trail, RES_GUESSED, position);
    for (uint64_t size = 0; size < LONGEST_STRING; size++) {
        ResBits bits = res_cursor_load(cursor, start + size, 1);
        uint8_t byte = (uint8_t)bits.value;
        if (!res_bits_is_exact(bits) && !res_core_read(trail->core, start + size, 1, &byte))
            return size;
        if (!byte)
            return size + 1;
    }
    return LONGEST_STRING;
}

ResRange res_call_written(ResTrail *trail, const ResCall *call) {
    const ResCallModel *model = call->model;
    bool frees = model->role == RES_CALL_FREES;
    ResBits start = res_call_argument(trail, RES_GUESSED, call, frees ? 0 : model->destination);
    if (!res_bits_is_exact(start) || !start.value)
        return (ResRange){0};
    if (frees)
        return res_range(start.value, FREE_BOOKKEEPING);
    if (model->size == RES_NO_ARGUMENT)
        return res_range(start.value,
                         string_size(trail, MAX(res_call_return(trail, call), 1) - 1, start.value));
    ResBits size = res_call_argument(trail, RES_GUESSED, call, model->size);
    ResBits result = res_call_result(trail, call);
    if (model->role == RES_CALL_READS_INPUT && res_bits_is_exact(result))
        size = res_bits_exact((uint64_t)MAX((int64_t)result.value, 0));
    return res_range(start.value, res_bits_is_exact(size) ? size.value : 0);
}

const ResSyscall *res_trail_syscall(ResTrail *trail, ResPosition position, ResBits *arguments) {
    for (unsigned i = 0; i < RES_ABI_ARGUMENT_COUNT; i++)
        arguments[i] =
            res_trail_register(trail, RES_GUESSED, position, res_abi_syscall_argument(i));
    ResBits number = res_trail_register(trail, RES_GUESSED, position, RES_RAX);
    return res_bits_is_exact(number) ? res_syscall_model(number.value, arguments) : NULL;
}
