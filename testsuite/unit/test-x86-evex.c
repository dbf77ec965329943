/* Checks AVX-512 without a CPU that has it: against the VEX twin of an instruction where there is
 * one, and otherwise against the manual's definition, written out element by element. */
#include "testsuite/unit/x86_cpu.h"
#include "testsuite/unit/x86_forms.h"
#include "x86/lifter.h"
#include "x86/x86.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { ATTEMPTS = 1500, EVEX_LENGTH = 4, VEX_LENGTH = 3 };

/* Turns @state into what @sample should leave.  Returns false to pass the sample over. */
typedef bool Oracle(const Sample *sample, State *state);

static const char *name_of(const Decoded *decoded) {
    return ZydisMnemonicGetString(decoded->instruction.mnemonic);
}

static unsigned slot_of(const Operand *operand) {
    return res_x86_slot(operand->reg.value);
}

static uint64_t element_of(const State *state, unsigned slot, unsigned width, unsigned index) {
    return state_get(state, slot + index * width / 64) >> index * width % 64 &
           res_width_mask(width);
}

static void set_element(State *state, unsigned slot, unsigned width, unsigned index,
                        uint64_t element) {
    unsigned lane = slot + index * width / 64;
    uint64_t place = res_width_mask(width) << index * width % 64;
    state_set(state, lane,
              (state_get(state, lane) & ~place) | (element << index * width % 64 & place));
}

static uint64_t enabled_elements(const Decoded *decoded, const State *state) {
    unsigned number = decoded->instruction.raw.evex.aaa;
    return number == 0 ? UINT64_MAX : state_get(state, RES_MASK0 + number);
}

/* Undoes what was written to the elements that the write mask leaves out. */
static void apply_write_mask(const Sample *sample, const State *before, State *after) {
    const Operand *destination = &sample->decoded.operands[0];
    uint64_t enabled = enabled_elements(&sample->decoded, before);
    unsigned width = destination->element_size;
    for (unsigned i = 0; enabled != UINT64_MAX && i < destination->size / width; i++) {
        if (enabled >> i & 1)
            continue;
        if (is_memory(destination)) {
            size_t offset = operand_address(sample, destination, before) - before->base;
            offset += (size_t)i * width / 8;
            memcpy(&after->bytes[offset], &before->bytes[offset], width / 8);
            continue;
        }
        uint64_t kept = element_of(before, slot_of(destination), width, i);
        set_element(after, slot_of(destination), width, i,
                    sample->decoded.instruction.raw.evex.z ? 0 : kept);
    }
}

static void clear_from_lane(State *state, unsigned slot, unsigned first) {
    for (unsigned lane = first; lane < RES_VECTOR_LANES; lane++)
        state_set(state, slot + lane, 0);
}

static bool fits_in_vex(const Sample *sample) {
    const ZydisDecodedInstruction *instruction = &sample->decoded.instruction;
    for (unsigned i = 0; i < sample->decoded.count; i++) {
        const Operand *operand = &sample->decoded.operands[i];
        if (is_vector(operand) && slot_of(operand) >= res_vector_lane(16, 0))
            return false;
    }
    /* A short displacement is scaled, and one from the pc depends on the instruction's length. */
    bool moves = instruction->raw.modrm.mod == 1 ||
                 (instruction->raw.modrm.mod == 0 && instruction->raw.modrm.rm == 5);
    return instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX && sample->bytes[0] == 0x62 &&
           instruction->raw.evex.b == 0 && instruction->raw.evex.L2 == 0 && !moves;
}

/* EVEX adds the width of an element to the name, by way of W or, in vmovdqu8, of the prefix. */
static bool find_twin(const Sample *sample, Sample *twin) {
    static const uint8_t changes[] = {0x00, 0x80, 0x01, 0x81};
    const uint8_t *evex = sample->bytes;
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        *twin = (Sample){.bytes = {0xc4, evex[1] & 0xe3}};
        twin->bytes[2] = (uint8_t)(((evex[2] & ~4) | (evex[3] >> 3 & 4)) ^ changes[i]);
        memcpy(twin->bytes + VEX_LENGTH, evex + EVEX_LENGTH, RES_MAX_INSTRUCTION_LENGTH);
        if (!res_x86_decode(twin->bytes, sizeof twin->bytes, &twin->decoded))
            continue;
        const char *name = name_of(&twin->decoded);
        size_t length = strlen(name) - (g_str_has_suffix(name, "128") ? strlen("128") : 0);
        if (strncmp(name, name_of(&sample->decoded), length) == 0)
            return true;
    }
    return false;
}

