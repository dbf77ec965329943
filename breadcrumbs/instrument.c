/* Decides what to record in a module that has been optimised, and adds the sites. */
#include "breadcrumbs/edges.h"
#include "breadcrumbs/gotos.h"
#include "breadcrumbs/planned.h"
#include "breadcrumbs/profile.h"
#include "breadcrumbs/redirect.h"
#include "breadcrumbs/taint.h"
#include "breadcrumbs/training.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>

/* The C library's functions that are one system call, and whose result is not given by the program.
 */
static const char *const system_calls[] = {
    "accept",      "accept4",    "access",   "clock_nanosleep",
    "close",       "connect",    "creat",    "dup",
    "epoll_pwait", "epoll_wait", "fcntl",    "flock",
    "fork",        "fstat",      "fstatat",  "fsync",
    "ftruncate",   "getrandom",  "ioctl",    "kill",
    "lseek",       "lstat",      "mkdir",    "mmap",
    "mremap",      "nanosleep",  "open",     "openat",
    "pipe",        "pipe2",      "poll",     "ppoll",
    "pread",       "preadv",     "pselect",  "pwrite",
    "pwritev",     "read",       "readlink", "readv",
    "recv",        "recvfrom",   "recvmsg",  "rename",
    "select",      "send",       "sendfile", "sendmsg",
    "sendto",      "socket",     "splice",   "stat",
    "syscall",     "unlink",     "wait",     "wait4",
    "waitpid",     "write",      "writev",   NULL};

typedef struct {
    const Recipe *recipe;
    Marker *marker;
    Planned *planned;
    Taint *taint; /* or NULL */
    bool forces_tail_calls;
} Pass;

static bool depends_on_input(const Pass *pass, LLVMValueRef branch) {
    Branches which = pass->recipe->branches;
    gpointer seen = NULL;
    if (which == BRANCHES_NONE || which == BRANCHES_ALL)
        return which == BRANCHES_ALL;
    g_autofree char *name = which == BRANCHES_STATIC ? NULL : cc_branch_name(branch);
    if (name && g_hash_table_lookup_extended(pass->recipe->profile, name, NULL, &seen))
        return seen;
    return which != BRANCHES_DYNAMIC && cc_is_tainted(pass->taint, cc_condition(branch));
}

/* The optimiser often leaves the line to the comparison, and gives the branch another or none. */
static bool records_branch(const Pass *pass, LLVMValueRef branch) {
    LLVMValueRef condition = cc_condition(branch);
    bool planned = cc_planned_wants(pass->planned, RES_PLAN_BRANCH, branch);
    if (LLVMIsAInstruction(condition))
        planned |= cc_planned_wants(pass->planned, RES_PLAN_BRANCH, condition);
    return planned || depends_on_input(pass, branch);
}

/* The variable that @address is a fixed part of, or NULL. */
static LLVMValueRef variable_at(LLVMValueRef address) {
    for (int i = 1; LLVMIsAGetElementPtrInst(address) && i < LLVMGetNumOperands(address); i++)
        if (!LLVMIsConstant(LLVMGetOperand(address, i)))
            return NULL;
    if (LLVMIsAGetElementPtrInst(address) || LLVMIsABitCastInst(address))
        return variable_at(LLVMGetOperand(address, 0));
    return LLVMIsConstant(address) || LLVMIsAAllocaInst(address) ? address : NULL;
}

static bool records_result(const Pass *pass, LLVMValueRef instruction) {
    if (LLVMIsALoadInst(instruction))
        return cc_planned_wants(pass->planned, RES_PLAN_LOAD, instruction);
    return cc_is_real_call(instruction) &&
           (cc_planned_wants(pass->planned, RES_PLAN_RESULT, instruction) ||
            (pass->recipe->system_calls &&
             g_strv_contains(system_calls, cc_callee_name(instruction))));
}

