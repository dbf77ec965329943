#include "search/condition.h"

#include <stdlib.h>

/* Each branch doubles the ways. */
enum { MAX_BRANCHES = 10 };

typedef enum {
    BINARY,
    DIVISION,
    CONSTANT,
    REGISTER,
    LOAD,
    SIGN_EXTEND,
    ZERO_EXTEND,
    LOGICAL_NOT,
    BIT_NOT,
    DUPLICATE,
    POP,
    SWAP,
    BRANCH,
    JUMP,
    END,
} Action;

typedef struct {
    const char *name;
    Action action;
    unsigned takes, gives;
    unsigned detail; /* the operator, or the bytes of a load */
} Opcode;

static const Opcode opcodes[] = {
    {"add", BINARY, 2, 1, RES_OP_ADD},
    {"sub", BINARY, 2, 1, RES_OP_SUB},
    {"mul", BINARY, 2, 1, RES_OP_MUL},
    {"lsh", BINARY, 2, 1, RES_OP_SHL},
    {"rsh_signed", BINARY, 2, 1, RES_OP_SAR},
    {"rsh_unsigned", BINARY, 2, 1, RES_OP_SHR},
    {"bit_and", BINARY, 2, 1, RES_OP_AND},
    {"bit_or", BINARY, 2, 1, RES_OP_OR},
    {"bit_xor", BINARY, 2, 1, RES_OP_XOR},
    {"equal", BINARY, 2, 1, RES_OP_EQUAL},
    {"less_signed", BINARY, 2, 1, RES_OP_LESS},
    {"less_unsigned", BINARY, 2, 1, RES_OP_BELOW},
    {"div_signed", DIVISION, 2, 1, RES_OP_DIVIDE_SIGNED},
    {"div_unsigned", DIVISION, 2, 1, RES_OP_DIVIDE},
    {"rem_signed", DIVISION, 2, 1, RES_OP_REMAINDER_SIGNED},
    {"rem_unsigned", DIVISION, 2, 1, RES_OP_REMAINDER},
    {"const8", CONSTANT, 0, 1, 0},
    {"const16", CONSTANT, 0, 1, 0},
    {"const32", CONSTANT, 0, 1, 0},
    {"const64", CONSTANT, 0, 1, 0},
    {"reg", REGISTER, 0, 1, 0},
    {"ref8", LOAD, 1, 1, 1},
    {"ref16", LOAD, 1, 1, 2},
    {"ref32", LOAD, 1, 1, 4},
    {"ref64", LOAD, 1, 1, 8},
    {"ext", SIGN_EXTEND, 1, 1, 0},
    {"zero_ext", ZERO_EXTEND, 1, 1, 0},
    {"log_not", LOGICAL_NOT, 1, 1, 0},
    {"bit_not", BIT_NOT, 1, 1, 0},
    {"dup", DUPLICATE, 1, 2, 0},
    {"pop", POP, 1, 0, 0},
    {"swap", SWAP, 2, 2, 0},
    {"if_goto", BRANCH, 1, 0, 0},
    {"goto", JUMP, 0, 0, 0},
    {"end", END, 1, 1, 0},
};

typedef struct {
    uint64_t offset, operand;
    const Opcode *opcode;
} Operation;

struct ResCondition {
    RES_VECTOR(Operation) operations;
    RES_VECTOR(unsigned) ways; /* for each, the outcomes of its branches, first in bit 0 */
};

/* Only forward, so that evaluation ends.  The count if there is no such operation. */
static uint32_t jump_from(const ResCondition *condition, uint32_t at) {
    uint64_t target = condition->operations.items[at++].operand;
    while (at < condition->operations.count && condition->operations.items[at].offset != target)
        at++;
    return at;
}

/* Lists the ways on from operation @at, and checks that each keeps to its stack and ends. */
static bool list_ways(ResCondition *condition, uint32_t at, unsigned height, unsigned outcomes,
                      unsigned branches) {
    while (at < condition->operations.count) {
        const Opcode *opcode = condition->operations.items[at].opcode;
        if (height < opcode->takes)
            return false;
        height += opcode->gives - opcode->takes;
        if (opcode->action == END) {
            RES_PUSH(condition->ways) = outcomes;
            return true;
        }
        if (opcode->action == BRANCH &&
            (branches == MAX_BRANCHES || !list_ways(condition, jump_from(condition, at), height,
                                                    outcomes | 1U << branches, branches + 1)))
            return false;
        branches += opcode->action == BRANCH;
        at = opcode->action == JUMP ? jump_from(condition, at) : at + 1;
    }
    return false;
}

static bool parse_line(ResCondition *condition, const char *line, GError **error) {
    char *name;
    Operation operation = {.offset = strtoull(line, &name, 10)};
    if (name == line)
        return true;
    name += strspn(name, " ");
    size_t length = strcspn(name, " ");
    operation.operand = strtoull(name + length, NULL, 10);
    for (const Opcode *opcode = opcodes; opcode < opcodes + G_N_ELEMENTS(opcodes); opcode++)
        if (strlen(opcode->name) == length && strncmp(opcode->name, name, length) == 0)
            operation.opcode = opcode;
    if (!operation.opcode)
        return res_fail(error, RES_ERROR_HISTORY,
                        "The condition needs %.*s, which RES cannot reason about", (int)length,
                        name);
    if (operation.opcode->action == REGISTER && operation.operand > RES_GENERAL_COUNT)
        return res_fail(error, RES_ERROR_HISTORY,
                        "The condition needs a register other than $rax to $r15");
    RES_PUSH(condition->operations) = operation;
    return true;
}

