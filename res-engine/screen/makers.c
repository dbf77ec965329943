/* Searches the program's code for an instruction that changes just the bit in question.
 *
 * A large program has some way to change any bit.  So code counts for more the nearer it is to the
 * live frames, and far away only the exact constant does. */
#include "analysis/place.h"
#include "corefile/symbols.h"
#include "ir/control.h"
#include "screen/flip.h"
#include "trail/heap.h"
#include "x86/abi.h"
#include "x86/mentions.h"

/* How many instructions count as near.  More finds older bugs, and excuses more glitches. */
enum { NEAR_INSTRUCTIONS = 2000, MOST_FRAMES = 32 };

/* A tag takes the bits from here up. */
enum { FIRST_TAG_BIT = 47 };

/* Below this bit, a count of elements may be what was added. */
enum { FIRST_UNSCALED_BIT = 36, LARGEST_SCALE = 8 };

/* How many words of a table are searched for the bit. */
enum { TABLE_WORDS = 8 };

/* What a slot holds, going by the instructions just before it in memory. */
typedef enum {
    HOLDS_ANYTHING,
    HOLDS_LOADED, /* the word at the operand .value */
    HOLDS_CONSTANT,
    HOLDS_TABLE,     /* an address in a table that has the bit in question */
    HOLDS_BIT_TABLE, /* an address in a table of the bits of a byte */
    HOLDS_ONE_BIT,   /* a bit that a variable picks; or its complement, if .value is set */
    HOLDS_BIT_SET,   /* several of those, gathered */
    HOLDS_FIELD,     /* a variable, shifted by .value */
    HOLDS_CHANGED,   /* a variable, with the bits of .value changed */
    HOLDS_ANY_FLIP,  /* a variable, with any one bit changed */
    HOLDS_TRUNCATED, /* a float's whole part */
    HOLDS_MERGED,    /* that word, with the bits of a variable set or toggled */
} HoldingKind;

typedef struct {
    HoldingKind kind;
    uint64_t value;
    int sign; /* of the constant that was added, which can only set a lone bit or only clear one */
    bool is_indexed;   /* the sum of two variables, which may point to any byte of a word */
    bool is_wide_mask; /* one bit, shifted in a whole word */
} Holding;

static Holding holding(HoldingKind kind, uint64_t value) {
    return (Holding){.kind = kind, .value = value};
}

typedef struct {
    ResScreener *screener;
    const ResFlip *flip;
    bool is_near, may_be_on_stack;
    bool is_in_block; /* the value was kept in one of malloc's */
    uint64_t field;   /* if so, the offset there of the byte with the bit */
    uint64_t instructions;
    const GArray *frames; /* of ResFrame: those that are live */
    const ResFde *function;
    GPtrArray *queue; /* of ResFde */
    GHashTable *queued;
    Holding slots[RES_SLOT_COUNT];
} Sweep;

static void enqueue(Sweep *sweep, uint64_t pc) {
    ResCore *core = sweep->screener->core;
    const ResMapping *mapping = res_core_mapping_at(core, pc);
    if (!mapping || !mapping->executable || !mapping->module || mapping->module->is_runtime)
        return;
    const ResFde *fde = res_core_fde_at(core, pc);
    if (fde && g_hash_table_add(sweep->queued, (void *)fde))
        g_ptr_array_add(sweep->queue, (void *)fde);
}

static Holding argument(const Sweep *sweep, const ResIrOp *op, unsigned index) {
    return op->args[index] == RES_SLOT_IMMEDIATE ? holding(HOLDS_CONSTANT, op->immediate)
                                                 : sweep->slots[op->args[index]];
}

static bool is_table(const Sweep *sweep, Holding address) {
    uint64_t word;
    for (uint64_t i = 0; address.kind == HOLDS_CONSTANT && i < TABLE_WORDS; i++)
        if (res_core_read_word(sweep->screener->core, address.value + i * RES_ABI_WORD, &word) &&
            word == res_flip_mask(sweep->flip))
            return true;
    return address.kind == HOLDS_TABLE;
}

