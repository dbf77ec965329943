/* Taint spreads along uses.  A variable is followed if it is only ever loaded and stored; all other
 * memory is taken to hold input, unless it is constant. */
#include "breadcrumbs/taint.h"

typedef struct {
    Taint *values;
    GPtrArray *waiting;
    GHashTable *variables; /* by each that is followed and clean, a GPtrArray of its loads */
} Analysis;

/* Their results depend on no input but their arguments. */
static const char *const allocators[] = {"malloc", "calloc", "realloc",        "aligned_alloc",
                                         "Znwm",   "Znam",   "errno_location", NULL};

static void taint(Analysis *analysis, LLVMValueRef value) {
    if (g_hash_table_add(analysis->values, value))
        g_ptr_array_add(analysis->waiting, value);
}

static bool derives_address(LLVMValueRef value) {
    LLVMOpcode code =
        LLVMIsAConstantExpr(value) ? LLVMGetConstOpcode(value) : LLVMGetInstructionOpcode(value);
    return code == LLVMGetElementPtr || code == LLVMBitCast;
}

static LLVMValueRef base_of(LLVMValueRef address) {
    while (derives_address(address))
        address = LLVMGetOperand(address, 0);
    return address;
}

static bool is_harmless_intrinsic(LLVMValueRef user) {
    return LLVMIsAMemSetInst(user) ||
           (LLVMIsAIntrinsicInst(user) &&
            g_str_has_prefix(cc_name(cc_callee(user)), "llvm.lifetime."));
}

/* Lists the loads through @address.  False if it is put to any use that is not followed. */
static bool list_loads(LLVMValueRef address, GPtrArray *loads) {
    for (LLVMUseRef use = LLVMGetFirstUse(address); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsALoadInst(user) && !LLVMGetVolatile(user))
            g_ptr_array_add(loads, user);
        else if (derives_address(user)    ? !list_loads(user, loads)
                 : LLVMIsAStoreInst(user) ? LLVMGetOperand(user, 0) == address
                                          : !is_harmless_intrinsic(user))
            return false;
    }
    return true;
}

static void consider_variable(Analysis *analysis, LLVMValueRef variable) {
    g_autoptr(GPtrArray) loads = g_ptr_array_new();
    if (list_loads(variable, loads))
        g_hash_table_insert(analysis->variables, variable, g_steal_pointer(&loads));
}

static void taint_variable(Analysis *analysis, LLVMValueRef address) {
    const GPtrArray *loads = g_hash_table_lookup(analysis->variables, base_of(address));
    for (guint i = 0; loads && i < loads->len; i++)
        taint(analysis, loads->pdata[i]);
    g_hash_table_remove(analysis->variables, base_of(address));
}

static bool is_only_called(LLVMValueRef function) {
    for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if (!cc_is_call(user) || use != LLVMGetOperandUse(user, LLVMGetNumOperands(user) - 1))
            return false;
    }
    return cc_is_local(function);
}

/* The function that @call is sure to run, if its code is here. */
static LLVMValueRef known_callee(LLVMValueRef call) {
    LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(call));
    return callee && !LLVMIsDeclaration(callee) && LLVMGetLinkage(callee) != LLVMWeakAnyLinkage
               ? callee
               : NULL;
}

static bool is_source(const Analysis *analysis, LLVMValueRef instruction) {
    if (LLVMIsALoadInst(instruction)) {
        LLVMValueRef base = base_of(LLVMGetOperand(instruction, 0));
        return !g_hash_table_contains(analysis->variables, base) &&
               !(LLVMIsAGlobalVariable(base) && LLVMIsGlobalConstant(base));
    }
    if (cc_is_call(instruction))
        return LLVMIsAIntrinsicInst(instruction)
                   ? !cc_has_attribute(cc_callee(instruction), "readnone")
                   : !known_callee(instruction) &&
                         !g_strv_contains(allocators, cc_callee_name(instruction));
    LLVMOpcode code = LLVMGetInstructionOpcode(instruction);
    return code == LLVMAtomicRMW || code == LLVMAtomicCmpXchg || code == LLVMVAArg ||
           code == LLVMLandingPad;
}

static void find_sources(Analysis *analysis, LLVMValueRef function) {
    g_autoptr(GPtrArray) code = cc_instructions_of(function);
    for (guint i = 0; i < code->len; i++)
        if (LLVMIsAAllocaInst(code->pdata[i]))
            consider_variable(analysis, code->pdata[i]);
    for (guint i = 0; i < code->len; i++)
        if (is_source(analysis, code->pdata[i]))
            taint(analysis, code->pdata[i]);
    for (unsigned i = is_only_called(function) ? UINT_MAX : 0; i < LLVMCountParams(function); i++)
        taint(analysis, LLVMGetParam(function, i));
}

static void taint_results(Analysis *analysis, LLVMValueRef function) {
    for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use))
        if (cc_is_call(LLVMGetUser(use)) && known_callee(LLVMGetUser(use)) == function)
            taint(analysis, LLVMGetUser(use));
}

static void spread(Analysis *analysis, LLVMValueRef value, LLVMValueRef user) {
    LLVMValueRef callee = cc_is_call(user) ? known_callee(user) : NULL;
    if (LLVMIsAStoreInst(user) || LLVMIsAMemSetInst(user))
        taint_variable(analysis, LLVMGetOperand(user, LLVMIsAStoreInst(user) ? 1 : 0));
    else if (LLVMIsAReturnInst(user))
        taint_results(analysis, LLVMGetBasicBlockParent(LLVMGetInstructionParent(user)));
    else if (!callee)
        taint(analysis, user);
    for (unsigned i = 0; callee && i < LLVMCountParams(callee); i++)
        if (LLVMGetOperand(user, i) == value)
            taint(analysis, LLVMGetParam(callee, i));
}

Taint *cc_taint_new(LLVMModuleRef module) {
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_autoptr(GHashTable) variables =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    Analysis analysis = {g_hash_table_new(NULL, NULL), waiting, variables};
    for (LLVMValueRef global = LLVMGetFirstGlobal(module); global;
         global = LLVMGetNextGlobal(global))
        if (cc_is_local(global))
            consider_variable(&analysis, global);
    FOR_EACH_FUNCTION(function, module) {
        if (!LLVMIsDeclaration(function))
            find_sources(&analysis, function);
    }
    while (waiting->len) {
        LLVMValueRef value = g_ptr_array_steal_index(waiting, waiting->len - 1);
        for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use))
            spread(&analysis, value, LLVMGetUser(use));
    }
    return analysis.values;
}

bool cc_is_tainted(Taint *taint, LLVMValueRef value) {
    return g_hash_table_contains(taint, value);
}
