/* Small questions about LLVM's instructions. */
#pragma once

#include <glib.h>
#include <llvm-c/Core.h>
#include <stdbool.h>

#define FOR_EACH_FUNCTION(function, module)                                                        \
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;                           \
         (function) = LLVMGetNextFunction(function))

/* A copy of the list, which stays good while instructions are added.  The caller frees it. */
GPtrArray *cc_instructions_of(LLVMValueRef function);

const char *cc_name(LLVMValueRef value);
bool cc_has_attribute(LLVMValueRef function, const char *name);
bool cc_is_local(LLVMValueRef global);

bool cc_is_call(LLVMValueRef instruction);
/* The function that @call names, or NULL. */
LLVMValueRef cc_callee(LLVMValueRef call);
/* Its name without glibc's decorations: "read" for __read_chk; else "". */
const char *cc_callee_name(LLVMValueRef call);
/* Whether it becomes a call in machine code: not an intrinsic, nor inline assembly. */
bool cc_is_real_call(LLVMValueRef instruction);
/* Whether nothing can be put between it and the return that follows. */
bool cc_is_tail_call(LLVMValueRef instruction);
/* What decides where a terminator goes, or NULL if nothing does. */
LLVMValueRef cc_condition(LLVMValueRef instruction);

/* The first instruction of @block that others may be put before. */
LLVMValueRef cc_first_insertion(LLVMBasicBlockRef block);
/* The one that runs next, if @instruction always leads there and nothing else does; or NULL. */
LLVMValueRef cc_following(LLVMValueRef instruction);
/* The instruction before, leaving out those that only inform the debugger or optimiser. */
LLVMValueRef cc_previous(LLVMValueRef instruction);

/* Adds a call of an intrinsic that has no parameters, just @before an instruction. */
LLVMValueRef cc_add_intrinsic(LLVMBuilderRef builder, LLVMValueRef before, const char *name);

/* The path of its source file, or NULL.  The caller frees it. */
char *cc_source_path(LLVMValueRef instruction);
