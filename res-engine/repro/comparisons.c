/* Notes what a run holds its inputs against. */
#include "repro/crash.h"
#include "repro/shadow.h"
#include "repro/tally.h"
#include "repro/words.h"

/* Of one run, and of one kind in it. */
enum { MOST_COMPARISONS = 1024, MOST_ALIKE = 4 };

enum { LONGEST_ARGUMENT = 256 };

static bool has_room(ResShadow *shadow, uint64_t key) {
    return shadow->words.count + shadow->numbers.count < MOST_COMPARISONS &&
           res_count_up(shadow->comparison_counts, key) <= MOST_ALIKE;
}

/* A compiler turns a comparison with a short string into ones with numbers. */
static void note_letters(ResShadow *shadow, const ResNumberComparison *comparison) {
    ResFormula *formula = &shadow->formula;
    char text[RES_LONGEST_WORD] = "";
    memcpy(text, &res_node(formula, comparison->other)->value, comparison->width / 8U);
    g_autofree char *wanted =
        strlen(text) + 1 >= comparison->width / 8U ? res_word_matching(text) : NULL;
    ResNodeId first =
        wanted ? res_formula_sole_byte(formula, res_formula_bits(formula, comparison->node, 0, 8))
               : 0;
    if (first)
        RES_PUSH(shadow->words) =
            (ResWordComparison){res_mix(comparison->key, 'w'), res_formula_part(formula, first),
                                LONGEST_ARGUMENT, g_steal_pointer(&wanted), .may_go_on = true};
}

static void note_side(ResShadow *shadow, uint64_t pc, ResNumberComparison comparison) {
    const ResFormulaNode *other = res_node(&shadow->formula, comparison.other);
    comparison.key = res_mix(res_mix(1, pc), other->symbol ? other->shape : other->value);
    if (!res_node(&shadow->formula, comparison.node)->symbol || !has_room(shadow, comparison.key))
        return;
    RES_PUSH(shadow->numbers) = comparison;
    if (!other->symbol && !comparison.is_float)
        note_letters(shadow, &comparison);
}

static bool only_sets_flags(const ResInstruction *instruction) {
    for (const ResIrOp *op = instruction->ops; op < instruction->ops + instruction->op_count; op++)
        if (op->out < RES_GENERAL_COUNT || op->code == RES_IR_STORE)
            return false;
    return true;
}

void res_shadow_note_numbers(ResShadow *shadow, const ResInstruction *by, const ResIrOp *op,
                             const ResNodeId *args) {
    bool is_float = op->code == RES_OP_FLOAT_COMPARE;
    if (!(is_float || (op->code == RES_OP_EQUAL && op->out == RES_ZF && only_sets_flags(by))) ||
        !res_is_own_code(shadow->core, by->address))
        return;
    /* A flip does better with a letter. */
    if (op->width == 8)
        return;
    const ResFormulaNode difference = *res_node(&shadow->formula, args[0]);
    const ResNodeId *sides = !is_float && difference.op == RES_OP_SUB ? difference.args : args;
    for (unsigned side = 0; side < 2; side++)
        note_side(shadow, by->address,
                  (ResNumberComparison){.node = sides[side],
                                        .other = sides[!side],
                                        .width = op->width,
                                        .is_float = is_float});
}

/* The byte of an input that the one at @address comes from; or 0. */
static ResNodeId origin_of(const ResShadow *shadow, ResMemory *memory, uint64_t address) {
    if (!res_ranges_overlap(&shadow->tainted, res_range(address, 1)))
        return 0;
    ResNodeId id = GPOINTER_TO_UINT(g_hash_table_lookup(shadow->bytes, GSIZE_TO_POINTER(address)));
    uint64_t value = res_node(&shadow->formula, id)->value;
    return value && value == res_memory_load(memory, address, 1).value
               ? res_formula_sole_byte(&shadow->formula, id)
               : 0;
}

const char *res_shadow_note_words(ResShadow *shadow, ResMemory *memory, uint64_t site,
                                  uint64_t given, uint64_t other) {
    ResNodeId first = origin_of(shadow, memory, given);
    if (!first || given == other)
        return NULL;
    uint8_t text[RES_LONGEST_WORD], known[sizeof text];
    res_memory_read(memory, other, sizeof text, text, known);
    g_autofree char *wanted = res_word_matching((const char *)text);
    bool is_input = origin_of(shadow, memory, other);
    ResWordComparison comparison = {.key =
                                        res_mix(site, wanted && !is_input ? g_str_hash(wanted) : 0),
                                    .start = res_formula_part(&shadow->formula, first)};
    if (!wanted || !has_room(shadow, comparison.key))
        return NULL;
    for (ResNodeId next; ++comparison.length < LONGEST_ARGUMENT;)
        if (!(next = origin_of(shadow, memory, given + comparison.length)) ||
            res_formula_part(&shadow->formula, next).offset !=
                comparison.start.offset + comparison.length)
            break;
    comparison.wanted = g_steal_pointer(&wanted);
    RES_PUSH(shadow->words) = comparison;
    return is_input ? NULL : comparison.wanted;
}