static bool is_bit_table(const Sweep *sweep, Holding address) {
    static const uint64_t RISING = 0x8040201008040201;
    uint64_t word;
    return address.kind == HOLDS_BIT_TABLE ||
           (address.kind == HOLDS_CONSTANT &&
            res_core_read_word(sweep->screener->core, address.value, &word) &&
            (word == RISING || word == GUINT64_SWAP_LE_BE(RISING)));
}

/* A number that two accesses share if they have the same base and offset. */
static uint64_t operand_of(const ResIrOp *access) {
    return access->immediate * RES_SLOT_COUNT + access->args[0];
}

static Holding load(const Sweep *sweep, const ResIrOp *op) {
    const ResCore *core = sweep->screener->core;
    Holding base =
        op->args[0] == RES_SLOT_NONE ? holding(HOLDS_CONSTANT, 0) : sweep->slots[op->args[0]];
    if (base.kind == HOLDS_BIT_TABLE || is_bit_table(sweep, holding(HOLDS_CONSTANT, op->immediate)))
        return holding(HOLDS_ONE_BIT, 0);
    if (op->args[0] != RES_SLOT_NONE && op->width == 64 && sweep->is_near &&
        (sweep->slots[op->args[0]].kind == HOLDS_TABLE ||
         is_table(sweep, holding(HOLDS_CONSTANT, op->immediate))))
        return holding(HOLDS_CONSTANT, res_flip_mask(sweep->flip));
    uint64_t address = base.value + op->immediate, value = 0;
    const ResMapping *mapping = res_core_mapping_at(core, address);
    /* A variable is taken for what it holds in the core only if that is the bit itself. */
    if (base.kind == HOLDS_CONSTANT && mapping &&
        res_core_read(core, address, op->width / 8, &value) &&
        (mapping->kind == RES_MEMORY_CONSTANT || value == res_flip_mask(sweep->flip)))
        return holding(HOLDS_CONSTANT, value);
    bool is_pointed_to = op->width == 64 && op->args[0] != RES_SLOT_NONE &&
                         (op->args[0] != RES_RSP || sweep->may_be_on_stack);
    return is_pointed_to ? holding(HOLDS_LOADED, operand_of(op)) : (Holding){0};
}

/* What a variable becomes when @op combines it with @by. */
static Holding change(const ResIrOp *op, Holding by) {
    uint64_t all = res_width_mask(op->width), bits = by.value & all;
    bool clears = op->code == RES_OP_AND, adds = op->code == RES_OP_ADD || op->code == RES_OP_SUB;
    if (by.kind == HOLDS_ONE_BIT && clears == (by.value != 0))
        return holding(HOLDS_ANY_FLIP, 0);
    if (by.kind == HOLDS_FIELD && by.value >= FIRST_TAG_BIT && !clears)
        return holding(HOLDS_CHANGED, UINT64_MAX << by.value);
    if (by.kind != HOLDS_CONSTANT)
        return (Holding){0};
    int sign = !adds ? 0 : op->code == RES_OP_ADD ? 1 : -1;
    if (clears) {
        bits = ~bits & all;
    } else if (adds && res_count_bits(bits) > 1) {
        bits = -bits & all;
        sign = -sign;
    }
    /* The top bit has no carry, and so goes either way. */
    return (Holding){.kind = HOLDS_CHANGED,
                     .value = res_count_bits(bits) == 1 ? bits : 0,
                     .sign = bits > all / 2 ? 0 : sign};
}

static bool steps_by_words(Holding index) {
    return index.kind == HOLDS_FIELD && UINT64_C(1) << index.value >= RES_ABI_WORD;
}

static bool is_number(Holding held) {
    return held.kind == HOLDS_CONSTANT || held.kind == HOLDS_ONE_BIT ||
           held.kind == HOLDS_BIT_SET || held.kind == HOLDS_FIELD;
}

