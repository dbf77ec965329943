#include "view.h"
#include "links.h"

#include "corefile/unwind.h"
#include "suffix/suffix_private.h"
#include "x86/abi.h"

struct View {
    ResSuffix *suffix;
    ResCore *core;
    ResGrade layer;
    Entries *entries;
    Moment moment;
    ResCursor *shown;
    View *aside; /* at the next step of a thread that is not running; made on first use */
    ResCursor *guessed, *after_summary; /* made and moved only when they are asked something */

    /* Worked out on demand, once for each moment. */
    bool has_registers, has_links;
    ResRegisters registers;
    GArray *links; /* of Link */
};

View *view_new(ResSuffix *suffix, ResGrade layer) {
    View *view = g_new0(View, 1);
    view->suffix = suffix;
    view->core = res_code_core(res_suffix_code(suffix));
    view->layer = layer;
    view->links = g_array_new(FALSE, FALSE, sizeof(Link));
    view->entries = entries_new(suffix);
    view->shown = res_cursor_new(suffix, layer);
    return view;
}

void view_free(View *view) {
    g_clear_pointer(&view->aside, view_free);
    g_array_unref(view->links);
    g_clear_pointer(&view->after_summary, res_cursor_free);
    g_clear_pointer(&view->guessed, res_cursor_free);
    res_cursor_free(view->shown);
    entries_free(view->entries);
    g_free(view);
}

const ResHiddenEntry *view_entries(View *view, ResPosition position, size_t *count) {
    return entries_at(view->entries, position, count);
}

Moment view_moment(const View *view) {
    return view->moment;
}

void view_seek(View *view, Moment moment) {
    res_cursor_seek(view->shown, moment.position);
    view->moment = moment;
    view->has_registers = view->has_links = false;
}

ResScanStop view_scan(View *view, ResPosition from, const ResScan *scan, size_t *watch) {
    res_cursor_seek(view->shown, from);
    ResScanStop stop = res_cursor_scan(view->shown, scan, watch);
    view_seek(view, (Moment){res_cursor_position(view->shown), 0});
    return stop;
}

static const ResSegment *current_segment(const View *view) {
    return res_suffix_segment_at(view->suffix, view->moment.position);
}

static ResCursor *cursor_at(View *view, ResCursor **cursor, ResGrade layer, ResPosition position) {
    if (!*cursor)
        *cursor = res_cursor_new(view->suffix, layer);
    if (res_cursor_position(*cursor) != position)
        res_cursor_seek(*cursor, position);
    return *cursor;
}

static ResCursor *guessed_cursor(View *view) {
    return cursor_at(view, &view->guessed, RES_GUESSED, view->moment.position);
}

static ResBits agreed_bits(ResBits a, ResBits b) {
    uint64_t known = a.known & b.known & ~(a.value ^ b.value);
    return (ResBits){a.value & known, known};
}

/* The shown layer does not run a step of a worse grade, so there it may hold outdated values. */
static bool skips_step(const View *view) {
    return view->moment.position > 0 && current_segment(view)->grade > view->layer;
}

static const Link *link_holding(View *view, uint64_t address) {
    if (!view->has_links)
        links_find(view->links, view->core, guessed_cursor(view), view->entries);
    view->has_links = true;
    return links_at(view->links, address);
}

/* rbp counts if it holds a frame pointer, be it a caller's. */
static void add_frame_registers(View *view, ResBits *slots) {
    if (!res_bits_is_exact(slots[RES_RSP]))
        slots[RES_RSP] = res_cursor_registers(guessed_cursor(view))->slots[RES_RSP];
    if (!res_bits_is_exact(slots[RES_RBP])) {
        ResBits bp = res_cursor_registers(guessed_cursor(view))->slots[RES_RBP];
        if (res_bits_is_exact(bp) && link_holding(view, bp.value))
            slots[RES_RBP] = bp;
    }
}

/* The state at a position */

