#include "breadcrumbs/bitcode.h"

GPtrArray *cc_instructions_of(LLVMValueRef function) {
    GPtrArray *all = g_ptr_array_new();
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
            g_ptr_array_add(all, at);
    return all;
}

const char *cc_name(LLVMValueRef value) {
    size_t length;
    const char *name = LLVMGetValueName2(value, &length);
    return length ? name : "";
}

bool cc_has_attribute(LLVMValueRef function, const char *name) {
    return LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                       LLVMGetEnumAttributeKindForName(name, strlen(name)));
}

bool cc_is_local(LLVMValueRef global) {
    return LLVMGetLinkage(global) == LLVMInternalLinkage ||
           LLVMGetLinkage(global) == LLVMPrivateLinkage;
}

bool cc_is_call(LLVMValueRef instruction) {
    return LLVMIsACallInst(instruction) || LLVMIsAInvokeInst(instruction);
}

LLVMValueRef cc_callee(LLVMValueRef call) {
    LLVMValueRef callee = LLVMGetCalledValue(call);
    if (LLVMIsAConstantExpr(callee) && LLVMGetConstOpcode(callee) == LLVMBitCast)
        callee = LLVMGetOperand(callee, 0);
    return LLVMIsAFunction(callee);
}

const char *cc_callee_name(LLVMValueRef call) {
    LLVMValueRef callee = cc_callee(call);
    if (!callee || !LLVMIsDeclaration(callee))
        return "";
    g_autofree char *name = g_strdup(cc_name(callee));
    const char *start = name + strspn(name, "_");
    if (g_str_has_prefix(start, "isoc99_"))
        start += strlen("isoc99_");
    static const char *const endings[] = {"_chk", "_unlocked", "64"};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (g_str_has_suffix(start, endings[i]))
            name[strlen(name) - strlen(endings[i])] = '\0';
    return g_intern_string(start);
}

bool cc_is_real_call(LLVMValueRef instruction) {
    return cc_is_call(instruction) && !LLVMIsAIntrinsicInst(instruction) &&
           !LLVMIsAInlineAsm(LLVMGetCalledValue(instruction));
}

static bool is_remark(LLVMValueRef instruction) {
    return LLVMIsADbgInfoIntrinsic(instruction) ||
           (LLVMIsAIntrinsicInst(instruction) &&
            g_str_has_prefix(cc_name(cc_callee(instruction)), "llvm.lifetime."));
}

static LLVMValueRef skip_free(LLVMValueRef at) {
    while (is_remark(at) || LLVMIsAPHINode(at) || LLVMIsABitCastInst(at))
        at = LLVMGetNextInstruction(at);
    return at;
}

bool cc_is_tail_call(LLVMValueRef instruction) {
    if (!LLVMIsACallInst(instruction) || !LLVMIsTailCall(instruction) ||
        !cc_is_real_call(instruction))
        return false;
    LLVMValueRef next = skip_free(LLVMGetNextInstruction(instruction));
    if (LLVMIsABranchInst(next) && !LLVMIsConditional(next))
        next = skip_free(LLVMGetFirstInstruction(LLVMGetSuccessor(next, 0)));
    if (!LLVMIsAReturnInst(next))
        return false;
    if (!LLVMGetNumOperands(next))
        return true;
    LLVMValueRef result = LLVMGetOperand(next, 0);
    if (LLVMIsABitCastInst(result))
        result = LLVMGetOperand(result, 0);
    for (unsigned i = 0; LLVMIsAPHINode(result) && i < LLVMCountIncoming(result); i++)
        if (LLVMGetIncomingValue(result, i) == instruction)
            return true;
    return result == instruction;
}

LLVMValueRef cc_condition(LLVMValueRef instruction) {
    if (LLVMIsABranchInst(instruction))
        return LLVMIsConditional(instruction) ? LLVMGetCondition(instruction) : NULL;
    return LLVMIsASwitchInst(instruction) || LLVMIsAIndirectBrInst(instruction)
               ? LLVMGetOperand(instruction, 0)
               : NULL;
}

LLVMValueRef cc_first_insertion(LLVMBasicBlockRef block) {
    LLVMValueRef at = LLVMGetFirstInstruction(block);
    while (LLVMIsAPHINode(at) || LLVMIsALandingPadInst(at))
        at = LLVMGetNextInstruction(at);
    return at;
}

LLVMValueRef cc_following(LLVMValueRef instruction) {
    if (!LLVMIsAInvokeInst(instruction))
        return cc_is_tail_call(instruction) ? NULL : LLVMGetNextInstruction(instruction);
    LLVMBasicBlockRef next = LLVMGetNormalDest(instruction);
    return LLVMGetNextUse(LLVMGetFirstUse(LLVMBasicBlockAsValue(next))) ? NULL
                                                                        : cc_first_insertion(next);
}

LLVMValueRef cc_previous(LLVMValueRef instruction) {
    do
        instruction = LLVMGetPreviousInstruction(instruction);
    while (instruction && (is_remark(instruction) || LLVMIsABitCastInst(instruction)));
    return instruction;
}

LLVMValueRef cc_add_intrinsic(LLVMBuilderRef builder, LLVMValueRef before, const char *name) {
    LLVMModuleRef module =
        LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInstructionParent(before)));
    LLVMValueRef intrinsic =
        LLVMGetIntrinsicDeclaration(module, LLVMLookupIntrinsicID(name, strlen(name)), NULL, 0);
    LLVMPositionBuilderBefore(builder, before);
    return LLVMBuildCall2(builder, LLVMGlobalGetValueType(intrinsic), intrinsic, NULL, 0, "");
}

char *cc_source_path(LLVMValueRef instruction) {
    unsigned name_length = 0, folder_length = 0;
    const char *name = LLVMGetDebugLocFilename(instruction, &name_length);
    const char *folder = LLVMGetDebugLocDirectory(instruction, &folder_length);
    if (!name_length)
        return NULL;
    if (name[0] == '/' || !folder_length)
        return g_strndup(name, name_length);
    return g_strdup_printf("%.*s/%.*s", (int)folder_length, folder, (int)name_length, name);
}
