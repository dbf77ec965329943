/* In machine code, a computed goto could lead to any instruction, and no path can be proven through
 * its function.  So labels become small numbers, as they do in a build with retpolines. */
#include "breadcrumbs/gotos.h"

typedef struct {
    LLVMBuilderRef builder;
    LLVMValueRef function;
    LLVMTypeRef word;
    GHashTable *numbers; /* by block */
    unsigned count;
} Labels;

static LLVMValueRef number_of(Labels *labels, LLVMBasicBlockRef block) {
    LLVMValueRef number = g_hash_table_lookup(labels->numbers, block);
    if (number)
        return number;
    number = LLVMConstInt(labels->word, ++labels->count, false);
    g_hash_table_insert(labels->numbers, block, number);
    LLVMValueRef address = LLVMBlockAddress(labels->function, block);
    LLVMReplaceAllUsesWith(address, LLVMConstIntToPtr(number, LLVMTypeOf(address)));
    return number;
}

static LLVMValueRef replace(Labels *labels, LLVMValueRef jump) {
    LLVMBuilderRef builder = labels->builder;
    LLVMBasicBlockRef nowhere =
        LLVMAppendBasicBlockInContext(LLVMGetTypeContext(labels->word), labels->function, "");
    unsigned cases = LLVMGetNumSuccessors(jump);
    LLVMPositionBuilderBefore(builder, jump);
    LLVMValueRef choice = LLVMBuildSwitch(
        builder, LLVMBuildPtrToInt(builder, cc_condition(jump), labels->word, ""), nowhere, cases);
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < cases; i++) {
        LLVMBasicBlockRef block = LLVMGetSuccessor(jump, i);
        /* A phi counts each edge, also those to a label that is listed twice. */
        LLVMAddCase(choice,
                    g_hash_table_add(listed, block)
                        ? number_of(labels, block)
                        : LLVMConstInt(labels->word, ++labels->count, false),
                    block);
    }
    LLVMInstructionEraseFromParent(jump);
    LLVMPositionBuilderAtEnd(builder, nowhere);
    /* This keeps the check of the table's bounds, from which a search learns them. */
    cc_add_intrinsic(builder, LLVMBuildUnreachable(builder), "llvm.trap");
    return choice;
}

void cc_switch_gotos(LLVMBuilderRef builder, LLVMValueRef function, GHashTable *branches) {
    g_autoptr(GPtrArray) code = cc_instructions_of(function);
    /* An `asm goto` needs the true addresses. */
    for (guint i = 0; i < code->len; i++)
        if (LLVMIsACallBrInst(code->pdata[i]))
            return;
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    Labels labels = {builder, function,
                     LLVMInt64TypeInContext(LLVMGetTypeContext(LLVMTypeOf(function))), numbers, 0};
    for (guint i = 0; i < code->len; i++)
        if (LLVMIsAIndirectBrInst(code->pdata[i])) {
            g_hash_table_remove(branches, code->pdata[i]);
            g_hash_table_add(branches, replace(&labels, code->pdata[i]));
        }
}
