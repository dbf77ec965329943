/* Call frame information: a module's entries, and the rules that one gives for an instruction.
 *
 * libdw reads these too, but takes memory in proportion to the highest register number that it
 * meets, so a few hostile bytes cost it gigabytes. */
#pragma once

#include "corefile/expression.h"
#include "corefile/reader.h"

/* An FDE, with what its CIE adds. */
typedef struct {
    ResRange range;
    bool is_signal_return;
    uint64_t code_unit;
    int64_t data_unit;
    ResReader initial, instructions; /* the CIE's, and its own */
} ResFrameEntry;

/* The one for @pc, from .eh_frame or else from .debug_frame. */
bool res_core_frame_entry(ResCore *core, uint64_t pc, ResFrameEntry *entry);

typedef enum {
    RES_RULE_UNCHANGED,
    RES_RULE_UNDEFINED,
    RES_RULE_AT_CFA,   /* saved at the CFA + the offset */
    RES_RULE_CFA,      /* is the CFA + the offset */
    RES_RULE_REGISTER, /* is the register + the offset */
    RES_RULE_AT_EXPRESSION,
    RES_RULE_EXPRESSION,
} ResRuleKind;

typedef struct {
    ResRuleKind kind;
    uint32_t number; /* of the register, or of the expression's bytes */
    union {
        int64_t offset;
        const uint8_t *expression;
    };
} ResRule;

typedef struct {
    ResRule cfa, registers[RES_DWARF_RETURN_ADDRESS + 1]; /* by DWARF's numbers */
    bool is_signal_return;
} ResFrameRules;

/* Those that hold just before @pc.  False if @entry is damaged. */
bool res_frame_rules(const ResFrameEntry *entry, uint64_t pc, ResFrameRules *rules);
