/* Runs compiled blocks.
 *
 * Each operation leaves what it overwrote on a trail.  Where a run must end with exact registers,
 * or inside a block, the latest blocks are taken back and walked instead.  That lets blocks leave
 * out the flags, although any access may fault and any callback may stop the run. */
#include "ir/block.h"
#include "ir/machine_private.h"

static inline ResBits *slot_at(ResMachine *machine, uint16_t offset) {
    return (ResBits *)((char *)machine->slots + offset);
}

static inline int64_t sign_extend(uint64_t value, unsigned width) {
    return (int64_t)(value << (64 - width)) >> (64 - width);
}

static inline uint64_t address_of(ResMachine *machine, const ResBlockOp *op) {
    return slot_at(machine, op->a)->value + op->immediate;
}

/* Operations.  Those that return false have changed nothing, and give up on the block. */

G_NO_INLINE static bool apply_in_general(ResMachine *machine, const ResBlockOp *op,
                                         const ResRun *run) {
    ResBits a = *slot_at(machine, op->a), b = *slot_at(machine, op->b);
    ResBits c = *slot_at(machine, op->c);
    ResOpValues values = {.args = {a, b, c},
                          .result = res_operator_apply(op->code, op->width, a, b, c)};
    if (run->guarded && res_is_division(op->code) && res_division_faults(&values, op->width))
        return false;
    *slot_at(machine, op->out) = values.result;
    return true;
}

/* With a constant @code, this is a few host instructions. */
G_ALWAYS_INLINE static inline uint64_t compute(ResOperator code, const ResBlockOp *op, uint64_t a,
                                               uint64_t b) {
    unsigned width = op->width;
    uint64_t mask = op->mask;
    switch (code) {
    case RES_OP_SIGN_EXTEND: return (uint64_t)sign_extend(a, width) & res_width_mask(b);
    case RES_OP_EXTRACT: return a >> b & mask;
    case RES_OP_ADD: return (a + b) & mask;
    case RES_OP_SUB: return (a - b) & mask;
    case RES_OP_MUL: return a * b & mask;
    case RES_OP_AND: return a & b & mask;
    case RES_OP_OR: return (a | b) & mask;
    case RES_OP_XOR: return (a ^ b) & mask;
    case RES_OP_SHL: return b < width ? a << b & mask : 0;
    case RES_OP_SHR: return b < width ? (a & mask) >> b : 0;
    case RES_OP_SAR: return (uint64_t)(sign_extend(a, width) >> MIN(b, 63)) & mask;
    case RES_OP_EQUAL: return ((a ^ b) & mask) == 0;
    case RES_OP_BELOW: return (a & mask) < (b & mask);
    case RES_OP_LESS: return sign_extend(a, width) < sign_extend(b, width);
    case RES_OP_SUM_NEGATIVE: return (__int128)sign_extend(a, width) + sign_extend(b, width) < 0;
    case RES_OP_EVEN_PARITY: return !__builtin_parityll(a & mask);
    default: __builtin_unreachable();
    }
}

G_ALWAYS_INLINE static inline void apply(ResMachine *machine, const ResBlockOp *op,
                                         const ResRun *run, ResOperator code) {
    const ResBits *a = slot_at(machine, op->a), *b = slot_at(machine, op->b);
    if (G_LIKELY((a->known & b->known) == UINT64_MAX))
        *slot_at(machine, op->out) = res_bits_exact(compute(code, op, a->value, b->value));
    else
        apply_in_general(machine, op, run);
}

static inline ResBits truncated(const ResBits *bits, uint64_t mask) {
    return (ResBits){bits->value & mask, bits->known | ~mask};
}

static inline void insert(ResMachine *machine, const ResBlockOp *op) {
    ResBits a = *slot_at(machine, op->a), b = *slot_at(machine, op->b);
    uint64_t shift = slot_at(machine, op->c)->value, field = op->mask << shift;
    *slot_at(machine, op->out) = (ResBits){(a.value & ~field) | (b.value << shift & field),
                                           (a.known & ~field) | (b.known << shift & field)};
}

static inline void choose(ResMachine *machine, const ResBlockOp *op, const ResRun *run) {
    const ResBits *condition = slot_at(machine, op->a);
    if (G_LIKELY(condition->known & 1))
        *slot_at(machine, op->out) =
            truncated(slot_at(machine, condition->value & 1 ? op->b : op->c), op->mask);
    else
        apply_in_general(machine, op, run);
}

