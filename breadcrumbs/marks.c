#include "breadcrumbs/marks.h"

#include "crumbs/format.h"

#include <llvm-c/Transforms/PassBuilder.h>
#include <stddef.h>

/* Operands of a site's call, and their number at most. */
enum { HEAD, OFFSET, MAX_OPERANDS = 3 };

void cc_marker_init(Marker *marker, LLVMModuleRef module, bool shared, uint32_t seed) {
    LLVMContextRef context = LLVMGetModuleContext(module);
    *marker = (Marker){module,           context, LLVMCreateBuilderInContext(context),
                       shared,           seed,    g_hash_table_new(NULL, NULL),
                       g_ptr_array_new()};
}

void cc_marker_deinit(Marker *marker) {
    LLVMDisposeBuilder(marker->builder);
    g_hash_table_destroy(marker->marks);
    g_ptr_array_unref(marker->loads);
}

static LLVMTypeRef word_type(const Marker *marker) {
    return LLVMInt64TypeInContext(marker->context);
}

static LLVMValueRef build_assembly(Marker *marker, char *text, char *constraints,
                                   LLVMValueRef *operands, unsigned count) {
    LLVMTypeRef types[MAX_OPERANDS];
    for (unsigned i = 0; i < count; i++)
        types[i] = LLVMTypeOf(operands[i]);
    LLVMTypeRef type = LLVMFunctionType(word_type(marker), types, count, false);
    LLVMValueRef code = LLVMGetInlineAsm(type, text, strlen(text), constraints, strlen(constraints),
                                         true, false, LLVMInlineAsmDialectATT, false);
    return LLVMBuildCall2(marker->builder, type, code, operands, count, "");
}

/* In a site, $0 is the head, and $2 the ring's offset from the thread pointer. */
static void append_word(const Marker *marker, GString *text, const char *source) {
    g_string_append_printf(text,
                           marker->shared ? "movl %s, %%fs:%zu($2,$0)\n"
                                          : "movl %s, %%fs:" RES_RING_SYMBOL "@tpoff+%zu($0)\n",
                           source, offsetof(ResRingImage, words));
    g_string_append(text, "addw $$4, ${0:w}\n");
}

/* ${:uid} differs for each copy of an instruction; an odd factor keeps it so. */
static char *id_text(const Marker *marker, ResSiteKind kind) {
    return g_strdup_printf("(((%u + ${:uid} * 0x2c1b3c6d) & %u) + %u)", marker->seed,
                           (1U << RES_SITE_KIND_SHIFT) - 1, (unsigned)kind << RES_SITE_KIND_SHIFT);
}

