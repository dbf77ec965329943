/* What one run computed from its inputs: a graph of the IR's operators over the input bytes.
 *
 * Each node also has the value that it had in that run.  Arguments come before their users. */
#pragma once

#include "snapshot/operator.h"
#include "snapshot/vector.h"

typedef uint32_t ResNodeId; /* 0 is none */

enum {
    RES_NODE_CONSTANT = RES_OP_COUNT,
    RES_NODE_SYMBOL,
    RES_NODE_TABLE, /* entry a of the table whose number is the constant b */
};

enum { RES_BYTE_VALUES = 256, RES_LONGEST_INPUT = 1 << 16 };

#define RES_MANY_SYMBOLS UINT32_MAX

typedef struct {
    uint8_t op, width;
    uint8_t bits; /* those above are 0 */
    bool is_decided;
    uint16_t depth;
    ResNodeId args[3]; /* of a symbol, none */
    ResNodeId symbol;  /* the one that it depends on, 0, or RES_MANY_SYMBOLS */
    uint32_t shape;    /* equal for nodes that compute the same, each from its own symbols */
    uint64_t value;
} ResFormulaNode;

/* A byte of an input, or its length. */
#define RES_OFFSET_LENGTH UINT32_MAX
typedef struct {
    uint32_t input, offset;
} ResInputPart;

typedef struct {
    uint64_t entries[RES_BYTE_VALUES];
} ResNodeTable;

typedef struct {
    RES_VECTOR(ResFormulaNode) nodes;
    RES_VECTOR(ResNodeTable) tables;
    ResNodeId *index; /* an open hash table, which makes equal nodes one */
    uint32_t index_size;
    GHashTable *domains;         /* by node, a ResByteSet; see res_formula_domain */
    GHashTable *symbols, *parts; /* each from the other */
} ResFormula;

typedef struct {
    ResNodeId symbol;
    uint64_t value;
} ResAssignment;

void res_formula_init(ResFormula *formula);
void res_formula_deinit(ResFormula *formula);

/* Valid until a node is added. */
static inline ResFormulaNode *res_node(const ResFormula *formula, ResNodeId id) {
    return &formula->nodes.items[id];
}

ResNodeId res_formula_constant(ResFormula *formula, uint64_t value);
ResNodeId res_formula_symbol(ResFormula *formula, ResInputPart part, uint64_t value);
ResInputPart res_formula_part(const ResFormula *formula, ResNodeId symbol);
/* Arguments that @op does not take are 0.  A formula that has grown too large gives constants. */
ResNodeId res_formula_apply(ResFormula *formula, ResOperator op, unsigned width, ResNodeId a,
                            ResNodeId b, ResNodeId c);
/* The same, with a constant as b. */
ResNodeId res_formula_with(ResFormula *formula, ResOperator op, unsigned width, ResNodeId a,
                           uint64_t b);
/* The @width bits from @shift up. */
ResNodeId res_formula_bits(ResFormula *formula, ResNodeId id, unsigned shift, unsigned width);
/* From @count bytes, the lowest first. */
ResNodeId res_formula_join(ResFormula *formula, const ResNodeId *bytes, unsigned count);
ResNodeId res_formula_look_up(ResFormula *formula, ResNodeId symbol, const ResNodeTable *table);

/* Gives symbols the values in @changes, a list of ResAssignment.  Returns, for each node, whether
 * its value has changed; the caller frees that. */
bool *res_formula_assign(ResFormula *formula, const GArray *changes);

/* The input byte that @id depends on, if that is all; else 0. */
ResNodeId res_formula_sole_byte(const ResFormula *formula, ResNodeId id);
/* For a node that has one: its value for each value of that byte. */
void res_formula_tabulate(const ResFormula *formula, ResNodeId id, ResNodeTable *table);
typedef struct {
    uint64_t words[RES_BYTE_VALUES / 64];
} ResByteSet;

static inline bool res_byte_set_has(const ResByteSet *set, unsigned byte) {
    return set->words[byte / 64] >> byte % 64 & 1;
}

/* For such a node: the values of that byte which leave it as it is. */
const ResByteSet *res_formula_domain(const ResFormula *formula, ResNodeId id);
/* What @node gives for those arguments. */
uint64_t res_formula_compute(const ResFormula *formula, const ResFormulaNode *node,
                             const uint64_t *args);
/* Bounds that hold for all inputs. */
void res_formula_bound(const ResFormula *formula, ResNodeId id, uint64_t *low, uint64_t *high);