static inline bool may_access(const ResMemory *memory, uint64_t address, unsigned size,
                              bool writes) {
    size_t index = res_page_cache_index(address);
    uint64_t tag = writes ? memory->writes[index].tag : memory->reads[index].tag;
    return !memory->guarded || tag == res_page_tag(address, size) ||
           res_memory_permits(memory, res_range(address, size), writes);
}

G_NO_INLINE static bool report(ResMachine *machine, const ResBlock *block, const ResBlockOp *op,
                               ResRun *run, bool writes) {
    uint64_t address = address_of(machine, op);
    if (!may_access(machine->memory, address, op->width / 8, writes))
        return false;
    run->seen_accesses++;
    run->stop_after_seen =
        !run->observer.access(run->observer.context, block->instructions[op->step],
                              res_range(address, op->width / 8), writes);
    return !run->stop_after_seen;
}

G_NO_INLINE static bool load_uncached(ResMachine *machine, const ResBlockOp *op) {
    uint64_t address = address_of(machine, op);
    if (!may_access(machine->memory, address, op->width / 8, false))
        return false;
    *slot_at(machine, op->out) = res_memory_load(machine->memory, address, op->width / 8);
    return true;
}

G_ALWAYS_INLINE static inline bool load(ResMachine *machine, const ResBlock *block,
                                        const ResBlockOp *op, ResRun *run, unsigned size) {
    if (G_UNLIKELY(!res_bits_is_exact(*slot_at(machine, op->a)))) {
        *slot_at(machine, op->out) = (ResBits){0, ~op->mask};
        return true;
    }
    if (G_UNLIKELY(run->observer.access) && !report(machine, block, op, run, false))
        return false;
    return res_memory_load_cached(machine->memory, address_of(machine, op), size,
                                  slot_at(machine, op->out)) ||
           load_uncached(machine, op);
}

G_NO_INLINE static bool store_uncached(ResMachine *machine, const ResBlockOp *op, ResBits *old) {
    uint64_t address = address_of(machine, op);
    if (!may_access(machine->memory, address, op->width / 8, true))
        return false;
    *old = res_memory_load(machine->memory, address, op->width / 8);
    res_memory_store(machine->memory, address, op->width / 8, *slot_at(machine, op->b));
    return true;
}

G_ALWAYS_INLINE static inline bool store(ResMachine *machine, const ResBlock *block,
                                         const ResBlockOp *op, ResRun *run, unsigned size,
                                         ResBits *old) {
    if (G_UNLIKELY(!res_bits_is_exact(*slot_at(machine, op->a)))) {
        run->counts.unknown_stores++;
        return true;
    }
    if (G_UNLIKELY(run->observer.access) && !report(machine, block, op, run, true))
        return false;
    return res_memory_exchange_cached(machine->memory, address_of(machine, op), size,
                                      *slot_at(machine, op->b), old) ||
           store_uncached(machine, op, old);
}

