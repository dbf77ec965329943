#include "breadcrumbs/training.h"

#include "breadcrumbs/graph.h"
#include "breadcrumbs/profile.h"
#include "breadcrumbs/runtime/train.h"

#include <llvm-c/Target.h>

enum { LIBRARY_ARGUMENTS = 4, MAX_OPERANDS = LIBRARY_ARGUMENTS + 2 };

typedef struct {
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMTypeRef word;
    GHashTable *taints; /* by value; a value that has none is clean */
} Trainer;

static LLVMValueRef constant(const Trainer *trainer, uint64_t value) {
    return LLVMConstInt(trainer->word, value, false);
}

static LLVMValueRef taint_of(const Trainer *trainer, LLVMValueRef value) {
    LLVMValueRef taint = g_hash_table_lookup(trainer->taints, value);
    return taint ? taint : constant(trainer, 0);
}

static LLVMValueRef either(const Trainer *trainer, LLVMValueRef a, LLVMValueRef b) {
    return LLVMIsNull(a) ? b : LLVMIsNull(b) ? a : LLVMBuildOr(trainer->builder, a, b, "");
}

static LLVMValueRef as_word(const Trainer *trainer, LLVMValueRef value) {
    switch (LLVMGetTypeKind(LLVMTypeOf(value))) {
    case LLVMPointerTypeKind: return LLVMBuildPtrToInt(trainer->builder, value, trainer->word, "");
    case LLVMIntegerTypeKind:
        return LLVMBuildIntCast2(trainer->builder, value, trainer->word, true, "");
    default: return constant(trainer, 0);
    }
}

static LLVMValueRef call_runtime(const Trainer *trainer, const char *name, LLVMValueRef *operands) {
    LLVMTypeRef types[MAX_OPERANDS];
    unsigned count = 0;
    for (; operands[count]; count++) {
        types[count] = trainer->word;
        operands[count] = as_word(trainer, operands[count]);
    }
    LLVMTypeRef type = LLVMFunctionType(trainer->word, types, count, false);
    LLVMValueRef function = LLVMGetNamedFunction(trainer->module, name);
    return LLVMBuildCall2(trainer->builder, type,
                          function ? function : LLVMAddFunction(trainer->module, name, type),
                          operands, count, "");
}
#define CALL(trainer, name, ...)                                                                   \
    call_runtime(trainer, "res_train_" name, (LLVMValueRef[]){__VA_ARGS__, NULL})

static LLVMValueRef size_of(const Trainer *trainer, LLVMValueRef value) {
    return constant(
        trainer, LLVMStoreSizeOfType(LLVMGetModuleDataLayout(trainer->module), LLVMTypeOf(value)));
}

static void report_branch(const Trainer *trainer, LLVMValueRef branch) {
    g_autofree char *name = cc_branch_name(branch);
    if (!name)
        return;
    g_autoptr(GString) text = g_string_prepend_c(g_string_new(name), '\0');
    LLVMValueRef bytes = LLVMConstStringInContext(LLVMGetModuleContext(trainer->module), text->str,
                                                  (unsigned)text->len, false);
    LLVMValueRef record = LLVMAddGlobal(trainer->module, LLVMTypeOf(bytes), "res.branch");
    LLVMSetInitializer(record, bytes);
    LLVMSetLinkage(record, LLVMPrivateLinkage);
    CALL(trainer, "branch", record, taint_of(trainer, cc_condition(branch)));
}

static LLVMValueRef follow_call(const Trainer *trainer, LLVMValueRef call) {
    LLVMValueRef taints = constant(trainer, 0), callee = LLVMGetCalledValue(call);
    LLVMValueRef arguments[LIBRARY_ARGUMENTS] = {taints, taints, taints, taints};
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
        LLVMValueRef argument = LLVMGetOperand(call, i);
        taints = either(trainer, taints,
                        LLVMBuildShl(trainer->builder, taint_of(trainer, argument),
                                     constant(trainer, MIN(i, RES_TRAIN_ARGUMENTS - 1)), ""));
        if (i < LIBRARY_ARGUMENTS)
            arguments[i] = argument;
    }
    CALL(trainer, "call", callee, taints);
    /* Nothing can be learnt of the result, so it may be input. */
    if (!cc_following(call))
        return constant(trainer, 1);
    LLVMPositionBuilderBefore(trainer->builder, cc_following(call));
    LLVMValueRef taint = CALL(trainer, "returned", callee, taints);
    if (!*cc_callee_name(call))
        return taint;
    LLVMValueRef name =
        LLVMBuildGlobalStringPtr(trainer->builder, cc_callee_name(call), "res.name");
    return either(trainer, taint,
                  CALL(trainer, "library", name, call, arguments[0], arguments[1], arguments[2],
                       arguments[3]));
}