ResCondition *res_condition_parse(const char *listing, GError **error) {
    g_autoptr(ResCondition) condition = g_new0(ResCondition, 1);
    g_auto(GStrv) lines = g_strsplit(listing, "\n", 0);
    for (char **line = lines; *line; line++)
        if (!parse_line(condition, *line, error))
            return NULL;
    if (list_ways(condition, 0, 0, 0, 0))
        return g_steal_pointer(&condition);
    res_fail(error, RES_ERROR_HISTORY,
             "The condition is too involved; ask about one part at a time");
    return NULL;
}

void res_condition_free(ResCondition *condition) {
    g_free(condition->operations.items);
    g_free(condition->ways.items);
    g_free(condition);
}

ResCondition *res_condition_copy(const ResCondition *condition) {
    ResCondition *copy = g_memdup2(condition, sizeof *condition);
    copy->operations.items =
        g_memdup2(condition->operations.items, RES_BYTES(condition->operations));
    copy->ways.items = g_memdup2(condition->ways.items, RES_BYTES(condition->ways));
    return copy;
}

unsigned res_condition_ways(const ResCondition *condition) {
    return condition->ways.count;
}

static ResTerm with_constant(ResSolver *solver, ResOperator op, unsigned width, ResTerm a,
                             uint64_t b) {
    return res_solver_compute(solver, op, width, a, res_solver_term(solver, res_bits_exact(b)));
}

static ResTerm divide(ResSolver *solver, ResOperator op, ResTerm a, ResTerm b) {
    bool is_signed = op == RES_OP_DIVIDE_SIGNED || op == RES_OP_REMAINDER_SIGNED;
    ResTerm high = is_signed ? with_constant(solver, RES_OP_SAR, 64, a, 63)
                             : res_solver_term(solver, res_bits_exact(0));
    ResTerm result = res_solver_term(solver, RES_BITS_UNKNOWN);
    res_solver_relate(solver, op, 64, (ResTerm[4]){result, high, a, b}, 0);
    return result;
}

static void require_truth(ResSolver *solver, ResTerm term, bool truth) {
    res_solver_observe(solver, with_constant(solver, RES_OP_EQUAL, 64, term, 0),
                       res_bits_exact(!truth), 0, 0);
}

/* @top holds what the operation takes, and is given its results. */
static void operate(const Operation *operation, const ResConditionState *state, ResTerm *top) {
    ResSolver *solver = state->solver;
    unsigned detail = operation->opcode->detail, bits = (unsigned)CLAMP(operation->operand, 1, 64);
    ResTerm first = top[0];
    switch (operation->opcode->action) {
    case BINARY: top[0] = res_solver_compute(solver, detail, 64, first, top[1]); break;
    case DIVISION:
        state->divides(state->context, top[1]);
        top[0] = divide(solver, detail, first, top[1]);
        break;
    case CONSTANT: top[0] = res_solver_term(solver, res_bits_exact(operation->operand)); break;
    case REGISTER:
        top[0] = operation->operand < RES_GENERAL_COUNT
                     ? state->read_register(state->context, (ResRegister)operation->operand)
                     : res_solver_term(solver, res_bits_exact(state->pc));
        break;
    case LOAD: top[0] = state->load(state->context, first, detail); break;
    case SIGN_EXTEND: top[0] = with_constant(solver, RES_OP_SIGN_EXTEND, bits, first, 64); break;
    case ZERO_EXTEND: top[0] = res_solver_compute(solver, RES_OP_COPY, bits, first, 0); break;
    case LOGICAL_NOT: top[0] = with_constant(solver, RES_OP_EQUAL, 64, first, 0); break;
    case BIT_NOT: top[0] = with_constant(solver, RES_OP_XOR, 64, first, UINT64_MAX); break;
    case DUPLICATE: top[1] = first; break;
    case SWAP:
        top[0] = top[1];
        top[1] = first;
        break;
    default: break;
    }
}

void res_condition_require(const ResCondition *condition, unsigned way, bool outcome,
                           const ResConditionState *state) {
    g_autofree ResTerm *stack = g_new0(ResTerm, condition->operations.count + 1);
    unsigned height = 0, outcomes = condition->ways.items[way];
    for (uint32_t at = 0;;) {
        const Opcode *opcode = condition->operations.items[at].opcode;
        height -= opcode->takes;
        if (opcode->action == END)
            break;
        bool jumps = opcode->action == JUMP;
        if (opcode->action == BRANCH) {
            jumps = outcomes & 1;
            outcomes >>= 1;
            require_truth(state->solver, stack[height], jumps);
        }
        operate(&condition->operations.items[at], state, stack + height);
        height += opcode->gives;
        at = jumps ? jump_from(condition, at) : at + 1;
    }
    require_truth(state->solver, stack[height], outcome);
}
