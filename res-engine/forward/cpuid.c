#include "forward/cpuid.h"

#include "corefile/symbols.h"
#include "forward/world.h"
#include "x86/unit.h"

#include <cpuid.h>

/* How struct cpu_features begins since glibc 2.33.  Further leaves follow the first. */
typedef struct {
    uint32_t vendor, last_leaf, family, model, stepping;
    struct {
        uint32_t answer[4], usable[4];
    } first;
} Features;

enum { INTEL = 1, AMD = 2 };

/* The loader exports a function that says where.  A static program has only the variable. */
uint64_t res_cpu_features_by_name(ResCode *code) {
    enum { STEPS = 4 };
    ResCore *core = res_code_core(code);
    ResSymbol symbol;
    if (!res_core_find_symbol(core, "_dl_x86_get_cpu_features", &symbol))
        return res_core_find_symbol(core, "_dl_x86_cpu_features", &symbol) ? symbol.range.start : 0;
    g_autoptr(ResMachine) machine = res_machine_new(code, &(ResRegisters){.pc = symbol.range.start},
                                                    res_memory_new(core, NULL));
    res_machine_run(machine, STEPS, 0, NULL, &(ResRunCounts){0});
    ResBits result = res_machine_registers(machine)->slots[RES_RAX];
    return res_bits_is_exact(result) ? result.value : 0;
}

uint64_t res_cpu_features_by_content(uint64_t address, const uint8_t *bytes, size_t size) {
    /* A hypervisor makes cpuid slow.  The second word names the processor that happens to ask. */
    static _Thread_local uint32_t last_leaf, own[4];
    if (!last_leaf) {
        last_leaf = __get_cpuid_max(0, NULL);
        __cpuid(1, own[0], own[1], own[2], own[3]);
    }
    for (size_t at = 0; at + sizeof(Features) <= size; at += _Alignof(Features)) {
        Features found;
        memcpy(&found, bytes + at, sizeof found);
        if ((found.vendor == INTEL || found.vendor == AMD) && found.last_leaf == last_leaf &&
            found.first.answer[0] == own[0] && found.first.answer[2] == own[2])
            return address + at;
    }
    return 0;
}

/* The loader sizes its XSAVE area by this leaf, and this CPU may lack registers that the crashed
 * one had. */
static void describe_xsave(uint64_t xcr0, uint32_t subleaf, uint32_t answer[4]) {
    enum { FIRST_COMPONENT = 2, LAST_COMPONENT = 9 };
    if (!subleaf && (uint32_t)xcr0 & ~answer[0]) {
        answer[0] = (uint32_t)xcr0;
        answer[1] = answer[2] = (uint32_t)res_xsave_size(xcr0, false);
    } else if (subleaf >= FIRST_COMPONENT && subleaf <= LAST_COMPONENT && xcr0 >> subleaf & 1 &&
               !answer[0]) {
        answer[0] = (uint32_t)(res_xsave_size(1U << subleaf, true) - res_xsave_size(0, true));
        answer[1] = (uint32_t)res_xsave_size(1U << subleaf, false) - answer[0];
    }
}

/* What glibc does not keep, such as the sizes of caches, is answered as this machine would. */
void res_world_cpuid(void *context, uint32_t leaf, uint32_t subleaf, uint32_t answer[4]) {
    enum { XSAVE_LEAF = 0xd, ANY = UINT32_MAX };
    static const uint32_t kept[][2] = {
        {1, ANY},          {7, 0}, {0x80000001, ANY}, {0xd, 1}, {0x80000007, ANY},
        {0x80000008, ANY}, {7, 1}, {0x19, ANY},       {0x14, 0}};
    const ResWorld *world = context;
    __cpuid_count(leaf, subleaf, answer[0], answer[1], answer[2], answer[3]);
    if (leaf == XSAVE_LEAF)
        describe_xsave(res_core_process(world->core)->xcr0, subleaf, answer);
    Features real;
    if (!world->cpu_features ||
        res_core_read(world->core, world->cpu_features, sizeof real, &real) != sizeof real)
        return;
    if (leaf == 0 && (real.vendor == INTEL || real.vendor == AMD)) {
        answer[0] = real.last_leaf;
        answer[1] = real.vendor == INTEL ? signature_INTEL_ebx : signature_AMD_ebx;
        answer[2] = real.vendor == INTEL ? signature_INTEL_ecx : signature_AMD_ecx;
        answer[3] = real.vendor == INTEL ? signature_INTEL_edx : signature_AMD_edx;
    }
    uint64_t leaves = world->cpu_features + offsetof(Features, first);
    uint32_t words[4];
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        if (kept[i][0] == leaf && (kept[i][1] == ANY || kept[i][1] == subleaf) &&
            res_core_read(world->core, leaves + sizeof real.first * i, sizeof words, words) ==
                sizeof words)
            memcpy(answer, words, sizeof words);
}