static bool run_twin(const Sample *sample, State *state) {
    static State before;
    Sample twin;
    before = *state;
    if (!fits_in_vex(sample) || !find_twin(sample, &twin) ||
        cpu_run(state, twin.bytes, twin.decoded.instruction.length, false) != 0)
        return false;

    const Operand *destination = &sample->decoded.operands[0];
    if (!is_mask(destination)) {
        apply_write_mask(sample, &before, state);
        return true;
    }
    unsigned width = sample->decoded.operands[1].element_size;
    uint64_t bits = 0;
    for (unsigned i = 0; i < sample->decoded.instruction.avx.vector_length / width; i++)
        bits |= (element_of(state, slot_of(&twin.decoded.operands[0]), width, i) & 1) << i;
    *state = before;
    state_set(state, slot_of(destination), bits & enabled_elements(&sample->decoded, state));
    return true;
}

static unsigned width_of_letter(char letter) {
    static const char letters[] = "bwdq";
    return 8U << (strchr(letters, letter) - letters);
}

static uint64_t operand_element(const Sample *sample, const State *state, unsigned number,
                                unsigned width, unsigned index) {
    const Operand *operand = &sample->decoded.operands[number];
    if (!is_memory(operand))
        return element_of(state, slot_of(operand), width, index);
    size_t offset = operand_address(sample, operand, state) - state->base;
    if (!sample->decoded.instruction.raw.evex.b)
        offset += (size_t)index * width / 8;
    uint64_t element = 0;
    memcpy(&element, &state->bytes[offset], width / 8);
    return element;
}

static bool element_passes(const Sample *sample, unsigned width, uint64_t a, uint64_t b) {
    const char *name = name_of(&sample->decoded);
    if (g_str_has_prefix(name, "vptest"))
        return ((a & b) == 0) == g_str_has_prefix(name, "vptestn");
    if (!g_str_has_prefix(name, "vpcmpu")) {
        a ^= UINT64_C(1) << (width - 1);
        b ^= UINT64_C(1) << (width - 1);
    }
    const bool outcomes[] = {a == b, (a < b), a <= b, false, a != b, a >= b, (a > b), true};
    return outcomes[sample->decoded.operands[3].imm.value.u % 8];
}

static unsigned final_width(const Sample *sample) {
    const char *name = name_of(&sample->decoded);
    return width_of_letter(name[strlen(name) - 1]);
}

static bool define_comparison(const Sample *sample, State *state) {
    unsigned width = final_width(sample);
    uint64_t bits = 0;
    for (unsigned i = 0; i < sample->decoded.instruction.avx.vector_length / width; i++)
        bits |= (uint64_t)element_passes(sample, width, operand_element(sample, state, 1, width, i),
                                         operand_element(sample, state, 2, width, i))
                << i;
    state_set(state, slot_of(&sample->decoded.operands[0]),
              bits & enabled_elements(&sample->decoded, state));
    return true;
}

static uint64_t look_up_bits(uint64_t table, uint64_t a, uint64_t b, uint64_t c) {
    uint64_t result = 0;
    for (unsigned bit = 0; bit < 64; bit++)
        result |= (table >> ((a >> bit & 1) * 4 + (b >> bit & 1) * 2 + (c >> bit & 1)) & 1) << bit;
    return result;
}

static uint64_t defined_element(const Sample *sample, const State *state, unsigned index) {
    const char *name = name_of(&sample->decoded);
    const Operand *operands = sample->decoded.operands;
    unsigned width = final_width(sample);
    if (g_str_has_prefix(name, "vpmovm2"))
        return -(state_get(state, slot_of(&operands[1])) >> index & 1);
    if (g_str_has_prefix(name, "vpbroadcast"))
        return operand_element(sample, state, 1, width, 0);
    uint64_t a = operand_element(sample, state, 1, width, index);
    uint64_t b = operand_element(sample, state, 2, width, index);
    if (g_str_has_prefix(name, "vpmull"))
        return a * b;
    return look_up_bits(operands[3].imm.value.u, operand_element(sample, state, 0, width, index), a,
                        b);
}