static void mark_values(const Pass *pass, LLVMValueRef instruction) {
    LLVMValueRef address = LLVMIsAStoreInst(instruction)      ? LLVMGetOperand(instruction, 1)
                           : LLVMIsAMemIntrinsic(instruction) ? LLVMGetOperand(instruction, 0)
                                                              : NULL;
    LLVMValueRef variable = address ? variable_at(address) : NULL;
    if (address && !LLVMIsAAllocaInst(variable) &&
        cc_planned_wants(pass->planned, RES_PLAN_ADDRESS, instruction)) {
        /* Of a store to a global, all there is to know is when it ran. */
        if (variable)
            cc_mark_edge(pass->marker, instruction);
        else
            cc_mark_value(pass->marker, instruction, address);
    }
    if (cc_can_mark_value(instruction) && cc_following(instruction) &&
        records_result(pass, instruction))
        cc_mark_value(pass->marker, cc_following(instruction), instruction);
}

/* A search may have to leap over code that it cannot follow.  The site before the call tells it
 * where to go on in the ring, whatever that code called back.  It must leap over any that threw. */
static bool needs_site(const Pass *pass, LLVMValueRef call, bool unasked, bool is_recorded) {
    LLVMValueRef callee = cc_callee(call);
    bool planned = cc_planned_wants(pass->planned, RES_PLAN_CALL, call);
    return planned || (is_recorded && LLVMIsAInvokeInst(call)) ||
           (unasked && (!callee || LLVMIsDeclaration(callee) ||
                        LLVMGetLinkage(callee) == LLVMAvailableExternallyLinkage));
}

static bool grows_stack(LLVMValueRef function, LLVMValueRef instruction) {
    return LLVMIsAAllocaInst(instruction) &&
           (!LLVMIsConstant(LLVMGetOperand(instruction, 0)) ||
            LLVMGetInstructionParent(instruction) != LLVMGetEntryBasicBlock(function));
}

/* A search finds a call's entry by the stack pointer, which in a frame of varying size it has to be
 * told first. */
static void mark_call(const Pass *pass, LLVMValueRef call, bool frame_varies) {
    cc_mark_call(pass->marker, call);
    if (frame_varies && cc_following(call))
        cc_mark_stack_pointer(pass->marker, cc_following(call));
}

/* The C interface does not tell the tail calls that must stay from the others, but one that must
 * has its caller's type. */
static bool may_be_forced(const Pass *pass, LLVMValueRef function, LLVMValueRef call) {
    return pass->forces_tail_calls &&
           LLVMGetCalledFunctionType(call) == LLVMGlobalGetValueType(function);
}

/* A function that ends in a jump to other code returns by that code's exits, which have no sites.
 */
static void keep_frames(const Pass *pass, LLVMValueRef function, const GPtrArray *calls) {
    for (guint i = 0; i < calls->len; i++)
        if (LLVMIsACallInst(calls->pdata[i]) && !may_be_forced(pass, function, calls->pdata[i]))
            LLVMSetTailCall(calls->pdata[i], false);
}

/* The code generator would choose between a long division and a short one by a branch of its own.
 */
static void keep_divisions(LLVMValueRef function) {
    static const char key[] = "target-features";
    LLVMAttributeRef old =
        LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, key, strlen(key));
    unsigned length = 0;
    const char *features = old ? LLVMGetStringAttributeValue(old, &length) : "";
    g_autofree char *fewer = g_strdup_printf("%.*s%s-idivq-to-divl,-idivl-to-divb", (int)length,
                                             features, length ? "," : "");
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                            LLVMCreateStringAttribute(LLVMGetTypeContext(LLVMTypeOf(function)), key,
                                                      strlen(key), fewer, strlen(fewer)));
}

static void instrument_function(const Pass *pass, LLVMValueRef function) {
    g_autoptr(GPtrArray) code = cc_instructions_of(function);
    g_autoptr(GHashTable) branches = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) calls = g_ptr_array_new();
    Branches which = pass->recipe->branches;
    bool is_planned = false, frame_varies = false;
    for (guint i = 0; i < code->len; i++) {
        cc_planned_note(pass->planned, code->pdata[i]);
        frame_varies |= grows_stack(function, code->pdata[i]);
        if (cc_condition(code->pdata[i]) && records_branch(pass, code->pdata[i]))
            g_hash_table_add(branches, code->pdata[i]);
        if (!cc_is_real_call(code->pdata[i]))
            continue;
        g_ptr_array_add(calls, code->pdata[i]);
        is_planned |= cc_planned_wants(pass->planned, RES_PLAN_CALL, code->pdata[i]);
    }
    bool is_recorded = which == BRANCHES_ALL || is_planned || g_hash_table_size(branches);
    if (is_recorded) {
        keep_frames(pass, function, calls);
        keep_divisions(function);
    }
    for (guint i = 0; i < code->len && (pass->recipe->plan || pass->recipe->system_calls); i++)
        mark_values(pass, code->pdata[i]);
    if (is_recorded)
        cc_switch_gotos(pass->marker->builder, function, branches);
    bool has_edges = cc_mark_edges(pass->marker, function, branches);
    for (guint i = 0; i < calls->len; i++)
        if (needs_site(pass, calls->pdata[i],
                       which == BRANCHES_ALL || (which != BRANCHES_NONE && has_edges), is_recorded))
            mark_call(pass, calls->pdata[i], frame_varies);
    cc_marker_finish_function(pass->marker, function);
}

