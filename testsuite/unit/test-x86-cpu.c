/* Compares the IR with this CPU, on seeded random instructions and operands.
 *
 * RES_TEST_SAMPLES sets the number of samples for each mnemonic. */
#include "testsuite/unit/x86_cpu.h"
#include "testsuite/unit/x86_forms.h"
#include "x86/lifter.h"
#include "x86/x86.h"

#include <inttypes.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include <cmocka.h>

enum { DEFAULT_SAMPLES = 200, ATTEMPTS_PER_SAMPLE = 20 };

typedef struct {
    unsigned tried, refused; /* refused: the CPU lacks the instruction */
    unsigned compared, wrong;
    unsigned complete; /* the IR gave every result that is defined */
} Tally;

static bool is_listed(const char *word, const char *list) {
    g_autofree char *spaced = g_strconcat(" ", word, " ", NULL);
    return strstr(list, spaced) != NULL;
}

/* Leaves out what calls on the kernel or hypervisor, waits, or would break this process. */
static bool is_harmless(const Decoded *decoded) {
    static const char extensions[] =
        " ADOX_ADCX AES AMD3DNOW AMD3DNOW_PREFETCH AVX AVX2 AVX2GATHER AVX512EVEX AVX512VEX AVXAES "
        "AVX_VNNI BASE BMI1 BMI2 CET CLDEMOTE CLFLUSHOPT CLFSH CLWB CLZERO F16C FMA GFNI LONGMODE "
        "LZCNT MMX MOVBE MOVDIR PAUSE PCLMULQDQ RDPID RDRAND RDSEED RDTSCP RDWRFSGS SHA SSE SSE2 "
        "SSE3 SSE4 SSE4A SSSE3 VAES VPCLMULQDQ X87 XSAVE XSAVEC XSAVEOPT ";
    static const char categories[] = " SYSCALL SYSRET SYSTEM IO IOSTRINGOP SEGOP INTERRUPT ";
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    const char *name = ZydisMnemonicGetString(instruction->mnemonic);
    if (is_listed(name, " rdtsc rdtscp hlt int1 int3 "))
        return true;
    for (unsigned i = 0; i < decoded->count; i++)
        if (register_class(&decoded->operands[i]) == ZYDIS_REGCLASS_SEGMENT &&
            decoded->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            return false;
    return is_listed(ZydisISAExtGetString(instruction->meta.isa_ext), extensions) &&
           !is_listed(ZydisCategoryGetString(instruction->meta.category), categories) &&
           instruction->mnemonic != ZYDIS_MNEMONIC_WRFSBASE;
}

static bool selects_components(const Sample *sample) {
    ZydisInstructionCategory category = sample->decoded.instruction.meta.category;
    return category == ZYDIS_CATEGORY_XSAVE || category == ZYDIS_CATEGORY_XSAVEOPT;
}

/* Gives the instructions that are particular about their inputs a chance to finish. */
static void adapt_registers(const Sample *sample, State *state, GRand *random) {
    const ZydisDecodedInstruction *instruction = &sample->decoded.instruction;
    state->registers.pc = cpu_code_address();
    state_set(state, RES_FS_BASE, cpu_fs_base());
    state_set(state, RES_GS_BASE, g_rand_int(random) % 4096);
    if (g_rand_int_range(random, 0, 8) == 0)
        state->registers.slots[RES_FLOAT_CONTROL].value |= g_rand_int(random) & RES_FLOAT_MODE_BITS;
    if (selects_components(sample)) {
        state_set(state, RES_RAX, g_rand_int(random) % 256);
        state_set(state, RES_RCX, 0);
        state_set(state, RES_RDX, 0);
    }
    if (is_listed(ZydisMnemonicGetString(instruction->mnemonic), " clzero enter "))
        for (unsigned slot = 0; slot < RES_GENERAL_COUNT; slot++)
            state_set(state, slot, state->base + SANDBOX_SIZE / 2);
}

static void adapt_memory(const Sample *sample, State *state) {
    enum { ALIGNMENT_CHECK_BYTE = 2, ALIGNMENT_CHECK_BIT = 4 };
    const char *name = ZydisMnemonicGetString(sample->decoded.instruction.mnemonic);
    if (strstr(name, "xrstor"))
        memset(state->bytes, 0, sizeof state->bytes);
    if (g_str_has_prefix(name, "popf"))
        state->bytes[state_get(state, RES_RSP) - state->base + ALIGNMENT_CHECK_BYTE] &=
            (uint8_t)~ALIGNMENT_CHECK_BIT;
}

static bool is_undefined_flag(const Decoded *decoded, unsigned slot) {
    static const ZydisAccessedFlagsMask masks[] = {
        [RES_CF] = ZYDIS_CPUFLAG_CF, [RES_PF] = ZYDIS_CPUFLAG_PF,
        [RES_AF] = ZYDIS_CPUFLAG_AF, [RES_ZF] = ZYDIS_CPUFLAG_ZF,
        [RES_SF] = ZYDIS_CPUFLAG_SF, [RES_LESS] = ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF,
    };
    return slot < G_N_ELEMENTS(masks) && decoded->instruction.cpu_flags &&
           decoded->instruction.cpu_flags->undefined & masks[slot];
}

static bool is_complete(const Decoded *decoded, const State *model) {
    for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++)
        if (!res_bits_is_exact(model->registers.slots[slot]) && !is_undefined_flag(decoded, slot))
            return false;
    return model->registers.pc != 0 && !memchr(model->forgotten, true, sizeof model->forgotten);
}

