/* The DWARF expressions of call frame information, and of variables' locations. */
#pragma once

#include "corefile/reader.h"
#include "corefile/unwind.h"

#include <elfutils/libdw.h>

enum { RES_DWARF_RETURN_ADDRESS = 16, RES_DWARF_XMM0 = 17, RES_DWARF_XMM_COUNT = 16 };

/* DWARF's numbering of the general registers. */
extern const ResRegister res_dwarf_registers[RES_GENERAL_COUNT];

/* What an expression may refer to. */
typedef struct {
    const ResState *state;
    const ResFrame *frame;
    ResBits cfa, frame_base;
    uint64_t bias;
} ResOperands;

/* Fills @ops, and returns their count; 0 if @bytes are cut short or hold more than @capacity. */
size_t res_expression_decode(ResReader bytes, Dwarf_Op *ops, size_t capacity);
/* What @ops compute: exact, or else wholly unknown. */
ResBits res_expression_value(const ResOperands *operands, const Dwarf_Op *ops, size_t count);
/* The word at the location that @ops describe. */
ResBits res_expression_contents(const ResOperands *operands, const Dwarf_Op *ops, size_t count);
