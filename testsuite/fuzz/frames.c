/* The input is a program's .eh_frame, and at its end an exception table. */
#include "fuzz.h"

#include "corefile/image.h"
#include "corefile/unwind.h"
#include "flow/flow.h"
#include "testsuite/unit/assembly.h"
#include "x86/x86.h"

#include <dwarf.h>
#include <string.h>

ASSEMBLY(framed_code, "0: push %rbx; mov (%rax), %rax; pop %rbx; ret; .org 0b + 16\n"
                      "1: push %rbp; mov %rsp, %rbp; call 0b; pop %rbp; ret; ud2; .org 0b + 32\n"
                      "push %rax; call 1b; pop %rax; ret; .org 0b + 48");
enum { LEAF = 0, MIDDLE = 16, OUTER = 32, FUNCTION_SIZE = 16 };
/* Where a fake program has the section, and how much of the file the input stands for. */
enum { SECTION_OFFSET = 0x1000, TABLE_OFFSET = 0x100, INPUT_SIZE = 0x140 };
enum { TABLE_ADDRESS = FAKE_CODE - FAKE_AREA_SIZE + SECTION_OFFSET + TABLE_OFFSET };

static const uint8_t by_offset[] = {
    DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 16, DW_CFA_offset | 3, 2, DW_CFA_remember_state};
static const uint8_t by_register[] = {
    DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset,   16, DW_CFA_offset | 6, 2,
    DW_CFA_advance_loc | 3, DW_CFA_def_cfa_register, 6};
static const uint8_t by_expression[] = {DW_CFA_def_cfa_expression,
                                        7,
                                        DW_OP_breg7,
                                        8,
                                        DW_OP_lit1,
                                        DW_OP_lit3,
                                        DW_OP_shl,
                                        DW_OP_plus,
                                        DW_OP_nop,
                                        DW_CFA_expression,
                                        3,
                                        3,
                                        DW_OP_breg7,
                                        0,
                                        DW_OP_deref};
/* The middle function's call has its landing pad at the ud2. */
static const uint8_t table[] = {DW_EH_PE_omit, DW_EH_PE_omit, DW_EH_PE_uleb128, 4, 4, 5, 11, 0};

static GByteArray *program;

static void prepare(GPtrArray *seeds) {
    const FakeFunction functions[] = {
        {"leaf", LEAF, FUNCTION_SIZE, by_offset, sizeof by_offset, 0},
        {"middle", MIDDLE, FUNCTION_SIZE, by_register, sizeof by_register, TABLE_ADDRESS},
        {"outer", OUTER, FUNCTION_SIZE, by_expression, sizeof by_expression, 0},
    };
    const uint64_t stack[] = {0, FAKE_CODE + MIDDLE + 9, 0, FAKE_CODE + OUTER + 6, FAKE_SP, 0};
    fuzz_offer_fake((FakeCore){.code = framed_code,
                               .code_size = ASSEMBLY_SIZE(framed_code),
                               .functions = functions,
                               .function_count = G_N_ELEMENTS(functions),
                               .stack = stack,
                               .stack_count = G_N_ELEMENTS(stack),
                               .pc = FAKE_CODE + LEAF + 1,
                               .general[RES_RBP] = FAKE_SP + 16});
    program = g_bytes_unref_to_array(fuzz_offered(FUZZ_PROGRAM));
    memcpy(program->data + SECTION_OFFSET + TABLE_OFFSET, table, sizeof table);
    g_ptr_array_add(seeds, g_bytes_new(program->data + SECTION_OFFSET, INPUT_SIZE));
}

static bool run(const uint8_t *bytes, size_t size) {
    memset(program->data + SECTION_OFFSET, 0, INPUT_SIZE);
    if (size)
        memcpy(program->data + SECTION_OFFSET, bytes, MIN(size, INPUT_SIZE));
    fuzz_offer(FUZZ_PROGRAM, program->data, program->len);
    g_autoptr(ResCore) core = res_core_open(FUZZ_PROGRAM, FUZZ_CORE, NULL, NULL);
    g_assert_nonnull(core);
    fuzz_explore(core);

    g_autoptr(ResCode) code = res_code_new(core, res_x86_lift);
    g_autoptr(ResFlow) flow = res_flow_new(code);
    res_flow_routine_around(flow, FAKE_CODE + MIDDLE);
    bool complete;
    g_autoptr(GArray) frames =
        res_core_unwind(core, &res_core_thread(core, 0)->registers, 4, &complete);
    return frames->len == 3;
}

const FuzzTarget fuzz_frames = {"frames", prepare, run};