static bool define_elements(const Sample *sample, State *state) {
    static State before;
    before = *state;
    unsigned width = final_width(sample);
    unsigned slot = slot_of(&sample->decoded.operands[0]);
    clear_from_lane(state, slot, 0);
    for (unsigned i = 0; i < sample->decoded.instruction.avx.vector_length / width; i++)
        set_element(state, slot, width, i, defined_element(sample, &before, i));
    if (sample->decoded.instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
        apply_write_mask(sample, &before, state);
    return true;
}

static bool define_signs(const Sample *sample, State *state) {
    unsigned width = width_of_letter(name_of(&sample->decoded)[strlen("vpmov")]);
    uint64_t bits = 0;
    for (unsigned i = 0; i < sample->decoded.instruction.avx.vector_length / width; i++)
        bits |= operand_element(sample, state, 1, width, i) >> (width - 1) << i;
    state_set(state, slot_of(&sample->decoded.operands[0]), bits);
    return true;
}

/* vinserti32x8 and the like, whose parts are as large as the smaller operand. */
static bool define_part_move(const Sample *sample, State *state) {
    static State before;
    before = *state;
    const Operand *operands = sample->decoded.operands;
    if (is_memory(&operands[0]))
        return false;
    bool inserts = sample->decoded.visible_count == 4;
    unsigned part_lanes = operands[inserts ? 2 : 0].size / 64;
    unsigned part = operands[inserts ? 3 : 2].imm.value.u % (operands[1].size / 64 / part_lanes);
    clear_from_lane(state, slot_of(&operands[0]), 0);
    for (unsigned lane = 0; lane < operands[0].size / 64U; lane++) {
        bool from_part = inserts && lane / part_lanes == part;
        unsigned index = inserts ? lane : part * part_lanes + lane;
        state_set(state, slot_of(&operands[0]) + lane,
                  from_part ? operand_element(sample, &before, 2, 64, lane % part_lanes)
                            : operand_element(sample, &before, 1, 64, index));
    }
    return true;
}

static void set_test_flags(State *state, bool zero, bool carry) {
    for (unsigned flag = RES_CF; flag < RES_DF; flag++)
        state_set(state, flag, (flag == RES_ZF && zero) || (flag == RES_CF && carry));
}

static uint64_t mask_result(const char *name, unsigned width, uint64_t a, uint64_t b) {
    const struct {
        const char *stem;
        uint64_t result;
    } results[] = {
        {"kmov", a},
        {"knot", ~a},
        {"kandn", ~a & b},
        {"kand", a & b},
        {"kor", a | b},
        {"kxor", a ^ b},
        {"kxnor", ~(a ^ b)},
        {"kadd", a + b},
        {"kshiftl", b < width ? a << b : 0},
        {"kshiftr", b < width ? a >> b : 0},
        {"kunpck", a << width / 2 | (b & res_width_mask(width / 2))},
    };
    size_t i = 0;
    while (!g_str_has_prefix(name, results[i].stem))
        i++;
    return results[i].result & res_width_mask(width);
}

static bool define_mask_operation(const Sample *sample, State *state) {
    const char *name = name_of(&sample->decoded);
    const Operand *operands = sample->decoded.operands;
    unsigned width = final_width(sample);
    uint64_t a = operand_element(sample, state, 1, width, 0);
    if (strstr(name, "test")) {
        uint64_t first = operand_element(sample, state, 0, width, 0);
        if (g_str_has_prefix(name, "kor"))
            set_test_flags(state, (first | a) == 0, (first | a) == res_width_mask(width));
        else
            set_test_flags(state, (first & a) == 0, (~first & a) == 0);
        return true;
    }
    uint64_t b = 0;
    if (sample->decoded.visible_count == 3)
        b = is_mask(&operands[2]) ? state_get(state, slot_of(&operands[2]))
                                  : (uint8_t)operands[2].imm.value.u;
    uint64_t result = mask_result(name, width, a, b);
    if (is_memory(&operands[0]))
        memcpy(&state->bytes[operand_address(sample, &operands[0], state) - state->base], &result,
               width / 8);
    else
        state_set(state, slot_of(&operands[0]), result);
    return true;
}

static void expect_same(const Sample *sample, const State *model, const State *expected) {
    g_autofree char *text = res_x86_format(0, sample->bytes, sizeof sample->bytes);
    for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++)
        if (res_bits_conflict(model->registers.slots[slot], expected->registers.slots[slot]))
            fail_msg("%s: %s differs", text, res_register_name(slot));
    if (memcmp(model->bytes, expected->bytes, SANDBOX_SIZE) != 0)
        fail_msg("%s: memory differs", text);
}