/* NULL if the CPU bears out all that the model claims. */
static char *find_difference(const State *model, const State *real, bool compare_pc) {
    if (compare_pc && model->registers.pc != 0 && model->registers.pc != real->registers.pc)
        return g_strdup("the next pc differs");
    for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++)
        if (res_bits_conflict(model->registers.slots[slot], real->registers.slots[slot]))
            return g_strdup_printf("%s is %#" PRIx64 ", not %#" PRIx64, res_register_name(slot),
                                   state_get(real, slot), state_get(model, slot));
    if (memcmp(model->bytes, real->bytes, SANDBOX_SIZE) == 0)
        return NULL;
    for (size_t i = 0; i < SANDBOX_SIZE; i++)
        if (!model->forgotten[i] && model->bytes[i] != real->bytes[i])
            return g_strdup_printf("byte %zu is %#x, not %#x", i, real->bytes[i], model->bytes[i]);
    return NULL;
}

static void report(const Sample *sample, const char *difference, Tally *tally) {
    if (tally->wrong++ > 0)
        return;
    g_autofree char *text = res_x86_format(cpu_code_address(), sample->bytes, sizeof sample->bytes);
    for (unsigned i = 0; i < sample->decoded.instruction.length; i++)
        print_error("%02x ", sample->bytes[i]);
    print_error(" %s: %s\n", text, difference);
}

static void compare(const Sample *sample, const ResInstruction *lifted, State *real, Tally *tally) {
    static State model;
    model = *real;
    bool inside = state_run(&model, lifted);
    int signal = cpu_run(real, sample->bytes, lifted->length, lifted->repeats);
    tally->tried++;
    if (lifted->control == RES_CONTROL_TRAP) {
        tally->compared++;
        tally->complete++;
        if (signal == 0)
            report(sample, "no signal", tally);
        return;
    }
    tally->refused += signal == SIGILL;
    if (signal != 0)
        return;

    tally->compared++;
    tally->complete += lifted->modelled && is_complete(&sample->decoded, &model);
    g_autofree char *difference = inside ? find_difference(&model, real, lifted->modelled)
                                         : g_strdup("the IR accesses another address");
    if (difference)
        report(sample, difference, tally);
}

