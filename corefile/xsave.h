/* Vector and mask registers, from the areas that FXSAVE and XSAVE write. */
#pragma once

#include "corefile/reader.h"

enum { RES_XSAVE_COMPONENTS = 8, RES_XSAVE_SOFTWARE_OFFSET = 464 };

/* Where each state component lies; 0 if it is absent or cannot be trusted. */
typedef struct {
    uint32_t offsets[RES_XSAVE_COMPONENTS];
} ResXsaveLayout;

/* From an NT_X86_XSAVE_LAYOUT note. */
ResXsaveLayout res_xsave_stated_layout(ResReader note);
/* From the size of the area, which tells the makers of CPUs apart. */
ResXsaveLayout res_xsave_sized_layout(size_t size, bool written_by_gdb);

void res_fxsave_read(ResReader area, ResRegisters *registers);
/* Sets the registers of those components in @features that @layout places. */
void res_xsave_read(ResReader area, uint64_t features, const ResXsaveLayout *layout,
                    ResRegisters *registers);