static bool is_variable(Holding held) {
    return held.kind == HOLDS_ANYTHING || held.kind == HOLDS_LOADED;
}

static Holding combine(const ResIrOp *op, Holding a, Holding b) {
    if (op->code == RES_OP_XOR && a.kind == HOLDS_ONE_BIT && b.kind == HOLDS_CONSTANT)
        return holding(HOLDS_ONE_BIT, !a.value);
    /* Compilers toggle the top bit to convert a float to an unsigned number. */
    if (op->code == RES_OP_XOR && (a.kind == HOLDS_TRUNCATED || b.kind == HOLDS_TRUNCATED))
        return (Holding){0};
    bool merges = op->width == 64 && (op->code == RES_OP_OR || op->code == RES_OP_XOR);
    if (merges && is_variable(a) && is_variable(b) &&
        (a.kind == HOLDS_LOADED || b.kind == HOLDS_LOADED))
        return holding(HOLDS_MERGED, a.kind == HOLDS_LOADED ? a.value : b.value);
    Holding result = change(op, b);
    if (result.kind != HOLDS_ANY_FLIP && !result.value)
        result = change(op, a);
    /* This gathers a set of bits, or adds up a size, and changes no pointer. */
    if (result.kind == HOLDS_ANY_FLIP && is_number(a) && is_number(b))
        return holding(HOLDS_BIT_SET, 0);
    result.is_indexed =
        op->code == RES_OP_ADD &&
        (op->args[1] == RES_SLOT_IMMEDIATE ? a.is_indexed && op->args[0] >= RES_SLOT_TEMPORARY0
                                           : !steps_by_words(a) && !steps_by_words(b));
    return result;
}

static Holding evaluate(const Sweep *sweep, const ResIrOp *op) {
    if (op->code >= RES_OP_COUNT)
        return op->code == RES_IR_LOAD ? load(sweep, op) : (Holding){0};
    Holding a = argument(sweep, op, 0), b = argument(sweep, op, 1);
    if (a.kind == HOLDS_CONSTANT && (b.kind == HOLDS_CONSTANT || op->args[1] == RES_SLOT_NONE) &&
        op->args[2] == RES_SLOT_NONE) {
        ResBits result = res_operator_apply(op->code, op->width, res_bits_exact(a.value),
                                            res_bits_exact(b.value), res_bits_exact(0));
        return holding(HOLDS_CONSTANT, result.value);
    }
    if (op->code == RES_OP_ADD && sweep->is_near && (is_table(sweep, a) || is_table(sweep, b)))
        return holding(HOLDS_TABLE, 0);
    if (op->code == RES_OP_ADD && sweep->is_near &&
        (is_bit_table(sweep, a) || is_bit_table(sweep, b)))
        return holding(HOLDS_BIT_TABLE, 0);
    switch (op->code) {
    case RES_OP_SHR:
    case RES_OP_SAR:
        if (a.kind == HOLDS_CONSTANT && res_count_bits(a.value) == 1)
            return (Holding){.kind = HOLDS_ONE_BIT, .is_wide_mask = op->width == 64};
        return (Holding){0};
    case RES_OP_COPY:
    case RES_OP_SIGN_EXTEND:
    case RES_OP_EXTRACT: return a;
    case RES_OP_INSERT: return b;
    case RES_OP_FLOAT_TRUNCATE: return holding(HOLDS_TRUNCATED, 0);
    case RES_OP_ROTATE_LEFT:
    case RES_OP_SHL:
        if (b.kind == HOLDS_CONSTANT)
            return holding(HOLDS_FIELD, op->code == RES_OP_SHL ? b.value % 64 : 0);
        if (a.kind == HOLDS_CONSTANT && (a.value == 1 || a.value == res_width_mask(op->width) - 1))
            return (Holding){
                .kind = HOLDS_ONE_BIT, .value = a.value != 1, .is_wide_mask = op->width == 64};
        return (Holding){0};
    case RES_OP_ADD:
    case RES_OP_SUB:
    case RES_OP_AND:
    case RES_OP_OR:
    case RES_OP_XOR: return combine(op, a, b);
    default: return (Holding){0};
    }
}

