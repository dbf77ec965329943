#include "testsuite/unit/x86_forms.h"

#include "x86/lifter.h"

enum { MODRM_REGISTER = 0xc0, MODRM_REG_FIELD = 0x38 };

/* The bits of an encoding that a form leaves open.  All zero is valid for most. */
typedef struct {
    unsigned extension; /* R, X and B */
    unsigned upper;     /* R' and V' of EVEX */
    unsigned second;    /* vvvv */
    unsigned mask, zeroes, broadcasts;
    bool has_rex;
} Choices;

static GHashTable *names_in_tables(void) {
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const Table *const *table = res_x86_tables; *table; table++) {
        for (size_t i = 0; i < (*table)->count; i++) {
            g_auto(GStrv) words = g_strsplit((*table)->rows[i].names, " ", -1);
            for (char **word = words; *word; word++) {
                g_hash_table_add(names, g_strdup(*word));
                if ((*table)->vector)
                    g_hash_table_add(names, g_strconcat("v", *word, NULL));
            }
        }
    }
    return names;
}

bool has_row(const char *name) {
    static GHashTable *names;
    if (!names)
        names = names_in_tables();
    return g_hash_table_contains(names, name);
}

static uint8_t *encode_legacy(const Form *form, const Choices *choices, uint8_t *out) {
    static const uint8_t prefixes[] = {0, 0x66, 0xf3, 0xf2};
    if (form->prefix)
        *out++ = prefixes[form->prefix];
    if (form->wide || choices->has_rex)
        *out++ = (uint8_t)(0x40 | form->wide << 3 | choices->extension);
    if (form->map > 0)
        *out++ = 0x0f;
    if (form->map > 1)
        *out++ = form->map == 2 ? 0x38 : 0x3a;
    return out;
}

static uint8_t *encode(const Form *form, const Choices *choices, uint8_t *out) {
    unsigned first = (~choices->extension & 7) << 5 | form->map;
    unsigned second = (unsigned)form->wide << 7 | (~choices->second & 15) << 3 | form->prefix;
    if (form->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX) {
        *out++ = 0xc4;
        *out++ = (uint8_t)first;
        *out++ = (uint8_t)(second | (unsigned)form->length << 2);
    } else if (form->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX) {
        *out++ = 0x62;
        *out++ = (uint8_t)(first | (~choices->upper & 1) << 4);
        *out++ = (uint8_t)(second | 4);
        *out++ = (uint8_t)(choices->zeroes << 7 | (unsigned)form->length << 5 |
                           choices->broadcasts << 4 | (~choices->upper & 2) << 2 | choices->mask);
    } else {
        out = encode_legacy(form, choices, out);
    }
    *out++ = form->opcode;
    return out;
}

static void try_form(GArray **forms, Form form) {
    /* A SIB byte and distinct registers, which gathers need. */
    uint8_t bytes[RES_MAX_INSTRUCTION_LENGTH + 4] = {0};
    uint8_t *modrm = encode(&form, &(Choices){0}, bytes);
    modrm[0] = form.modrm;
    modrm[1] = 0x38;
    Decoded decoded;
    const ZydisDecodedInstruction *instruction = &decoded.instruction;
    if (!res_x86_decode(bytes, sizeof bytes, &decoded) || instruction->opcode != form.opcode ||
        instruction->opcode_map != form.map || instruction->encoding != form.encoding)
        return;
    if (!forms[instruction->mnemonic])
        forms[instruction->mnemonic] = g_array_new(FALSE, FALSE, sizeof(Form));
    g_array_append_val(forms[instruction->mnemonic], form);
}

