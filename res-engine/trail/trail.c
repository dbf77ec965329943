#include "trail/trail.h"

#include "corefile/unwind.h"
#include "ir/control.h"
#include "ir/machine_private.h"
#include "suffix/schedule.h"
#include "suffix/suffix_private.h"
#include "suffix/track.h"

/* The steps from one of the suffix's marks to the next. */
typedef struct ResTrailPage {
    uint64_t number;
    uint64_t pcs[RES_MARK_INTERVAL];
    const ResInstruction *instructions[RES_MARK_INTERVAL];
} Page;

void res_trail_init(ResTrail *trail, ResSuffix *suffix) {
    ResCode *code = res_suffix_code(suffix);
    *trail = (ResTrail){.suffix = suffix,
                        .code = code,
                        .core = res_code_core(code),
                        .flow = res_flow_new(code),
                        .steps = res_suffix_steps(suffix),
                        .library_code = g_hash_table_new(NULL, NULL),
                        .callees = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    trail->final_lwp = !res_suffix_schedule(suffix) && res_suffix_thread_count(suffix) == 1
                           ? res_suffix_thread_lwp(suffix, 0)
                           : res_core_thread(trail->core, 0)->lwp;
    /* The first cursor checks the suffix, which tracks rely on. */
    trail->cursors[RES_GUESSED] = res_cursor_new(suffix, RES_GUESSED);
}

void res_trail_deinit(ResTrail *trail) {
    for (ResGrade layer = 0; layer < RES_GRADE_COUNT; layer++)
        res_cursor_free(trail->cursors[layer]);
    for (size_t i = 0; i < RES_TRAIL_PAGE_COUNT; i++)
        g_free(trail->pages[i]);
    g_hash_table_unref(trail->library_code);
    g_hash_table_unref(trail->callees);
    g_clear_pointer(&trail->frees, g_array_unref);
    g_clear_pointer(&trail->interrupted, res_machine_free);
    res_flow_free(trail->flow);
}

void res_trail_interrupt(ResTrail *trail, ResPosition position, const ResRegisters *registers) {
    g_clear_pointer(&trail->interrupted, res_machine_free);
    trail->interrupted = res_machine_new(trail->code, registers, res_memory_new(trail->core, NULL));
    trail->interrupted_at = position;
}

static bool is_interrupted(const ResTrail *trail, ResPosition position) {
    return trail->interrupted && position == trail->interrupted_at;
}

/* The path */

static void decode_page(ResTrail *trail, Page *page, uint64_t number) {
    page->number = number;
    ResPosition newest = number * RES_MARK_INTERVAL + 1;
    ResTrack track = res_track_at(trail->suffix, MIN(newest + RES_MARK_INTERVAL - 1, trail->steps));
    for (; track.position >= newest; res_track_step(&track, trail->suffix)) {
        page->pcs[track.position - newest] = track.pc;
        page->instructions[track.position - newest] = res_code_at(trail->code, track.pc);
    }
}

static const Page *page_of(ResTrail *trail, ResPosition position) {
    uint64_t number = (position - 1) / RES_MARK_INTERVAL;
    Page **page = &trail->pages[number % RES_TRAIL_PAGE_COUNT];
    if (!*page)
        decode_page(trail, *page = g_new0(Page, 1), number);
    else if ((*page)->number != number)
        decode_page(trail, *page, number);
    return *page;
}

uint64_t res_trail_pc(ResTrail *trail, ResPosition position) {
    if (is_interrupted(trail, position))
        return res_machine_registers(trail->interrupted)->pc;
    if (position == 0)
        return res_suffix_end_registers(trail->suffix)->pc;
    return page_of(trail, position)->pcs[(position - 1) % RES_MARK_INTERVAL];
}

const ResInstruction *res_trail_instruction(ResTrail *trail, ResPosition position) {
    trail->work++;
    if (position == 0 || is_interrupted(trail, position))
        return res_code_at(trail->code, res_trail_pc(trail, position));
    return page_of(trail, position)->instructions[(position - 1) % RES_MARK_INTERVAL];
}

static const ResSegment *segment_at(ResTrail *trail, ResPosition position) {
    if (position == 0 || is_interrupted(trail, position))
        return NULL;
    const ResSegment *segment = trail->segment;
    if (!segment || position > segment->position || position <= res_segment_end(segment))
        trail->segment = res_suffix_segment_at(trail->suffix, position);
    return trail->segment;
}

ResSummaryKind res_trail_summary(ResTrail *trail, ResPosition position) {
    const ResSegment *segment = segment_at(trail, position);
    return segment && !res_layer_runs(RES_GUESSED, segment) ? segment->summary : RES_SUMMARY_NONE;
}

ResGrade res_trail_step_grade(ResTrail *trail, ResPosition position) {
    const ResSegment *segment = segment_at(trail, position);
    return segment ? segment->grade : RES_PROVEN;
}

ResGrade res_trail_arrival_grade(ResTrail *trail, ResPosition position) {
    ResGrade grade = res_trail_step_grade(trail, position);
    ResPosition before = res_trail_before(trail, position);
    if (grade != RES_GUESSED || before > trail->steps || res_trail_summary(trail, before))
        return grade;
    const ResInstruction *step = res_trail_instruction(trail, before);
    return step && step->control == RES_CONTROL_NEXT
               ? MAX(res_trail_step_grade(trail, before), RES_LIKELY)
               : grade;
}

/* Threads */

void res_trail_select(ResTrail *trail, int lwp) {
    if (lwp != trail->final_lwp)
        res_trail_interrupt(trail, 0, &res_suffix_find_thread(trail->suffix, lwp)->registers);
    trail->final_lwp = lwp;
}

int res_trail_lwp(ResTrail *trail, ResPosition position) {
    const ResSegment *segment = segment_at(trail, position);
    return segment ? segment->lwp : trail->final_lwp;
}

ResPosition res_trail_before(ResTrail *trail, ResPosition position) {
    const ResSegment *segment = segment_at(trail, position);
    if (segment && position < segment->position)
        return position + 1;
    ResPosition before =
        res_suffix_step_before(trail->suffix, res_trail_lwp(trail, position), position);
    return before ? before : trail->steps + 1;
}

ResPosition res_trail_after(ResTrail *trail, ResPosition position) {
    return position
               ? res_suffix_step_from(trail->suffix, res_trail_lwp(trail, position), position - 1)
               : 0;
}

/* The registers in the core, if step @position is its thread's last and position 0 shows others. */
static const ResRegisters *final_registers(ResTrail *trail, ResPosition position) {
    int lwp = res_trail_lwp(trail, position);
    return res_trail_after(trail, position) || lwp == res_trail_lwp(trail, 0)
               ? NULL
               : &res_suffix_find_thread(trail->suffix, lwp)->registers;
}

uint64_t res_trail_pc_after(ResTrail *trail, ResPosition position) {
    const ResRegisters *final = final_registers(trail, position);
    return final ? final->pc : res_trail_pc(trail, res_trail_after(trail, position));
}

ResBits res_trail_register_after(ResTrail *trail, ResGrade layer, ResPosition position,
                                 ResSlot slot) {
    const ResRegisters *final = final_registers(trail, position);
    return final ? final->slots[slot]
                 : res_trail_register(trail, layer, res_trail_after(trail, position), slot);
}

/* Values */

ResCursor *res_trail_cursor(ResTrail *trail, ResGrade layer, ResPosition position) {
    if (!trail->cursors[layer])
        trail->cursors[layer] = res_cursor_new(trail->suffix, layer);
    res_cursor_seek(trail->cursors[layer], position);
    return trail->cursors[layer];
}

ResBits res_trail_register(ResTrail *trail, ResGrade layer, ResPosition position, ResSlot slot) {
    if (is_interrupted(trail, position))
        return res_machine_registers(trail->interrupted)->slots[slot];
    return res_cursor_registers(res_trail_cursor(trail, layer, position))->slots[slot];
}

GArray *res_trail_try(ResMachine *machine, const ResInstruction *instruction) {
    GArray *values = g_array_new(FALSE, FALSE, sizeof(ResOpValues));
    g_array_set_size(values, instruction->op_count);
    res_machine_inspect(machine, instruction, (ResOpValues *)values->data);
    return values;
}

ResOpValues res_trail_operation(ResTrail *trail, ResGrade layer, ResPosition position,
                                unsigned op) {
    const ResInstruction *instruction = res_trail_instruction(trail, position);
    if (is_interrupted(trail, position)) {
        g_autoptr(GArray) values = res_trail_try(trail->interrupted, instruction);
        return g_array_index(values, ResOpValues, op);
    }
    size_t count;
    const ResOpValues *values =
        res_cursor_inspect(res_trail_cursor(trail, layer, position), &count);
    return op < count ? values[op] : (ResOpValues){.op = &instruction->ops[op]};
}

bool res_trail_is_mapped(const ResTrail *trail, uint64_t address) {
    const ResMapping *mapping = res_core_mapping_at(trail->core, address);
    return mapping && mapping->readable;
}

bool res_trail_is_frame_base(const ResTrail *trail, uint64_t pc, ResSlot slot) {
    ResRegister base;
    int64_t offset;
    return slot == RES_RSP ||
           (slot == RES_RBP && res_core_cfa_rule(trail->core, pc, &base, &offset) &&
            base == RES_RBP);
}

/* Calls */

bool res_trail_enters_call(ResTrail *trail, ResPosition position) {
    const ResInstruction *instruction = res_trail_instruction(trail, position);
    if (!instruction || instruction->control != RES_CONTROL_CALL)
        return false;
    switch (res_trail_summary(trail, position)) {
    case RES_SUMMARY_NONE:
    case RES_SUMMARY_DEATH: return true;
    case RES_SUMMARY_STRETCH:
        return res_core_fde_at(trail->core, instruction->address) !=
               res_core_fde_at(trail->core, res_trail_pc_after(trail, position));
    default: return false;
    }
}

int64_t res_trail_depth(ResTrail *trail, ResPosition position) {
    const ResInstruction *instruction = res_trail_instruction(trail, position);
    const ResSegment *segment = segment_at(trail, position);
    if (segment && res_trail_is_whole(trail) && !is_interrupted(trail, position - 1))
        return res_life_step_depth(segment, position, instruction);
    return instruction && instruction->control == RES_CONTROL_RETURN
               ? -1
               : res_trail_enters_call(trail, position);
}

/* Moves @position back to where the calls are @depth less deep, or still less. */
static bool rise(ResTrail *trail, ResPosition *position, int64_t depth) {
    for (ResPosition at = res_trail_before(trail, *position); at <= trail->steps;
         at = res_trail_before(trail, at)) {
        depth -= res_trail_depth(trail, at);
        if (depth <= 0) {
            *position = at;
            return true;
        }
        for (const ResTrack *mark, *older;
             at % RES_MARK_INTERVAL == 0 && res_trail_is_whole(trail) &&
             (mark = res_track_mark(trail->suffix, at)) &&
             mark->least_depth > mark->depth - depth &&
             (older = res_track_mark(trail->suffix, at + RES_MARK_INTERVAL));
             at += RES_MARK_INTERVAL)
            depth += older->depth - mark->depth;
    }
    return false;
}

bool res_trail_step_over(ResTrail *trail, ResPosition *position) {
    return rise(trail, position, 0);
}

bool res_trail_leave_frame(ResTrail *trail, ResPosition *position) {
    return rise(trail, position, 1);
}

bool res_trail_step_out(ResTrail *trail, ResPosition *position, ResCodeTest *test, void *context) {
    if (test(context, res_trail_pc(trail, *position)))
        return true;
    for (ResPosition at = *position; res_trail_step_over(trail, &at);) {
        const ResInstruction *instruction = res_trail_instruction(trail, at);
        bool may_leave =
            (instruction && res_instruction_transfers(instruction)) || res_trail_summary(trail, at);
        if (may_leave && test(context, res_trail_pc(trail, at))) {
            *position = at;
            return true;
        }
    }
    return false;
}