static void try_sample(Sample *sample, GRand *random, Tally *tally) {
    static State state;
    state_randomize(&state, random, cpu_memory_address());
    adapt_registers(sample, &state, random);
    if (!aim_at_sandbox(sample, &state, random))
        return;
    /* Aiming may have taken eax, and so have asked for the protection keys or the large tiles. */
    if (selects_components(sample) && state_get(&state, RES_RAX) > UINT8_MAX)
        return;
    adapt_memory(sample, &state);
    g_autofree ResInstruction *lifted =
        res_x86_lift(cpu_code_address(), sample->bytes, sizeof sample->bytes);
    assert_non_null(lifted);
    if (lifted->modelled || lifted->control != RES_CONTROL_TRAP)
        compare(sample, lifted, &state, tally);
}

static Tally try_mnemonic(ZydisMnemonic mnemonic, unsigned samples) {
    Tally tally = {0};
    const GArray *forms = forms_of(mnemonic);
    g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(ZydisMnemonicGetString(mnemonic)));
    for (unsigned i = 0; forms && i < samples * ATTEMPTS_PER_SAMPLE; i++) {
        bool lacking = tally.refused > DEFAULT_SAMPLES / 4 && tally.refused == tally.tried;
        if (lacking || tally.compared == samples)
            break;
        const Form *form = &g_array_index(forms, Form, g_rand_int(random) % forms->len);
        if (form->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX &&
            !__builtin_cpu_supports("avx512f")) {
            tally.tried++;
            tally.refused++;
            continue;
        }
        Sample sample;
        if (sample_form(form, mnemonic, random, &sample) && is_harmless(&sample.decoded))
            try_sample(&sample, random, &tally);
    }
    return tally;
}

static unsigned sample_count(void) {
    const char *text = g_getenv("RES_TEST_SAMPLES");
    return text ? (unsigned)g_ascii_strtoull(text, NULL, 10) : DEFAULT_SAMPLES;
}

static void every_row_agrees_with_the_cpu(void **state G_GNUC_UNUSED) {
    /* The first two cannot run here; the others give bits that are not tracked. */
    static const char never_run[] = " syscall wrfsbase ";
    static const char never_complete[] = " pushf pushfq stmxcsr vstmxcsr ";
    cpu_start();
    g_autoptr(GString) lacking = g_string_new(NULL);
    unsigned failures = 0;
    unsigned checked = 0;
    for (ZydisMnemonic mnemonic = 0; mnemonic <= ZYDIS_MNEMONIC_MAX_VALUE; mnemonic++) {
        const char *name = ZydisMnemonicGetString(mnemonic);
        if (!has_row(name) || is_listed(name, never_run))
            continue;
        Tally tally = try_mnemonic(mnemonic, sample_count());
        failures += tally.wrong;
        checked += tally.compared > 0;
        if (tally.tried > 0 && tally.refused == tally.tried) {
            g_string_append_printf(lacking, " %s", name);
        } else if (is_listed(name, never_complete) ? tally.compared == 0 : tally.complete == 0) {
            print_error("%s never gave a full result in %u runs\n", name, tally.compared);
            failures++;
        }
    }
    print_message("Compared %u mnemonics.\n", checked);
    if (lacking->len > 0)
        printf("Skipped what this CPU lacks:%s\n", lacking->str);
    assert_int_equal(failures, 0);
}

static void the_rest_forget_all_that_the_cpu_changes(void **state G_GNUC_UNUSED) {
    cpu_start();
    unsigned failures = 0;
    unsigned checked = 0;
    for (ZydisMnemonic mnemonic = 0; mnemonic <= ZYDIS_MNEMONIC_MAX_VALUE; mnemonic++) {
        if (has_row(ZydisMnemonicGetString(mnemonic)))
            continue;
        Tally tally = try_mnemonic(mnemonic, sample_count() / 4);
        failures += tally.wrong;
        checked += tally.compared > 0;
    }
    print_message("Compared %u mnemonics.\n", checked);
    assert_int_equal(failures, 0);
    /* x87 alone has that many. */
    assert_true(checked > 80);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_agrees_with_the_cpu),
        cmocka_unit_test(the_rest_forget_all_that_the_cpu_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