static bool goes_other_way(const ResFlip *flip, Holding changed) {
    return changed.sign == (flip->found & res_flip_mask(flip) ? -1 : 1);
}

/* Whether @op, which gave @result, may have made the flip in a whole pointer. */
static bool changes_word(const Sweep *sweep, const ResIrOp *op, Holding result) {
    const ResFlip *flip = sweep->flip;
    uint64_t mask = res_flip_mask(flip);
    bool sets = flip->found & mask;
    if (result.kind == HOLDS_CONSTANT)
        return sweep->is_near && op->code != RES_IR_LOAD &&
               (result.value == mask ||
                (flip->bit < FIRST_UNSCALED_BIT && sets && res_count_bits(result.value) == 1 &&
                 result.value < mask && result.value >= mask / LARGEST_SCALE));
    /* A count of large units; but a shift by half a word only packs two numbers. */
    if (op->code == RES_OP_SHL && op->width == 64 && result.kind == HOLDS_FIELD)
        return sweep->is_near && result.value >= RES_OVERFLOW_BITS && result.value != 32 &&
               flip->bit < FIRST_UNSCALED_BIT && mask >> result.value &&
               mask >> result.value <= LARGEST_SCALE;
    if (op->width != 64 || op->code < RES_OP_ADD || op->code > RES_OP_XOR)
        return false;
    if (result.kind == HOLDS_ANY_FLIP)
        return sweep->is_near;
    if (result.kind != HOLDS_CHANGED || !(result.value & mask) || (op->code == RES_OP_OR && !sets))
        return false;
    return sweep->is_near || (result.value == mask && flip->bit >= RES_FIRST_RARE_BIT &&
                              (op->code == RES_OP_OR || op->code == RES_OP_XOR));
}

/* Whether @store may hit the word that the value was read from.  Only a live frame shows where its
 * locals are. */
static bool may_be_origin(const Sweep *sweep, const ResIrOp *store) {
    bool is_live = false;
    for (guint i = 0; i < sweep->frames->len; i++) {
        const ResFrame *frame = &g_array_index(sweep->frames, ResFrame, i);
        if (!res_range_contains(sweep->function->range, res_frame_pc(frame, i == 0)))
            continue;
        if (frame->general[RES_RSP].value + store->immediate - sweep->flip->origin < RES_ABI_WORD)
            return true;
        is_live = true;
    }
    return sweep->may_be_on_stack && (!is_live || !sweep->flip->origin);
}

/* Whether @store, of less than a word, may have made the flip by way of a stale or stray pointer,
 * or of a union. */
static bool changes_part(const Sweep *sweep, const ResIrOp *store) {
    const ResFlip *flip = sweep->flip;
    unsigned shift = flip->bit - flip->bit % store->width, offset = shift / 8;
    uint64_t all = res_width_mask(store->width), mask = res_flip_mask(flip) >> shift;
    Holding base = argument(sweep, store, 0), value = argument(sweep, store, 1);
    bool is_indexed =
        base.is_indexed && (!store->immediate || store->args[0] >= RES_SLOT_TEMPORARY0);
    bool is_field = !is_indexed && store->immediate % RES_ABI_WORD == offset;
    if (goes_other_way(flip, value))
        return false;
    uint64_t stored = flip->found >> shift & all;
    bool is_exact = value.kind == HOLDS_CONSTANT
                        ? (value.value & all) == stored
                        : value.kind == HOLDS_CHANGED && value.value == mask;
    /* Most of these set a local that has nothing to do with the value.  But a pointer that was
     * never set is made of what earlier calls left on the stack. */
    if (store->args[0] == RES_RSP)
        return is_field && is_exact && may_be_origin(sweep, store);
    if (store->args[0] == RES_SLOT_NONE ? store->immediate != flip->origin + offset
                                        : !is_field && !is_indexed)
        return false;
    if (is_exact || value.kind == HOLDS_ANY_FLIP)
        return true;
    if (value.kind == HOLDS_CONSTANT)
        return false;
    /* A counter that began at 0, in the empty top of a pointer, passes every power of two. */
    if (value.kind == HOLDS_CHANGED && value.value == 1 && stored == mask && is_indexed)
        return true;
    /* A field may hold any tag.  What is stored behind a pointer is mostly text, or true. */
    return is_field && shift >= FIRST_TAG_BIT &&
           ((int64_t)store->immediate >= 0 || stored == 1 ||
            (stored <= UINT8_MAX && g_ascii_isprint(stored)));
}