/* Adds code at the builder, which is just before @instruction.  Returns its taint. */
static LLVMValueRef follow(const Trainer *trainer, LLVMValueRef instruction) {
    int count = LLVMGetNumOperands(instruction);
    LLVMValueRef first = count > 0 ? LLVMGetOperand(instruction, 0) : NULL;
    LLVMValueRef second = count > 1 ? LLVMGetOperand(instruction, 1) : NULL;
    if (cc_is_real_call(instruction))
        return follow_call(trainer, instruction);
    if (LLVMIsALoadInst(instruction))
        return either(trainer, taint_of(trainer, first),
                      CALL(trainer, "load", first, size_of(trainer, instruction)));
    if (LLVMIsAStoreInst(instruction)) {
        CALL(trainer, "store", second, size_of(trainer, first), taint_of(trainer, first));
    } else if (LLVMIsAMemSetInst(instruction)) {
        CALL(trainer, "store", first, LLVMGetOperand(instruction, 2), taint_of(trainer, second));
    } else if (LLVMIsAMemIntrinsic(instruction)) {
        CALL(trainer, "copy", first, second, LLVMGetOperand(instruction, 2));
    } else if (cc_condition(instruction)) {
        report_branch(trainer, instruction);
    } else if (LLVMIsAReturnInst(instruction) && first &&
               !(cc_previous(instruction) && cc_is_tail_call(cc_previous(instruction)))) {
        CALL(trainer, "leave", LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction)),
             taint_of(trainer, first));
    }
    LLVMValueRef taint = constant(trainer, 0);
    for (int i = 0; i < count && LLVMGetFirstUse(instruction); i++)
        taint = either(trainer, taint, taint_of(trainer, LLVMGetOperand(instruction, i)));
    return taint;
}

static void follow_parameters(const Trainer *trainer, LLVMValueRef function) {
    LLVMBuilderRef builder = trainer->builder;
    LLVMValueRef taints = CALL(trainer, "enter", function);
    for (unsigned i = 0; i < LLVMCountParams(function); i++) {
        LLVMValueRef shifted =
            LLVMBuildLShr(builder, taints, constant(trainer, MIN(i, RES_TRAIN_ARGUMENTS - 1)), "");
        g_hash_table_insert(trainer->taints, LLVMGetParam(function, i),
                            LLVMBuildAnd(builder, shifted, constant(trainer, 1), ""));
    }
}

static void follow_function(const Trainer *trainer, LLVMValueRef function) {
    g_autoptr(GPtrArray) graph = cc_graph_new(function);
    g_autoptr(GPtrArray) code = g_ptr_array_new();
    /* In this order a value comes before its uses, but for those in a phi. */
    for (guint i = 0; i + 1 < graph->len; i++)
        for (LLVMValueRef at = LLVMGetFirstInstruction(((Block *)graph->pdata[i])->code); at;
             at = LLVMGetNextInstruction(at))
            g_ptr_array_add(code, at);
    LLVMPositionBuilderBefore(trainer->builder, code->pdata[0]);
    follow_parameters(trainer, function);
    for (guint i = 0; i < code->len; i++) {
        LLVMValueRef instruction = code->pdata[i];
        LLVMPositionBuilderBefore(trainer->builder, instruction);
        g_hash_table_insert(trainer->taints, instruction,
                            LLVMIsAPHINode(instruction)
                                ? LLVMBuildPhi(trainer->builder, trainer->word, "")
                                : follow(trainer, instruction));
    }
    for (guint i = 0; i < code->len; i++) {
        LLVMValueRef phi = LLVMIsAPHINode(code->pdata[i]);
        for (unsigned at = 0; phi && at < LLVMCountIncoming(phi); at++) {
            LLVMValueRef taint = taint_of(trainer, LLVMGetIncomingValue(phi, at));
            LLVMBasicBlockRef from = LLVMGetIncomingBlock(phi, at);
            LLVMAddIncoming(taint_of(trainer, phi), &taint, &from, 1);
        }
    }
}

void cc_add_training(LLVMModuleRef module, const GPtrArray *functions) {
    LLVMContextRef context = LLVMGetModuleContext(module);
    g_autoptr(GHashTable) taints = g_hash_table_new(NULL, NULL);
    const Trainer trainer = {module, LLVMCreateBuilderInContext(context),
                             LLVMInt64TypeInContext(context), taints};
    for (guint i = 0; i < functions->len; i++)
        follow_function(&trainer, functions->pdata[i]);
    LLVMDisposeBuilder(trainer.builder);
}
