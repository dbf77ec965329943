/* What in a core vouches for a repaired value. */
#include "analysis/place.h"
#include "screen/flip.h"
#include "trail/heap.h"
#include "x86/abi.h"

#include <inttypes.h>

/* Pointers this close are taken to be to one object. */
enum { OBJECT_SIZE = 256 };

/* How far apart two fields of one object are taken to be, at most; and the lowest bit for which
 * one of them can vouch for the other. */
enum { FIELD_DISTANCE = 64, FIRST_SIBLING_BIT = 22 };

/* A smaller address may be any integer or short text, and a lower bit any offset. */
static const uint64_t LEAST_TELLING = UINT64_C(1) << RES_FIRST_RARE_BIT;

/* A word with only a lower bit set may be a size, or a zero and a small int side by side. */
enum { LOWEST_ODD_BIT = 41, LOWEST_ODD_BIT_OF_LOCAL = 20, DOUBLE_TWO_BIT = 62 };

typedef struct {
    uint64_t wanted;
    uint64_t copy, neighbour; /* where they are */
} Search;

static bool lacks_copy(void *context, uint64_t address, uint64_t word) {
    Search *search = context;
    if (word == search->wanted)
        search->copy = address;
    else if (word - search->wanted + OBJECT_SIZE <= 2 * (uint64_t)OBJECT_SIZE)
        search->neighbour = address;
    return !search->copy;
}

/* Where the object that held the value has another pointer to just about the same place, or 0. */
static uint64_t find_sibling(const ResCore *core, const ResFlip *flip) {
    uint64_t word;
    if (!flip->origin || flip->bit < FIRST_SIBLING_BIT)
        return 0;
    for (uint64_t at = flip->origin - FIELD_DISTANCE; at <= flip->origin + FIELD_DISTANCE;
         at += RES_ABI_WORD)
        if (res_core_read_word(core, at, &word) &&
            word - res_flip_expected(flip) + OBJECT_SIZE <= 2 * (uint64_t)OBJECT_SIZE)
            return at;
    return 0;
}

static bool is_text(uint64_t word) {
    while (g_ascii_isprint((char)word))
        word >>= 8;
    return !word;
}

static char *vouch_for_code(ResScreener *screener, uint64_t address) {
    const ResFde *fde = res_core_fde_at(screener->core, address);
    g_autofree char *place = res_place_address(screener->core, address);
    if (fde && fde->range.start == address)
        return g_strdup_printf("it is the function %s", place);
    return res_flow_call_before(screener->cast->flow, address)
               ? g_strdup_printf("it is the return address %s", place)
               : NULL;
}

static char *vouch_for_pointer(ResScreener *screener, const ResFlip *flip) {
    const ResCore *core = screener->core;
    uint64_t pointer = res_flip_expected(flip);
    /* Text is suspect, unless sound pointers begin like it too, as those at 0x5555... do. */
    if (!res_screen_is_readable(core, pointer) || res_screen_is_readable(core, flip->found) ||
        (is_text(flip->found) && !is_text(pointer >> 32)))
        return NULL;
    if (screener->failure.kind == RES_FAILURE_JUMP &&
        res_core_mapping_at(core, pointer)->executable) {
        char *witness = vouch_for_code(screener, pointer);
        if (witness)
            return witness;
    }
    ResHeapBlock block;
    bool in_heap = res_heap_block_at(core, pointer, &block);
    if (in_heap && block.is_free)
        return NULL;
    if (in_heap && block.range.start == pointer)
        return g_strdup("it points to a block that malloc handed out");
    Search search = {.wanted = pointer};
    res_screen_scan(core, RES_SCAN_RELOCATED, lacks_copy, &search);
    if (search.copy)
        return g_strdup_printf("it equals the pointer at 0x%" PRIx64, search.copy);
    const ResBits *registers = screener->failure.registers.slots;
    for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
        if (registers[slot].value == pointer)
            return g_strdup_printf("it equals the pointer in %s", res_register_name(slot));
    if (pointer < LEAST_TELLING && (res_flip_mask(flip) < LEAST_TELLING || pointer % RES_ABI_WORD))
        return NULL;
    if (res_flip_mask(flip) < LEAST_TELLING)
        search.neighbour = find_sibling(core, flip);
    if (!search.neighbour)
        return NULL;
    return g_strdup_printf("it points into the same object as the pointer at 0x%" PRIx64,
                           search.neighbour);
}

