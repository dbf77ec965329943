/* Finds an instruction's row, and runs it. */
#include "x86/lifter.h"
#include "x86/x86.h"

const Table *const res_x86_tables[] = {
    &res_x86_arithmetic,
    &res_x86_shifts,
    &res_x86_bits,
    &res_x86_moves,
    &res_x86_strings,
    &res_x86_control,
    &res_x86_packed,
    &res_x86_elements,
    &res_x86_shuffles,
    &res_x86_masks,
    &res_x86_text,
    &res_x86_floats,
    NULL,
};

typedef struct {
    const Row *row;
    const Table *table;
} Entry;

/* movsd and cmpsd each name both a string and a vector instruction. */
typedef struct {
    Entry scalar, vector;
} Entries;

static void index_row(GHashTable *mnemonics, Entry entry) {
    g_auto(GStrv) names = g_strsplit(entry.row->names, " ", -1);
    for (char **name = names; *name; name++) {
        Entries *plain = g_hash_table_lookup(mnemonics, *name);
        g_assert(plain != NULL);
        if (!entry.table->vector) {
            plain->scalar = entry;
            continue;
        }
        plain->vector = entry;
        g_autofree char *with_v = g_strconcat("v", *name, NULL);
        Entries *extended = g_hash_table_lookup(mnemonics, with_v);
        if (extended)
            extended->vector = entry;
    }
}

static gpointer build_index(gpointer storage) {
    Entries *index = storage;
    g_autoptr(GHashTable) mnemonics = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned mnemonic = 0; mnemonic <= ZYDIS_MNEMONIC_MAX_VALUE; mnemonic++)
        g_hash_table_insert(mnemonics, (gpointer)ZydisMnemonicGetString((ZydisMnemonic)mnemonic),
                            &index[mnemonic]);
    for (const Table *const *table = res_x86_tables; *table; table++)
        for (size_t i = 0; i < (*table)->count; i++)
            index_row(mnemonics, (Entry){&(*table)->rows[i], *table});
    return index;
}

static const Entries *entries_for(ZydisMnemonic mnemonic) {
    static Entries storage[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    static GOnce once = G_ONCE_INIT;
    const Entries *index = g_once(&once, build_index, storage);
    return &index[mnemonic];
}

static const Row *find_row(const Lifter *lifter) {
    const ZydisDecodedInstruction *instruction = &lifter->decoded->instruction;
    bool vector = false;
    for (unsigned i = 0; i < lifter->decoded->visible_count; i++) {
        const Operand *operand = &lifter->operands[i];
        if (is_vector(operand) || is_mask(operand))
            vector = true;
        else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && !is_general(operand))
            return NULL;
    }
    const Entries *entries = entries_for(instruction->mnemonic);
    Entry entry = vector || !entries->scalar.row ? entries->vector : entries->scalar;
    if (!entry.row || instruction->avx.has_sae ||
        instruction->avx.rounding.mode != ZYDIS_ROUNDING_MODE_INVALID ||
        instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_XOP)
        return NULL;
    if (is_masked(lifter) && (!entry.table->maskable || has_embedded_broadcast(lifter)))
        return NULL;
    return entry.row;
}

static void lifter_init(Lifter *lifter, const Decoded *decoded, uint64_t address) {
    *lifter = (Lifter){
        .decoded = decoded,
        .operands = decoded->operands,
        .width = decoded->instruction.operand_width,
        .end = address + decoded->instruction.length,
    };
    res_builder_init(&lifter->builder);
}

/* An exchange with memory is locked even without the prefix. */
static bool is_atomic(const ZydisDecodedInstruction *instruction) {
    enum { REGISTER_OPERAND = 3 };
    return instruction->attributes & ZYDIS_ATTRIB_HAS_LOCK ||
           (instruction->mnemonic == ZYDIS_MNEMONIC_XCHG &&
            instruction->attributes & ZYDIS_ATTRIB_HAS_MODRM &&
            instruction->raw.modrm.mod != REGISTER_OPERAND);
}

ResInstruction *res_x86_lift(uint64_t address, const uint8_t *bytes, size_t size) {
    Decoded decoded;
    if (!res_x86_decode(bytes, size, &decoded))
        return NULL;

    Lifter lifter;
    lifter_init(&lifter, &decoded, address);
    lifter.row = find_row(&lifter);
    if (lifter.row)
        lifter.row->lift(&lifter);
    bool modelled = lifter.row && !lifter.declined;
    if (!modelled) {
        res_builder_deinit(&lifter.builder);
        lifter_init(&lifter, &decoded, address);
        res_x86_forget(&lifter);
    }

    ResInstruction *instruction = res_builder_finish(&lifter.builder);
    instruction->address = address;
    instruction->target = lifter.target;
    instruction->length = decoded.instruction.length;
    instruction->control = (uint8_t)lifter.control;
    instruction->indirect = lifter.builder.assigned[RES_SLOT_TARGET].kind != VALUE_NONE;
    instruction->repeats = has_repeat_prefix(&lifter);
    instruction->atomic = is_atomic(&decoded.instruction);
    instruction->modelled = modelled;
    instruction->tests_overflow = lifter.tests_overflow;
    instruction->padding = lifter.padding;
    res_builder_deinit(&lifter.builder);
    return instruction;
}
