/* The inside of a ResFlow: what is known of functions and modules, whichever routine asks. */
#pragma once

#include "corefile/reader.h"
#include "corefile/unwind.h"
#include "flow/flow.h"

struct ResFlow {
    ResCode *code;
    ResCore *core;
    GPtrArray *allocations; /* freed with the flow */
    /* By address. */
    GHashTable *routines, *functions, *tail_callers, *callee_returns, *callee_writes;
    /* By module. */
    GHashTable *jump_indexes, *linkages;
};

/* Hands g_malloc'ed @memory over to the flow, and returns it. */
static inline void *res_flow_keep(ResFlow *flow, void *memory) {
    g_ptr_array_add(flow->allocations, memory);
    return memory;
}

static inline bool res_flow_is_executable(const ResFlow *flow, uint64_t address) {
    const ResMapping *mapping = res_core_mapping_at(flow->core, address);
    return mapping && mapping->executable;
}

/* Its context is the flow. */
ResCallerFinder res_flow_find_caller;

/* Reads @size bytes, if they lie in memory that never changes. */
bool res_flow_read_constant(const ResFlow *flow, uint64_t address, unsigned size, uint64_t *value);

static inline bool res_is_direct_jump(const ResInstruction *instruction) {
    return !instruction->indirect &&
           (instruction->control == RES_CONTROL_JUMP || instruction->control == RES_CONTROL_BRANCH);
}

static inline bool res_may_fall_through(const ResInstruction *instruction) {
    return instruction->control != RES_CONTROL_JUMP && instruction->control != RES_CONTROL_RETURN &&
           instruction->control != RES_CONTROL_TRAP;
}

/* Functions */

typedef struct {
    ResRange calls;
    uint64_t pad;
} CallSite;

/* One stretch of code with bounds: a function, a cold part or a PLT stub. */
typedef struct {
    ResRange range;
    uint64_t lsda;
    bool is_stub;

    /* Each of these is made on first use. */
    bool *starts; /* for each byte, whether an instruction starts there */
    bool decodes_cleanly;
    GPtrArray *incoming;
    GArray *call_sites; /* of CallSite */
    bool has_bad_lsda;
    enum { PART_UNCLASSIFIED, PART_COLD, PART_CALLABLE } part;
} Function;

/* A breakpoint in the source, unlike other traps, is left by way of the next instruction. */
static inline bool res_is_resumable_trap(const Function *function, const ResInstruction *trap) {
    return trap->control == RES_CONTROL_TRAP && trap->padding && function &&
           res_instruction_end(trap) < function->range.end;
}

/* NULL if nothing bounds the code at @pc. */
Function *res_function_at(ResFlow *flow, uint64_t pc);
void res_function_free(Function *function);
/* The start of the instruction that holds @address, decoding from the function's start. */
uint64_t res_function_instruction_start(ResFlow *flow, Function *function, uint64_t address);
/* Whether it is surely no place to call.  A cold part with neither frame nor name may be missed. */
bool res_function_is_cold(ResFlow *flow, Function *function);
/* The direct jumps and branches into @function from outside it, as ResInstruction. */
const GPtrArray *res_function_incoming(ResFlow *flow, Function *function);
/* The same for any @range of one module. */
GPtrArray *res_flow_find_jumps_into(ResFlow *flow, ResRange range);

typedef struct JumpIndex JumpIndex;
void res_jump_index_free(JumpIndex *index);

/* Where an exception out of @call lands, or 0.  False if the exception table cannot be read. */
bool res_function_landing_pad(ResFlow *flow, Function *function, const ResInstruction *call,
                              uint64_t *pad);

/* How call frame information finds the CFA at some instruction. */
typedef struct {
    bool known;
    ResRegister base;
    int64_t offset;
} FrameRule;

FrameRule res_flow_frame_rule(ResFlow *flow, uint64_t pc);

static inline bool res_frame_rules_differ(FrameRule a, FrameRule b) {
    return a.known && b.known && (a.base != b.base || a.offset != b.offset);
}

/* Slots of the global offset table */

typedef struct {
    uint64_t target;
    bool bound_lazily;   /* the loader wrote @target at the first jump through the slot */
    const char *awaited; /* while the slot still leads to the loader, the name it will look up */
} Binding;

/* False unless the word at @slot is constant, or only the loader writes it. */
bool res_flow_binding(ResFlow *flow, uint64_t slot, Binding *binding);

/* Callees */

/* The general registers that @call surely leaves alone, a bit for each, found from the callee's
 * code.  gcc keeps values in such registers where the ABI would not let it. */
uint16_t res_flow_call_spares(ResFlow *flow, const ResInstruction *call);
/* A call into the middle of its own function pushes an address for some other use. */
bool res_is_internal_call(const Function *function, const ResInstruction *call);