/* The same for code that is far away: it must put a constant in just that byte of a block, as the
 * block's last owner may have. */
static bool sets_field(const Sweep *sweep, const ResIrOp *store) {
    HoldingKind kind = argument(sweep, store, 1).kind;
    return sweep->is_in_block && store->immediate == sweep->field && store->args[0] != RES_RSP &&
           (kind == HOLDS_CONSTANT || kind == HOLDS_CHANGED);
}

static bool merges_in_place(const Sweep *sweep, const ResIrOp *store) {
    Holding value = argument(sweep, store, 1);
    return store->width == 64 && value.kind == HOLDS_MERGED && value.value == operand_of(store);
}

static bool only_addresses(const ResInstruction *instruction, const ResIrOp *op) {
    for (const ResIrOp *use = op + 1; use < instruction->ops + instruction->op_count; use++)
        if ((use->code == RES_IR_LOAD || use->code == RES_IR_STORE) && use->args[0] == op->out)
            return op->out >= RES_SLOT_TEMPORARY0;
    return false;
}

/* Whether it does more than set flags. */
static bool keeps_result(const ResInstruction *instruction) {
    for (unsigned i = 0; i < instruction->op_count; i++)
        if (instruction->ops[i].code == RES_IR_STORE || instruction->ops[i].out < RES_GENERAL_COUNT)
            return true;
    return false;
}

static bool may_make(Sweep *sweep, const ResInstruction *instruction) {
    for (const ResIrOp *op = instruction->ops; op < instruction->ops + instruction->op_count;
         op++) {
        if (op->code == RES_IR_STORE && op->width < 64 &&
            (sweep->is_near || sets_field(sweep, op)) && changes_part(sweep, op))
            return true;
        if (op->code == RES_IR_STORE && sweep->is_near && merges_in_place(sweep, op))
            return true;
        if (op->out == RES_SLOT_NONE || res_register_is_flag(op->out))
            continue;
        Holding result = sweep->slots[op->out] = evaluate(sweep, op);
        if (changes_word(sweep, op, result) && keeps_result(instruction) &&
            !only_addresses(instruction, op))
            return true;
        if (result.kind == HOLDS_CONSTANT && sweep->is_near)
            enqueue(sweep, result.value);
    }
    return false;
}

/* Whether @instruction hands a callee a mask of one bit, which may be any in a word.  A mask that
 * was made before an earlier branch has had its use. */
static bool passes_mask(Sweep *sweep, const ResInstruction *instruction) {
    static const ResSlot arguments[] = {RES_RDI, RES_RSI, RES_RDX, RES_RCX};
    if (!sweep->is_near || !res_instruction_transfers(instruction))
        return false;
    bool holds_mask = false;
    for (size_t i = 0; i < G_N_ELEMENTS(arguments); i++) {
        holds_mask |= sweep->slots[arguments[i]].is_wide_mask;
        sweep->slots[arguments[i]].is_wide_mask = false;
    }
    const ResFde *callee = res_core_fde_at(sweep->screener->core, instruction->target);
    return holds_mask && callee && callee->range.start == instruction->target;
}

static bool is_worth_decoding(const Sweep *sweep, ResRange code) {
    const ResCore *core = sweep->screener->core;
    const ResFlip *flip = sweep->flip;
    return sweep->instructions < NEAR_INSTRUCTIONS ||
           res_x86_may_mention_bit(core, code, flip->bit) ||
           (sweep->is_in_block &&
            res_x86_may_set_byte(core, code, sweep->field, (uint8_t)(1 << flip->bit % 8)));
}