/* The row is in the function's own group and linked to it, so the linker keeps or drops both. */
static void append_record(GString *text, LLVMValueRef function, const char *id,
                          bool follows_target) {
    g_autoptr(GString) name = g_string_new(cc_name(function) + (*cc_name(function) == '\1'));
    /* GNU as takes no quotes here. */
    const char *quote =
        name->str[strspn(name->str, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.")] ? "\"" : "";
    g_string_replace(name, "$", "$$", 0);
    g_string_append_printf(text,
                           ".pushsection " RES_SITES_SECTION ",\"ao?\",@progbits,%s%s%s%s\n"
                           ".byte %d, .Lres_commit${:uid} - .Lres_site${:uid}, %d, 0\n"
                           ".long .Lres_commit${:uid} - ., %s\n"
                           ".popsection",
                           quote, LLVMGetLinkage(function) == LLVMPrivateLinkage ? ".L" : "",
                           name->str, quote, RES_SITES_VERSION, follows_target, id);
}

/* Where LLVM 14 duplicates a block's tail, the copy of a site loses the tie between the head that
 * it is given and the one that it returns, and writes through a register that was never set. */
static void forbid_copies(const Marker *marker, LLVMValueRef site) {
    static const char name[] = "convergent";
    LLVMAddCallSiteAttribute(
        site, LLVMAttributeFunctionIndex,
        LLVMCreateEnumAttribute(marker->context,
                                LLVMGetEnumAttributeKindForName(name, strlen(name)), 0));
}

static void add_site(Marker *marker, LLVMValueRef before, ResSiteKind kind, LLVMValueRef value,
                     bool follows_target) {
    g_autoptr(GString) text = g_string_new(".Lres_site${:uid}:\n");
    g_autofree char *id = id_text(marker, kind);
    g_autofree char *immediate = g_strconcat("$$", id, NULL);
    if (kind == RES_SITE_CALL)
        append_word(marker, text, "%esp");
    for (int copy = 0; value && copy < 2; copy++) {
        append_word(marker, text, "%r11d");
        g_string_append(text, "notl %r11d\n");
    }
    append_word(marker, text, immediate);
    g_string_append_printf(
        text,
        marker->shared ? ".Lres_commit${:uid}: movw ${0:w}, %%fs:%zu($2)\n"
                       : ".Lres_commit${:uid}: movw ${0:w}, %%fs:" RES_RING_SYMBOL "@tpoff+%zu\n",
        offsetof(ResRingImage, head));
    append_record(text, LLVMGetBasicBlockParent(LLVMGetInstructionParent(before)), id,
                  follows_target);

    LLVMValueRef operands[MAX_OPERANDS] = {LLVMGetUndef(word_type(marker)),
                                           LLVMGetUndef(word_type(marker))};
    unsigned count = 1 + marker->shared;
    if (value)
        operands[count++] = value;
    g_autofree char *constraints =
        g_strconcat("=&r,0", marker->shared ? ",r" : "", value ? ",{r11}" : "", ",~{flags}", NULL);
    LLVMPositionBuilderBefore(marker->builder, before);
    LLVMValueRef site = build_assembly(marker, text->str, constraints, operands, count);
    forbid_copies(marker, site);
    g_hash_table_add(marker->marks, site);
}

void cc_mark_edge(Marker *marker, LLVMValueRef before) {
    add_site(marker, before, RES_SITE_EDGE, NULL, false);
}

void cc_mark_call(Marker *marker, LLVMValueRef call) {
    bool has_target = cc_can_mark_value(LLVMGetCalledValue(call));
    if (has_target)
        cc_mark_value(marker, call, LLVMGetCalledValue(call));
    add_site(marker, call, RES_SITE_CALL, NULL, has_target);
}

bool cc_can_mark_value(LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(value);
    switch (LLVMIsConstant(value) ? LLVMVoidTypeKind : LLVMGetTypeKind(type)) {
    case LLVMIntegerTypeKind: return LLVMGetIntTypeWidth(type) <= 64;
    case LLVMPointerTypeKind: return true;
    default: return false;
    }
}

void cc_mark_value(Marker *marker, LLVMValueRef before, LLVMValueRef value) {
    LLVMBuilderRef builder = marker->builder;
    LLVMTypeRef word = word_type(marker), half = LLVMInt32TypeInContext(marker->context);
    LLVMPositionBuilderBefore(builder, before);
    if (LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMPointerTypeKind)
        value = LLVMBuildPtrToInt(builder, value, word, "");
    for (unsigned shift = 0; shift < LLVMGetIntTypeWidth(LLVMTypeOf(value)); shift += 32) {
        LLVMValueRef part =
            shift ? LLVMBuildLShr(builder, value, LLVMConstInt(LLVMTypeOf(value), shift, false), "")
                  : value;
        part = LLVMBuildIntCast2(builder, part, half, false, "");
        add_site(marker, before, RES_SITE_VALUE, LLVMBuildZExt(builder, part, word, ""), false);
    }
}

void cc_mark_stack_pointer(Marker *marker, LLVMValueRef before) {
    cc_mark_value(marker, before, cc_add_intrinsic(marker->builder, before, "llvm.stacksave"));
}

void cc_mark_planned(Marker *marker, uint32_t id) {
    g_autofree char *text = g_strdup_printf(".pushsection " RES_SITES_SECTION ",\"aR\",@progbits\n"
                                            ".byte %d, 0, 0, 0\n.long 0, %u\n.popsection\n",
                                            RES_SITES_VERSION, id);
    LLVMAppendModuleInlineAsm(marker->module, text, strlen(text));
}

/* Reads the head, and in a shared library the ring's offset, just @before an instruction. */
static void load_state(Marker *marker, LLVMValueRef before, LLVMValueRef state[2]) {
    LLVMPositionBuilderBefore(marker->builder, before);
    if (marker->shared)
        state[OFFSET] =
            build_assembly(marker, "movq " RES_RING_SYMBOL "@gottpoff(%rip), $0", "=r", NULL, 0);
    g_autofree char *text =
        g_strdup_printf(marker->shared ? "movzwl %%fs:%zu($1), ${0:k}"
                                       : "movzwl %%fs:" RES_RING_SYMBOL "@tpoff+%zu, ${0:k}",
                        offsetof(ResRingImage, head));
    state[HEAD] = build_assembly(marker, text, marker->shared ? "=r,r" : "=r", &state[OFFSET],
                                 marker->shared);
    for (int i = HEAD; i <= marker->shared; i++)
        g_ptr_array_add(marker->loads, state[i]);
}

static void refresh(Marker *marker, LLVMValueRef before, LLVMValueRef variables[2]) {
    LLVMValueRef state[2];
    load_state(marker, before, state);
    for (int i = HEAD; i <= marker->shared; i++)
        LLVMBuildStore(marker->builder, state[i], variables[i]);
}

static bool may_log(const Marker *marker, LLVMValueRef instruction) {
    return (cc_is_call(instruction) && !g_hash_table_contains(marker->marks, instruction) &&
            (!LLVMIsAIntrinsicInst(instruction) || LLVMIsAMemIntrinsic(instruction) ||
             g_str_equal(cc_name(cc_callee(instruction)), "llvm.eh.sjlj.setjmp"))) &&
           !cc_is_tail_call(instruction);
}

/* Between calls the head stays in a register, so that no site waits for the store of the last. */
static void keep_in_registers(Marker *marker, const GPtrArray *code) {
    LLVMBuilderRef builder = marker->builder;
    LLVMValueRef variables[2], first = code->pdata[0];
    LLVMPositionBuilderBefore(builder, first);
    for (int i = HEAD; i <= OFFSET; i++)
        variables[i] = LLVMBuildAlloca(builder, word_type(marker), "");
    refresh(marker, first, variables);
    for (guint at = 0; at < code->len; at++) {
        LLVMValueRef instruction = code->pdata[at];
        if (LLVMIsAInvokeInst(instruction)) {
            for (unsigned i = 0; i < 2; i++)
                refresh(marker, cc_first_insertion(LLVMGetSuccessor(instruction, i)), variables);
        } else if (may_log(marker, instruction)) {
            refresh(marker, LLVMGetNextInstruction(instruction), variables);
        } else if (g_hash_table_contains(marker->marks, instruction)) {
            LLVMPositionBuilderBefore(builder, instruction);
            for (int i = HEAD; i <= marker->shared; i++)
                LLVMSetOperand(instruction, i,
                               LLVMBuildLoad2(builder, word_type(marker), variables[i], ""));
            LLVMPositionBuilderBefore(builder, LLVMGetNextInstruction(instruction));
            LLVMBuildStore(builder, instruction, variables[HEAD]);
        }
    }
}

void cc_marker_finish_function(Marker *marker, LLVMValueRef function) {
    if (!g_hash_table_size(marker->marks))
        return;
    g_autoptr(GPtrArray) code = cc_instructions_of(function);
    bool is_optimised = !cc_has_attribute(function, "optnone");
    if (is_optimised)
        keep_in_registers(marker, code);
    for (guint at = 0; at < code->len && !is_optimised; at++) {
        LLVMValueRef state[2];
        if (!g_hash_table_contains(marker->marks, code->pdata[at]))
            continue;
        load_state(marker, code->pdata[at], state);
        for (int i = HEAD; i <= marker->shared; i++)
            LLVMSetOperand(code->pdata[at], i, state[i]);
    }
    g_hash_table_remove_all(marker->marks);
}

void cc_marker_finish_module(Marker *marker) {
    if (!marker->loads->len)
        return;
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(marker->module, "mem2reg", NULL, options);
    g_assert(!error);
    LLVMDisposePassBuilderOptions(options);
    for (guint i = 0; i < marker->loads->len; i++)
        if (!LLVMGetFirstUse(marker->loads->pdata[i]))
            LLVMInstructionEraseFromParent(marker->loads->pdata[i]);
}