static void find_position_registers(View *view, ResRegisters *registers) {
    *registers = *res_cursor_registers(view->shown);
    if (skips_step(view)) {
        const ResRegisters *guessed = res_cursor_registers(guessed_cursor(view));
        for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++)
            registers->slots[slot] = agreed_bits(registers->slots[slot], guessed->slots[slot]);
    }
    add_frame_registers(view, registers->slots);
}

static ResBits position_byte(View *view, uint64_t address) {
    ResBits byte = res_cursor_load(view->shown, address, 1);
    if (skips_step(view))
        byte = agreed_bits(byte, res_cursor_load(guessed_cursor(view), address, 1));
    const Link *link =
        !res_bits_is_exact(byte) && view->moment.position > 0 ? link_holding(view, address) : NULL;
    if (link && res_bits_is_exact(link->word))
        byte = res_bits_exact(link->word.value >> 8 * (address - link->slot) & 0xff);
    return byte;
}

/* The state at a hidden entry */

static const ResHiddenEntry *current_entries(View *view) {
    size_t count;
    return view_entries(view, view->moment.position, &count);
}

static bool is_stub(ResCode *code, uint64_t pc) {
    const ResInstruction *first = res_code_at(code, pc);
    if (first && first->control == RES_CONTROL_NEXT && first->op_count == 0)
        first = res_code_at(code, res_instruction_end(first));
    return first && first->control == RES_CONTROL_JUMP;
}

/* Whether only the summary's own call or jump, and PLT stubs, have run since it began. */
static bool is_first_callee(View *view) {
    const ResSegment *summary = current_segment(view);
    ResCode *code = res_suffix_code(view->suffix);
    if (summary->summary == RES_SUMMARY_STRETCH || summary->summary == RES_SUMMARY_SIGNAL)
        return false;
    for (size_t i = 0; i + 1 < view->moment.entry; i++)
        if (!is_stub(code, current_entries(view)[i].pc))
            return false;
    const ResInstruction *call = res_code_at(code, summary->pc);
    const ResHiddenEntry *entry = &current_entries(view)[view->moment.entry - 1];
    return summary->summary == RES_SUMMARY_BINDING ||
           (call && entry->return_address == res_instruction_end(call));
}

/* What lazy binding, which may have come between, is bound to keep. */
static bool reaches_callee(unsigned slot) {
    for (unsigned i = 0; i < RES_ABI_ARGUMENT_COUNT; i++)
        if (slot == res_abi_argument(i))
            return true;
    return res_abi_is_preserved(slot);
}

static void move_registers_to_entry(View *view, ResRegisters *registers) {
    const ResHiddenEntry *entry = &current_entries(view)[view->moment.entry - 1];
    bool is_first = is_first_callee(view);
    for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++)
        if (!(is_first && reaches_callee(slot)) && slot != RES_FS_BASE)
            registers->slots[slot] = RES_BITS_UNKNOWN;
    registers->pc = entry->pc;
    registers->slots[RES_RSP] = res_bits_exact(entry->sp);
}

static ResBits entry_byte(View *view, uint64_t address) {
    const ResHiddenEntry *entries = current_entries(view);
    uint64_t sp = entries[view->moment.entry - 1].sp;
    for (size_t i = view->moment.entry; i-- > 0;) {
        uint64_t offset = address - entries[i].sp;
        if (entries[i].sp >= sp && offset < RES_ABI_WORD && entries[i].return_address)
            return res_bits_exact(entries[i].return_address >> 8 * offset & 0xff);
    }
    const ResMapping *mapping = res_core_mapping_at(view->core, address);
    bool on_stack = mapping && res_range_contains(mapping->range, entries[0].sp);
    if (!mapping || (on_stack && address < entries[0].sp))
        return RES_BITS_UNKNOWN;
    ResBits before = position_byte(view, address);
    if (mapping->kind == RES_MEMORY_CONSTANT || is_first_callee(view))
        return before;
    if (!on_stack)
        return RES_BITS_UNKNOWN;
    /* Of the callers' frames, what the summary leaves as it found it. */
    ResCursor *after =
        cursor_at(view, &view->after_summary, view->layer, view->moment.position - 1);
    return agreed_bits(before, res_cursor_load(after, address, 1));
}