static const ResIrOp *find_op(const ResInstruction *instruction, unsigned code) {
    for (unsigned i = 0; instruction && i < instruction->op_count; i++)
        if (instruction->ops[i].code == code)
            return &instruction->ops[i];
    return NULL;
}

/* Whether @instruction stores the constant 0 where @load reads. */
static bool clears(const ResInstruction *instruction, const ResIrOp *load) {
    const ResIrOp *first = instruction->ops, *store = find_op(instruction, RES_IR_STORE);
    return store && store->width == 64 && store->args[0] == load->args[0] &&
           store->immediate == load->immediate && first->out == store->args[1] &&
           first->args[0] == RES_SLOT_IMMEDIATE && !first->immediate;
}

/* Whether the instruction at @pc reads a local that its function sets to 0. */
static bool reads_cleared_local(ResScreener *screener, uint64_t pc) {
    const ResIrOp *load = find_op(res_code_at(screener->code, pc), RES_IR_LOAD);
    const ResRoutine *routine = res_flow_routine_around(screener->cast->flow, pc);
    ResRegister base;
    int64_t offset;
    if (!load || !routine || !res_core_cfa_rule(screener->core, pc, &base, &offset) ||
        load->args[0] != base)
        return false;
    for (uint32_t i = 0; i < routine->block_count; i++)
        for (uint32_t j = 0; j < routine->blocks[i]->count; j++)
            if (clears(routine->blocks[i]->instructions[j], load))
                return true;
    return false;
}

static char *vouch_for_null(ResScreener *screener, const ResFlip *flip) {
    if (res_flip_expected(flip) || !flip->is_tested)
        return NULL;
    if (flip->bit >= LOWEST_ODD_BIT_OF_LOCAL && reads_cleared_local(screener, flip->pc))
        return g_strdup("it is NULL, which the function sets it to and tests it for");
    return flip->bit >= LOWEST_ODD_BIT && flip->bit % 8 && flip->bit < DOUBLE_TWO_BIT
               ? g_strdup("it is NULL, which the program had just tested it for")
               : NULL;
}

/* The heap must be in order up to the field, and go on from where the repaired size leads. */
static char *vouch_for_size(const ResScreener *screener, const ResFlip *flip) {
    const ResCore *core = screener->core;
    uint64_t size = res_heap_usable_size(res_flip_expected(flip)), next;
    const ResMapping *heap = res_core_mapping_at(core, flip->origin);
    ResHeapBlock block;
    if (!heap || !size || flip->found < heap->range.end - flip->origin ||
        size > heap->range.end - flip->origin ||
        !res_heap_block_at(core, flip->origin - 1, &block) || block.range.end != flip->origin)
        return NULL;
    uint64_t end = flip->origin + RES_ABI_WORD + size;
    bool fits = end == heap->range.end + RES_ABI_WORD ||
                (res_core_read_word(core, end, &next) && res_heap_usable_size(next) &&
                 res_heap_usable_size(next) <= heap->range.end - end);
    return fits ? g_strdup("it is the size of a block of malloc's that ends where the next begins")
                : NULL;
}

char *res_flip_find_witness(ResScreener *screener, const ResFlip *flip) {
    if (flip->is_misread)
        return g_strdup_printf("it equals the word at 0x%" PRIx64 ", which it was read from",
                               flip->address);
    switch (flip->kind) {
    case RES_FLIP_POINTER: return vouch_for_pointer(screener, flip);
    case RES_FLIP_NULL: return vouch_for_null(screener, flip);
    default: return vouch_for_size(screener, flip);
    }
}
