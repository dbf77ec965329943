/* Who may precede whom, recovered lazily from machine code.
 *
 * A routine is all the code that can run in one stack frame once it has been entered at one
 * address: the function there, its cold parts and landing pads, and whatever it reaches by direct
 * jumps, jump tables and PLT slots, tail calls included.  The same code may lie in many routines.
 * The graph errs toward more edges: a missing edge would make a wrong step `proven`.
 * A ResFlow owns everything that it hands out. */
#pragma once

#include "ir/code.h"

typedef struct ResFlow ResFlow;
typedef struct ResRoutine ResRoutine;
typedef struct ResBlock ResBlock;

#define RES_HEIGHT_UNKNOWN INT32_MIN

typedef enum {
    RES_EDGE_FALL,    /* to the next instruction: a branch not taken, or no transfer at all */
    RES_EDGE_JUMP,    /* a branch taken, or a direct jump */
    RES_EDGE_TABLE,   /* an indirect jump whose every target is known; also a bound GOT slot */
    RES_EDGE_LAZY,    /* a jump through a GOT slot that the loader may have bound on the way */
    RES_EDGE_RETURN,  /* from a call, over the callee, to the next instruction */
    RES_EDGE_LANDING, /* from a call, through the unwinder, to its landing pad */
} ResEdgeKind;

typedef struct {
    const ResBlock *from;
    ResEdgeKind kind;
} ResEdge;

typedef struct {
    ResSlot slot;
    uint64_t value;
} ResConstant;

/* Ends at the first transfer, call or system call, or before the next block. */
struct ResBlock {
    const ResRoutine *routine;
    uint32_t index; /* in routine->blocks */
    uint32_t count;
    const ResInstruction **instructions;
    /* Before each instruction, rsp at the routine's entry minus rsp; or RES_HEIGHT_UNKNOWN. */
    const int32_t *heights;
    const ResEdge *predecessors; /* open jumps are not listed */
    uint32_t predecessor_count;
    /* Callee-saved registers that have the same value at its start by every edge that is listed. */
    const ResConstant *constants;
    uint32_t constant_count;
    /* The nearest other block that every way from the entry passes through whole, allowing for
     * open jumps and side entries.  NULL for the entry, or where there is none. */
    const ResBlock *dominator;
    /* Code outside the routine jumps or falls into it.  That matters only to a frame that is not
     * known to have come straight from the routine's entry.  Never set on the entry. */
    bool side_entry;
};

struct ResRoutine {
    const ResBlock *entry;
    const ResBlock **blocks; /* by address */
    const ResBlock **exits;  /* those that end in a return */
    /* Those that end in an indirect jump whose targets are not all known.  It may be a tail call
     * if its height is 0 or unknown, and may precede what res_flow_open_jump_reaches says. */
    const ResBlock **open_jumps;
    uint32_t block_count, exit_count, open_jump_count;
    /* Some reachable code is missing or undecodable, or a limit was hit: any edge may be absent. */
    bool partial;
    /* It may return a second time or on another stack, as setjmp, vfork and swapcontext do. */
    bool returns_twice;
};

static inline uint64_t res_block_start(const ResBlock *block) {
    return block->instructions[0]->address;
}

static inline const ResInstruction *res_block_last(const ResBlock *block) {
    return block->instructions[block->count - 1];
}

/* A block counts as dominating itself. */
static inline bool res_block_dominates(const ResBlock *dominator, const ResBlock *block) {
    while (block && block != dominator)
        block = block->dominator;
    return block;
}

/* @code must outlive the result.  While that lives, the core can unwind frames that have no call
 * frame information. */
ResFlow *res_flow_new(ResCode *code);
void res_flow_free(ResFlow *flow);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResFlow, res_flow_free)

/* The routine entered at @entry, or NULL if there is no instruction. */
const ResRoutine *res_flow_routine(ResFlow *flow, uint64_t entry);
/* The routine of the function that holds @pc; for a cold part, of the function it was split from;
 * in a PLT, of that stub.  NULL if neither call frame information nor a symbol bounds one, or if
 * that code starts with a frame and nothing shows whose, as the loader's lazy resolver does.  The
 * routine lacks @pc if that is dead code. */
const ResRoutine *res_flow_routine_around(ResFlow *flow, uint64_t pc);
/* The block with an instruction that starts at @pc, and that instruction's @index; or NULL. */
const ResBlock *res_routine_find(const ResRoutine *routine, uint64_t pc, uint32_t *index);

/* Whether the open jump that ends @jump may land on instruction @index of @block: they are in one
 * function, cold parts included, and their heights do not differ. */
bool res_flow_open_jump_reaches(ResFlow *flow, const ResBlock *jump, const ResBlock *block,
                                uint32_t index);

/* The call instruction that ends at @return_address, or NULL. */
const ResInstruction *res_flow_call_before(ResFlow *flow, uint64_t return_address);
/* Where @call goes if that cannot vary (direct, or through constant memory); else 0. */
uint64_t res_flow_call_target(ResFlow *flow, const ResInstruction *call);
/* False only where it is certain that @call never comes back to the instruction after it. */
bool res_flow_call_may_return(ResFlow *flow, const ResInstruction *call);
/* The direct jumps and branches to @entry from other functions of its module: its tail callers. */
const ResInstruction *const *res_flow_jumps_to(ResFlow *flow, uint64_t entry, size_t *count);

/* The fixed address that an indirect @transfer reads its target from, or 0. */
uint64_t res_transfer_slot(const ResInstruction *transfer);
/* Whether @pc is in a PLT. */
bool res_flow_is_stub(ResFlow *flow, uint64_t pc);
/* The name under which a call or jump imports its target, through a PLT stub or not; or NULL. */
const char *res_flow_import_name(ResFlow *flow, const ResInstruction *transfer);
