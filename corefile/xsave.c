#include "corefile/xsave.h"

enum { SSE = 1, YMM_HIGH = 2, MASKS = 5, ZMM_HIGH = 6, ZMM_UPPER = 7 };
enum { MXCSR_OFFSET = 24, XMM_OFFSET = 160, YMM_OFFSET = 576, MXCSR_STICKY_BITS = 0x3f };

/* A component holds @lanes slots of each of @count registers, from slot @first. */
typedef struct {
    unsigned first, count, lanes, stride;
} Component;

static const Component components[RES_XSAVE_COMPONENTS] = {
    [SSE] = {RES_VECTOR0, 16, 2, RES_VECTOR_LANES},
    [YMM_HIGH] = {RES_VECTOR0 + 2, 16, 2, RES_VECTOR_LANES},
    [MASKS] = {RES_MASK0, RES_MASK_COUNT, 1, 1},
    [ZMM_HIGH] = {RES_VECTOR0 + 4, 16, 4, RES_VECTOR_LANES},
    [ZMM_UPPER] = {RES_VECTOR0 + 16 * RES_VECTOR_LANES, 16, 8, RES_VECTOR_LANES},
};

static const ResXsaveLayout common_layout = {{[SSE] = XMM_OFFSET, [YMM_HIGH] = YMM_OFFSET}};
static const ResXsaveLayout amd_layout = {{0, XMM_OFFSET, YMM_OFFSET, 0, 0, 832, 896, 1408}};
static const ResXsaveLayout intel_layout = {{0, XMM_OFFSET, YMM_OFFSET, 0, 0, 1088, 1152, 1664}};

ResXsaveLayout res_xsave_stated_layout(ResReader note) {
    ResXsaveLayout layout = {{[SSE] = XMM_OFFSET}};
    struct {
        uint32_t component, size, offset, flags;
    } entry;
    while (res_read_record(&note, &entry, sizeof entry))
        if (entry.component > SSE && entry.component < RES_XSAVE_COMPONENTS)
            layout.offsets[entry.component] = entry.offset;
    return layout;
}

ResXsaveLayout res_xsave_sized_layout(size_t size, bool written_by_gdb) {
    switch (size) {
    case 2432:
    case 2440: /* with PKRU */ return amd_layout;
    case 2688:
    case 2696:  /* with PKRU */
    case 2816:  /* with the tile configuration */
    case 11008: /* with the tiles */
        /* Before version 14, gdb writes Intel's size on AMD too, and garbles the contents. */
        return written_by_gdb ? common_layout : intel_layout;
    default: return common_layout;
    }
}

static void read_component(ResReader area, uint32_t offset, const Component *component, bool in_use,
                           ResRegisters *registers) {
    ResReader words = res_reader_slice(area, offset, 8UL * component->count * component->lanes);
    for (unsigned i = 0; i < component->count && !words.failed; i++)
        for (unsigned lane = 0; lane < component->lanes; lane++)
            registers->slots[component->first + i * component->stride + lane] =
                res_bits_exact(in_use ? res_read_unsigned(&words, 8) : 0);
}

void res_fxsave_read(ResReader area, ResRegisters *registers) {
    if (area.left < RES_FXSAVE_SIZE)
        return;
    ResReader mxcsr = res_reader_slice(area, MXCSR_OFFSET, 4);
    registers->slots[RES_FLOAT_CONTROL] =
        res_bits_exact(res_read_unsigned(&mxcsr, 4) & ~(uint64_t)MXCSR_STICKY_BITS);
    read_component(area, XMM_OFFSET, &components[SSE], true, registers);
}

void res_xsave_read(ResReader area, uint64_t features, const ResXsaveLayout *layout,
                    ResRegisters *registers) {
    ResReader header = res_reader_slice(area, RES_FXSAVE_SIZE, 16);
    uint64_t in_use = res_read_unsigned(&header, 8), compacted = res_read_unsigned(&header, 8);
    if (header.failed || compacted)
        return;
    for (unsigned i = 0; i < RES_XSAVE_COMPONENTS; i++)
        if (features >> i & 1 && layout->offsets[i])
            read_component(area, layout->offsets[i], &components[i], in_use >> i & 1, registers);
}