/* The address of a maker in @function, or 0. */
static uint64_t sweep_function(Sweep *sweep, const ResFde *function) {
    if (!is_worth_decoding(sweep, function->range))
        return 0;
    sweep->function = function;
    memset(sweep->slots, 0, sizeof sweep->slots);
    const ResInstruction *instruction;
    for (uint64_t pc = function->range.start;
         pc < function->range.end && (instruction = res_code_at(sweep->screener->code, pc));
         pc = res_instruction_end(instruction)) {
        sweep->is_near = sweep->instructions++ < NEAR_INSTRUCTIONS;
        if (may_make(sweep, instruction) || passes_mask(sweep, instruction))
            return pc;
        if (sweep->is_near && res_instruction_transfers(instruction))
            enqueue(sweep, instruction->target);
        if (instruction->control == RES_CONTROL_CALL)
            sweep->slots[RES_RAX] = (Holding){0};
    }
    return 0;
}

static void enqueue_frames(Sweep *sweep) {
    for (guint i = 0; i < sweep->frames->len; i++)
        enqueue(sweep, res_frame_pc(&g_array_index(sweep->frames, ResFrame, i), i == 0));
}

/* The rest of the program, and of each library with a function in the queue. */
static void enqueue_modules(Sweep *sweep) {
    ResCore *core = sweep->screener->core;
    g_autoptr(GPtrArray) modules = g_ptr_array_new();
    g_ptr_array_add(modules, (void *)res_core_module(core, 0));
    for (guint i = 0; i < sweep->queue->len; i++) {
        const ResFde *fde = sweep->queue->pdata[i];
        const ResModule *module = res_core_module_at(core, fde->range.start);
        if (!g_ptr_array_find(modules, module, NULL))
            g_ptr_array_add(modules, (void *)module);
    }
    for (guint i = 0; i < modules->len; i++) {
        size_t count;
        const ResFde *fdes = res_core_fdes(core, modules->pdata[i], &count);
        for (size_t j = 0; j < count; j++)
            enqueue(sweep, fdes[j].range.start);
    }
}

static uint64_t sweep_queue(Sweep *sweep, guint *next) {
    uint64_t maker = 0;
    while (!maker && *next < sweep->queue->len && res_budget_remains(&sweep->screener->budget) &&
           (sweep->instructions < NEAR_INSTRUCTIONS || sweep->flip->bit >= RES_FIRST_RARE_BIT))
        maker = sweep_function(sweep, sweep->queue->pdata[(*next)++]);
    return maker;
}

char *res_flip_find_maker(ResScreener *screener, const ResFlip *flip) {
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    g_autoptr(GHashTable) queued = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) frames =
        res_core_unwind(screener->core, &screener->failure.registers, MOST_FRAMES, NULL);
    Sweep sweep = {
        .screener = screener, .flip = flip, .frames = frames, .queue = queue, .queued = queued};
    sweep.may_be_on_stack = !flip->origin || res_range_contains(screener->stack, flip->origin);
    ResHeapBlock block = {0};
    sweep.is_in_block = res_heap_block_at(screener->core, flip->origin, &block);
    sweep.field = flip->origin - block.range.start + flip->bit / 8;
    enqueue(&sweep, flip->pc);
    enqueue_frames(&sweep);
    guint next = 0;
    uint64_t maker = sweep_queue(&sweep, &next);
    if (!maker) {
        enqueue_modules(&sweep);
        maker = sweep_queue(&sweep, &next);
    }
    if (!maker && screener->budget.spent)
        return NULL;
    if (!maker)
        return sweep.instructions ? NULL : g_strdup("the program's code could not be searched");
    g_autofree char *place = res_place_text(screener->core, maker);
    return g_strdup_printf("the code at %s can make such a change", place);
}