/* Returns the first operation that did not run. */
G_ALWAYS_INLINE static inline const ResBlockOp *execute(ResMachine *machine, const ResBlock *block,
                                                        ResRun *run, ResBits *trail) {
    for (const ResBlockOp *op = block->ops;; op++, trail++) {
        ResBits *out = slot_at(machine, op->out);
        *trail = *out;
        machine->slots[RES_SLOT_IMMEDIATE].value = op->immediate;
        bool ran = true;
        switch (op->code) {
        case RES_BLOCK_END: return op;
        case RES_OP_COPY: *out = truncated(slot_at(machine, op->a), op->mask); break;
        case RES_OP_INSERT: insert(machine, op); break;
        case RES_OP_SELECT: choose(machine, op, run); break;
        case RES_OP_SIGN_EXTEND: apply(machine, op, run, RES_OP_SIGN_EXTEND); break;
        case RES_OP_EXTRACT: apply(machine, op, run, RES_OP_EXTRACT); break;
        case RES_OP_ADD: apply(machine, op, run, RES_OP_ADD); break;
        case RES_OP_SUB: apply(machine, op, run, RES_OP_SUB); break;
        case RES_OP_MUL: apply(machine, op, run, RES_OP_MUL); break;
        case RES_OP_AND: apply(machine, op, run, RES_OP_AND); break;
        case RES_OP_OR: apply(machine, op, run, RES_OP_OR); break;
        case RES_OP_XOR: apply(machine, op, run, RES_OP_XOR); break;
        case RES_OP_SHL: apply(machine, op, run, RES_OP_SHL); break;
        case RES_OP_SHR: apply(machine, op, run, RES_OP_SHR); break;
        case RES_OP_SAR: apply(machine, op, run, RES_OP_SAR); break;
        case RES_OP_EQUAL: apply(machine, op, run, RES_OP_EQUAL); break;
        case RES_OP_BELOW: apply(machine, op, run, RES_OP_BELOW); break;
        case RES_OP_LESS: apply(machine, op, run, RES_OP_LESS); break;
        case RES_OP_SUM_NEGATIVE: apply(machine, op, run, RES_OP_SUM_NEGATIVE); break;
        case RES_OP_EVEN_PARITY: apply(machine, op, run, RES_OP_EVEN_PARITY); break;
        case RES_IR_UNKNOWN: *out = (ResBits){0, ~op->mask}; break;
        case RES_BLOCK_LOAD1: ran = load(machine, block, op, run, 1); break;
        case RES_BLOCK_LOAD2: ran = load(machine, block, op, run, 2); break;
        case RES_BLOCK_LOAD4: ran = load(machine, block, op, run, 4); break;
        case RES_BLOCK_LOAD8: ran = load(machine, block, op, run, 8); break;
        case RES_BLOCK_STORE1: ran = store(machine, block, op, run, 1, trail); break;
        case RES_BLOCK_STORE2: ran = store(machine, block, op, run, 2, trail); break;
        case RES_BLOCK_STORE4: ran = store(machine, block, op, run, 4, trail); break;
        case RES_BLOCK_STORE8: ran = store(machine, block, op, run, 8, trail); break;
        default: ran = apply_in_general(machine, op, run); break;
        }
        if (G_UNLIKELY(!ran))
            return op;
    }
}

/* Going back */

/* Undoes the first @count operations of @block. */
static void take_back(ResMachine *machine, const ResBlock *block, size_t count,
                      const ResBits *trail, ResRunCounts *counts) {
    while (count-- > 0) {
        const ResBlockOp *op = &block->ops[count];
        if (op->code < RES_BLOCK_STORE1)
            *slot_at(machine, op->out) = trail[count];
        else if (res_bits_is_exact(*slot_at(machine, op->a)))
            res_memory_store(machine->memory, address_of(machine, op), op->width / 8, trail[count]);
        else
            counts->unknown_stores--;
    }
}

/* Gives the flags that @block left out.  Any that were stale before it, it sets without reading. */
static void settle(ResMachine *machine, const ResBlock *block, const ResBits *trail) {
    ResRun unobserved = {0};
    take_back(machine, block, block->op_count, trail, &unobserved.counts);
    for (unsigned step = 0; step < block->steps; step++)
        res_machine_walk(machine, block->instructions[step], &unobserved);
}

unsigned res_machine_interpret(ResMachine *machine, ResRun *run) {
    ResBits trails[2][RES_BLOCK_MAX_OPS];
    unsigned turn = 0;
    const ResBlock *previous = NULL;
    ResBlock *block = res_code_block(machine->code, machine->pc);
    /* A run that starts at its breakpoint walks that block too. */
    while (block->steps > 0 && block->steps <= run->limit - run->counts.steps &&
           run->breakpoint - block->address >= block->size && !run->stopped) {
        const ResBlockOp *end = execute(machine, block, run, trails[turn]);
        if (G_UNLIKELY(end->code != RES_BLOCK_END ||
                       !res_machine_complete(machine, block->last, run))) {
            take_back(machine, block, (size_t)(end - block->ops), trails[turn], &run->counts);
            break;
        }
        run->counts.steps += block->steps;
        run->seen_accesses = 0;
        turn ^= 1;
        previous = block;
        block = res_block_next(machine->code, block, machine->pc);
    }
    if (previous && previous->lazy)
        settle(machine, previous, trails[turn ^ 1]);
    return MAX(block->steps, 1);
}