static bool is_all_known(const State *state) {
    for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++)
        if (!res_bits_is_exact(state->registers.slots[slot]))
            return false;
    return true;
}

static bool check_sample(Sample *sample, Oracle *oracle, GRand *random) {
    static State model;
    static State expected;
    state_randomize(&model, random, cpu_memory_address());
    model.registers.pc = cpu_code_address();
    state_set(&model, RES_FS_BASE, cpu_fs_base());
    state_set(&model, RES_GS_BASE, 0);
    if (!aim_at_sandbox(sample, &model, random))
        return false;
    g_autofree ResInstruction *lifted =
        res_x86_lift(cpu_code_address(), sample->bytes, sizeof sample->bytes);
    expected = model;
    if (!lifted->modelled || !oracle(sample, &expected))
        return false;
    assert_true(state_run(&model, lifted));
    expect_same(sample, &model, &expected);
    return is_all_known(&model);
}

/* Returns how many samples were compared in full. */
static unsigned check_mnemonic(ZydisMnemonic mnemonic, Oracle *oracle) {
    const GArray *forms = forms_of(mnemonic);
    g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(ZydisMnemonicGetString(mnemonic)));
    unsigned compared = 0;
    for (unsigned i = 0; forms && i < ATTEMPTS; i++) {
        const Form *form = &g_array_index(forms, Form, g_rand_int(random) % forms->len);
        Sample sample;
        if (sample_form(form, mnemonic, random, &sample) &&
            (oracle != run_twin || fits_in_vex(&sample)))
            compared += check_sample(&sample, oracle, random);
    }
    return compared;
}

static bool has_evex_form(ZydisMnemonic mnemonic) {
    const GArray *forms = forms_of(mnemonic);
    return forms &&
           g_array_index(forms, Form, forms->len - 1).encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
}

static const struct {
    const char *pattern;
    Oracle *oracle;
} definitions[] = {
    {"^k", define_mask_operation},
    {"^vp(cmpu?|testn?m)[bwdq]$", define_comparison},
    {"^vp(ternlog|movm2|mull|broadcast)[bwdq]$", define_elements},
    {"^vpmov[bwdq]2m$", define_signs},
    {"^v(insert|extract)i(32|64)", define_part_move},
};

static Oracle *definition_of(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(definitions); i++)
        if (g_regex_match_simple(definitions[i].pattern, name, 0, 0))
            return definitions[i].oracle;
    return NULL;
}

static void rows_follow_their_definitions(void **state G_GNUC_UNUSED) {
    cpu_start();
    for (ZydisMnemonic mnemonic = 0; mnemonic <= ZYDIS_MNEMONIC_MAX_VALUE; mnemonic++) {
        const char *name = ZydisMnemonicGetString(mnemonic);
        if (has_row(name) && definition_of(name) &&
            check_mnemonic(mnemonic, definition_of(name)) == 0)
            fail_msg("%s was never compared", name);
    }
}

static void other_rows_agree_with_their_vex_twins(void **state G_GNUC_UNUSED) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
        print_message("Skipped: this CPU lacks AVX2 or FMA.\n");
        skip();
    }
    cpu_start();
    for (ZydisMnemonic mnemonic = 0; mnemonic <= ZYDIS_MNEMONIC_MAX_VALUE; mnemonic++) {
        const char *name = ZydisMnemonicGetString(mnemonic);
        /* Comparisons of floats into a mask register are not modelled. */
        if (!has_row(name) || !has_evex_form(mnemonic) || definition_of(name) ||
            g_str_has_prefix(name, "vcmp"))
            continue;
        if (check_mnemonic(mnemonic, run_twin) == 0)
            fail_msg("%s was never compared", name);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_follow_their_definitions),
        cmocka_unit_test(other_rows_agree_with_their_vex_twins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