/* The loader calls a resolver before thread-local storage can be used. */
static bool can_instrument(LLVMValueRef function) {
    for (LLVMValueRef ifunc = LLVMGetFirstGlobalIFunc(LLVMGetGlobalParent(function)); ifunc;
         ifunc = LLVMGetNextGlobalIFunc(ifunc)) {
        LLVMValueRef resolver = LLVMGetGlobalIFuncResolver(ifunc);
        if ((LLVMIsAConstantExpr(resolver) ? LLVMGetOperand(resolver, 0) : resolver) == function)
            return false;
    }
    return !LLVMIsDeclaration(function) && *cc_name(function) &&
           !cc_has_attribute(function, "naked") &&
           LLVMGetLinkage(function) != LLVMAvailableExternallyLinkage;
}

static bool forces_tail_calls(LLVMModuleRef module) {
    char *text = LLVMPrintModuleToString(module);
    bool forces = strstr(text, " musttail call ");
    LLVMDisposeMessage(text);
    return forces;
}

static void instrument_module(const Recipe *recipe, LLVMModuleRef module, bool shared,
                              uint32_t seed) {
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    FOR_EACH_FUNCTION(function, module) {
        if (can_instrument(function))
            g_ptr_array_add(functions, function);
    }
    if (recipe->trains) {
        cc_add_training(module, functions);
        return;
    }
    g_auto(Marker) marker;
    g_auto(Planned) planned;
    cc_marker_init(&marker, module, shared, seed);
    cc_planned_init(&planned, recipe);
    bool analyses = recipe->branches == BRANCHES_STATIC || recipe->branches == BRANCHES_COMBINED;
    g_autoptr(Taint) taint = analyses ? cc_taint_new(module) : NULL;
    const Pass pass = {recipe, &marker, &planned, taint, forces_tail_calls(module)};
    for (guint i = 0; i < functions->len; i++)
        instrument_function(&pass, functions->pdata[i]);
    cc_marker_finish_module(&marker);
    cc_redirect_library_calls(module, marker.builder);
    cc_planned_report(&planned, &marker);
}

static bool write_module(LLVMModuleRef module, const char *path, GError **error) {
    char *message = NULL;
    bool written =
        LLVMVerifyModule(module, LLVMReturnStatusAction, &message)
            ? res_fail(error, RES_ERROR_FORMAT,
                       "adding breadcrumbs broke the code, which is a bug in RES: %.300s", message)
            : !LLVMWriteBitcodeToFile(module, path) ||
                  res_fail(error, RES_ERROR_FILE, "cannot write %s", path);
    LLVMDisposeMessage(message);
    return written;
}

bool cc_instrument(const Recipe *recipe, const char *path, bool shared, GError **error) {
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
    if (!file)
        return false;
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(file);
    LLVMContextRef context = LLVMContextCreate();
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(
        g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), path, false);
    LLVMModuleRef module;
    bool done = !LLVMParseBitcodeInContext2(context, buffer, &module) ||
                res_fail(error, RES_ERROR_FORMAT, "cannot read the bitcode of " RES_CLANG);
    if (done) {
        /* Ids follow from the code alone, so that a build can be reproduced. */
        instrument_module(recipe, module, shared, g_bytes_hash(bytes));
        done = write_module(module, path, error);
        LLVMDisposeModule(module);
    }
    LLVMDisposeMemoryBuffer(buffer);
    LLVMContextDispose(context);
    return done;
}