/* In these opcodes, even the r/m field tells instructions apart. */
static bool is_crowded(const Form *form) {
    if (form->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
        return false;
    return form->map == 0 ? (form->opcode & 0xf8) == 0xd8
                          : form->map == 1 && (form->opcode == 0x01 || form->opcode == 0x1e);
}

static void try_opcodes(GArray **forms, Form form) {
    for (unsigned opcode = 0; opcode <= UINT8_MAX; opcode++) {
        form.opcode = (uint8_t)opcode;
        for (unsigned reg = 0; reg < 8; reg++) {
            form.modrm = (uint8_t)(reg << 3 | 4);
            try_form(forms, form);
            for (unsigned rm = 0; rm < (is_crowded(&form) ? 8U : 1U); rm++) {
                form.modrm = (uint8_t)(MODRM_REGISTER | reg << 3 | rm);
                try_form(forms, form);
            }
        }
    }
}

static void try_encoding(GArray **forms, ZydisInstructionEncoding encoding, unsigned lengths) {
    Form form = {.encoding = (uint8_t)encoding};
    for (form.map = encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY; form.map < 4; form.map++)
        for (form.prefix = 0; form.prefix < 4; form.prefix++)
            for (form.wide = 0; form.wide < 2; form.wide++)
                for (form.length = 0; form.length < lengths; form.length++)
                    try_opcodes(forms, form);
}

const GArray *forms_of(ZydisMnemonic mnemonic) {
    static GArray *forms[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    if (!forms[ZYDIS_MNEMONIC_NOP]) {
        try_encoding(forms, ZYDIS_INSTRUCTION_ENCODING_LEGACY, 1);
        try_encoding(forms, ZYDIS_INSTRUCTION_ENCODING_VEX, 2);
        try_encoding(forms, ZYDIS_INSTRUCTION_ENCODING_EVEX, 3);
    }
    /* This one takes a prefix that only sampling adds. */
    return forms[mnemonic == ZYDIS_MNEMONIC_JECXZ ? ZYDIS_MNEMONIC_JRCXZ : mnemonic];
}

static unsigned below(GRand *random, int limit) {
    return (unsigned)g_rand_int_range(random, 0, limit);
}

static unsigned sometimes_below(GRand *random, int limit) {
    return g_rand_boolean(random) ? below(random, limit) : 0;
}

static uint8_t random_modrm(const Form *form, GRand *random) {
    unsigned reg = form->modrm & MODRM_REG_FIELD;
    if (form->modrm < MODRM_REGISTER)
        return (uint8_t)(below(random, 3) << 6 | reg | below(random, 8));
    if (is_crowded(form))
        return form->modrm;
    return (uint8_t)(MODRM_REGISTER | reg | below(random, 8));
}

bool sample_form(const Form *form, ZydisMnemonic mnemonic, GRand *random, Sample *sample) {
    static const uint8_t extra_prefixes[] = {0x64, 0x65, 0x66, 0x67, 0xf0};
    Choices choices = {.has_rex = g_rand_boolean(random)};
    choices.extension = sometimes_below(random, 8);
    choices.upper = sometimes_below(random, 4);
    choices.second = sometimes_below(random, 16);
    choices.mask = sometimes_below(random, 8);
    choices.zeroes = sometimes_below(random, 2);
    choices.broadcasts = sometimes_below(random, 2);

    for (size_t i = 0; i < sizeof sample->bytes; i++)
        sample->bytes[i] = (uint8_t)(below(random, 3) ? random_word(random) : below(random, 256));
    uint8_t *out = sample->bytes;
    if (below(random, 4) == 0)
        *out++ = extra_prefixes[below(random, G_N_ELEMENTS(extra_prefixes))];
    out = encode(form, &choices, out);
    *out = random_modrm(form, random);
    return res_x86_decode(sample->bytes, sizeof sample->bytes, &sample->decoded) &&
           sample->decoded.instruction.mnemonic == mnemonic;
}

static uint64_t register_value(const State *state, ZydisRegister name) {
    bool is_indexable = name != ZYDIS_REGISTER_NONE && name < ZYDIS_REGISTER_XMM0;
    return is_indexable ? state_get(state, res_x86_slot(name)) : 0;
}

static bool is_relative(const Operand *operand) {
    return ZydisRegisterGetClass(operand->mem.base) == ZYDIS_REGCLASS_IP;
}

uint64_t operand_address(const Sample *sample, const Operand *operand, const State *state) {
    const ZydisDecodedInstruction *instruction = &sample->decoded.instruction;
    uint64_t address = is_relative(operand) ? state->registers.pc + instruction->length
                                            : register_value(state, operand->mem.base);
    address += register_value(state, operand->mem.index) * operand->mem.scale;
    address += (uint64_t)operand->mem.disp.value;
    bool on_stack = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
                    operand->mem.segment == ZYDIS_REGISTER_SS;
    address &= res_width_mask(on_stack ? 64 : instruction->address_width);
    if (operand->mem.segment == ZYDIS_REGISTER_FS)
        return address + state_get(state, RES_FS_BASE);
    return address +
           (operand->mem.segment == ZYDIS_REGISTER_GS ? state_get(state, RES_GS_BASE) : 0);
}

static void move_displacement(Sample *sample, uint64_t distance) {
    const ZydisDecodedInstruction *instruction = &sample->decoded.instruction;
    uint64_t displacement = (uint64_t)instruction->raw.disp.value + distance;
    memcpy(sample->bytes + instruction->raw.disp.offset, &displacement,
           instruction->raw.disp.size / 8U);
    g_assert_true(res_x86_decode(sample->bytes, sizeof sample->bytes, &sample->decoded));
}

static void aim(Sample *sample, const Operand *operand, State *state, GRand *random) {
    uint64_t goal =
        state->base + SANDBOX_SIZE / 2 + (g_rand_boolean(random) ? 0 : below(random, 64));
    uint64_t distance = goal - operand_address(sample, operand, state);
    if (operand->mem.base == ZYDIS_REGISTER_NONE || is_relative(operand)) {
        move_displacement(sample, distance);
        return;
    }
    ResRegister base = res_x86_slot(operand->mem.base);
    state_set(state, base, state_get(state, base) + distance);
}

static bool is_accessed(const Operand *operand) {
    return is_memory(operand) && operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN;
}

/* The register that reaches beyond the memory operand of bt and its kin, or none. */
static ZydisRegister bit_index(const Decoded *decoded) {
    bool has_one = decoded->instruction.meta.category == ZYDIS_CATEGORY_BITBYTE &&
                   is_memory(&decoded->operands[0]) && is_general(&decoded->operands[1]);
    return has_one ? decoded->operands[1].reg.value : ZYDIS_REGISTER_NONE;
}

/* Keeps near the operand those accesses whose reach depends on a register. */
static void limit_reach(const Decoded *decoded, State *state, GRand *random) {
    const Operand *operands = decoded->operands;
    if (decoded->instruction.meta.category == ZYDIS_CATEGORY_STRINGOP)
        state_set(state, RES_RCX, below(random, 6));
    if (bit_index(decoded) != ZYDIS_REGISTER_NONE)
        state_set(state, res_x86_slot(bit_index(decoded)),
                  (uint64_t)g_rand_int_range(random, -300, 300));
    for (unsigned i = 0; i < decoded->count; i++)
        if (is_memory(&operands[i]) && operands[i].mem.type == ZYDIS_MEMOP_TYPE_VSIB)
            for (unsigned lane = 0; lane < RES_VECTOR_LANES; lane++)
                state_set(state, res_x86_slot(operands[i].mem.index) + lane, below(random, 16));
}

bool aim_at_sandbox(Sample *sample, State *state, GRand *random) {
    const Decoded *decoded = &sample->decoded;
    limit_reach(decoded, state, random);
    uint64_t small_index = register_value(state, bit_index(decoded));
    for (unsigned i = 0; i < decoded->count; i++)
        if (is_accessed(&decoded->operands[i]))
            aim(sample, &decoded->operands[i], state, random);

    /* One register may have had two jobs. */
    for (unsigned i = 0; i < decoded->count; i++)
        if (is_accessed(&decoded->operands[i]) &&
            operand_address(sample, &decoded->operands[i], state) - state->base -
                    SANDBOX_SIZE / 2 >=
                64)
            return false;
    return register_value(state, bit_index(decoded)) == small_index;
}
