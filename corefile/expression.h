/* The DWARF expressions of call frame information. */
#pragma once

#include "corefile/unwind.h"

#include <elfutils/libdw.h>

enum { RES_DWARF_RETURN_ADDRESS = 16 };

/* DWARF's numbering of the general registers. */
extern const ResRegister res_dwarf_registers[RES_GENERAL_COUNT];

/* What @ops compute in @frame: exact, or else wholly unknown. */
ResBits res_expression_value(const ResCore *core, const ResFrame *frame, ResBits cfa,
                             const Dwarf_Op *ops, size_t count);
/* The word at the location that @ops describe. */
ResBits res_expression_contents(const ResCore *core, const ResFrame *frame, ResBits cfa,
                                const Dwarf_Op *ops, size_t count);