const ResRegisters *view_registers(View *view) {
    if (!view->has_registers) {
        find_position_registers(view, &view->registers);
        if (view->moment.entry)
            move_registers_to_entry(view, &view->registers);
        view->has_registers = true;
    }
    return &view->registers;
}

size_t view_read(View *view, uint64_t address, size_t size, uint8_t *bytes) {
    if (view->moment.position == 0)
        return res_core_read(view->core, address, size, bytes);
    for (size_t i = 0; i < size; i++) {
        ResBits byte = (view->moment.entry ? entry_byte : position_byte)(view, address + i);
        if (!res_bits_is_exact(byte))
            return i;
        bytes[i] = (uint8_t)byte.value;
    }
    return size;
}

/* Threads that are not running */

static bool is_running(const View *view, int lwp) {
    return view->moment.position > 0 && current_segment(view)->lwp == lwp;
}

/* The view at the thread's next step, or at the core if it has none; NULL before its oldest. */
static View *view_aside(View *view, int lwp) {
    ResPosition position = view->moment.position;
    /* In an imagined suffix, each thread is where its oldest step begins from the start. */
    if (position > 0 && !res_suffix_step_before(
                            view->suffix, lwp, res_suffix_is_imagined(view->suffix) ? 0 : position))
        return NULL;
    if (!view->aside)
        view->aside = view_new(view->suffix, view->layer);
    ResPosition next = res_suffix_step_from(view->suffix, lwp, position);
    if (view->aside->moment.position != next)
        view_seek(view->aside, (Moment){next, 0});
    return view->aside;
}

const ResRegisters *view_thread_registers(View *view, int lwp) {
    if (is_running(view, lwp))
        return view_registers(view);
    View *aside = view_aside(view, lwp);
    if (!aside)
        return NULL;
    return aside->moment.position ? view_registers(aside)
                                  : &res_suffix_find_thread(view->suffix, lwp)->registers;
}

/* Whether, in the core, @address is part of a return address or a saved frame pointer. */
static bool is_final_link(View *view, const ResRegisters *registers, uint64_t address) {
    enum { MOST_FRAMES = 256 };
    g_autoptr(GArray) frames = res_core_unwind(view->core, registers, MOST_FRAMES, NULL);
    for (unsigned i = 1; i < frames->len; i++) {
        uint64_t top = g_array_index(frames, ResFrame, i).general[RES_RSP].value;
        uint64_t start = top - RES_ABI_WORD;
        if (g_array_index(frames, ResFrame, i - 1).general[RES_RBP].value == start - RES_ABI_WORD)
            start -= RES_ABI_WORD;
        if (address >= start && address < top)
            return true;
    }
    return false;
}

/* Whether only thread @lwp writes @address, which is then the same as at its next step. */
static bool waits_unchanged(View *view, View *aside, int lwp, uint64_t address) {
    const ResRegisters *registers = view_thread_registers(view, lwp);
    const ResMapping *stack = res_core_mapping_at(view->core, registers->slots[RES_RSP].value);
    if (!stack || !res_range_contains(stack->range, address))
        return false;
    if (!res_ranges_overlap(res_suffix_shared(view->suffix), res_range(address, 1)))
        return true;
    return aside->moment.position ? link_holding(aside, address) != NULL
                                  : is_final_link(view, registers, address);
}

size_t view_thread_read(View *view, int lwp, uint64_t address, size_t size, uint8_t *bytes) {
    size_t known = view_read(view, address, size, bytes);
    View *aside = known == size || is_running(view, lwp) || !view->moment.position
                      ? NULL
                      : view_aside(view, lwp);
    while (aside && known < size && waits_unchanged(view, aside, lwp, address + known) &&
           view_read(aside, address + known, 1, bytes + known)) {
        known++;
        known += view_read(view, address + known, size - known, bytes + known);
    }
    return known;
}
