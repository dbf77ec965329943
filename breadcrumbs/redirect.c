#include "breadcrumbs/redirect.h"

#include "crumbs/format.h"

enum { PAGE_BYTES = 4096 };

/* Their stand-ins are in runtime/signals.c. */
static const struct {
    const char *name, *stand_in;
    unsigned parameters;
} installers[] = {
    {"sigaction", "res_ring_sigaction", 3},
    {"signal", "res_ring_signal", 2},
    {"__sysv_signal", "res_ring_sysv_signal", 2},
};

/* The C library takes a thread's ring out of its stack. */
static void widen_stacks(LLVMModuleRef module, LLVMBuilderRef builder) {
    size_t ring_pages = sizeof(ResRingImage) / PAGE_BYTES + 1;
    LLVMValueRef setter = LLVMGetNamedFunction(module, "pthread_attr_setstacksize");
    for (LLVMUseRef use = setter ? LLVMGetFirstUse(setter) : NULL; use; use = LLVMGetNextUse(use)) {
        LLVMValueRef call = LLVMGetUser(use);
        if (!cc_is_call(call) || cc_callee(call) != setter || LLVMGetNumArgOperands(call) != 2)
            continue;
        LLVMValueRef size = LLVMGetOperand(call, 1);
        LLVMValueRef ring = LLVMConstInt(LLVMTypeOf(size), ring_pages * PAGE_BYTES, false);
        LLVMPositionBuilderBefore(builder, call);
        LLVMSetOperand(call, 1, LLVMBuildAdd(builder, size, ring, ""));
    }
}

/* A program may have a function of its own by such a name. */
static bool takes_signal_and_pointer(LLVMValueRef function, unsigned parameters) {
    return LLVMIsDeclaration(function) && LLVMCountParams(function) == parameters &&
           LLVMGetTypeKind(LLVMTypeOf(LLVMGetParam(function, 0))) == LLVMIntegerTypeKind &&
           LLVMGetTypeKind(LLVMTypeOf(LLVMGetParam(function, 1))) == LLVMPointerTypeKind;
}

void cc_redirect_library_calls(LLVMModuleRef module, LLVMBuilderRef builder) {
    widen_stacks(module, builder);
    for (size_t i = 0; i < G_N_ELEMENTS(installers); i++) {
        LLVMValueRef function = LLVMGetNamedFunction(module, installers[i].name);
        if (function && takes_signal_and_pointer(function, installers[i].parameters))
            LLVMSetValueName2(function, installers[i].stand_in, strlen(installers[i].stand_in));
    }
}
