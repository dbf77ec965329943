/* The entries of each module's .eh_frame, which give function bounds even when it is stripped, and
 * of its .debug_frame. */
#include "corefile/frame_info.h"
#include "corefile/private.h"

#include <dwarf.h>

/* .eh_frame is read in the process's memory, and .debug_frame from its file, by offset. */
typedef struct {
    const ResCore *core;
    const ResModule *module;
    bool is_debug;
    ResReader bytes;
} Section;

typedef struct {
    uint64_t place;
    bool is_valid, has_augmentation;
    uint8_t pointer_encoding, lsda_encoding;
    ResFrameEntry shared; /* what its FDEs have in common */
} Cie;

/* The body of the next CIE or FDE; empty at the terminator. */
static ResReader read_entry(ResReader *bytes) {
    uint64_t size = res_read_unsigned(bytes, 4);
    return res_read_part(bytes, size == UINT32_MAX ? res_read_unsigned(bytes, 8) : size);
}

static ResReader entry_at(const Section *section, uint64_t place) {
    ResReader bytes = section->is_debug ? section->bytes : res_reader_at(section->core, place);
    res_read_bytes(&bytes, section->is_debug ? place : 0);
    return read_entry(&bytes);
}

static uint64_t cie_id(const Section *section) {
    return section->is_debug ? UINT32_MAX : 0;
}

static bool read_augmentation(const char *letters, ResReader data, Cie *cie) {
    for (; *letters; letters++) {
        switch (*letters) {
        case 'R': cie->pointer_encoding = res_read_unsigned(&data, 1); break;
        case 'L': cie->lsda_encoding = res_read_unsigned(&data, 1); break;
        case 'P': res_read_encoded(&data, res_read_unsigned(&data, 1)); break;
        case 'S': cie->shared.is_signal_return = true; break;
        default: return false;
        }
    }
    return !data.failed;
}

static Cie read_cie(const Section *section, uint64_t place) {
    Cie cie = {.place = place, .lsda_encoding = DW_EH_PE_omit};
    ResReader body = entry_at(section, place);
    uint64_t id = res_read_unsigned(&body, 4), version = res_read_unsigned(&body, 1);
    const char *letters = res_read_string(&body);
    if (body.failed || id != cie_id(section) || (version != 1 && version != 3 && version != 4))
        return cie;
    res_read_bytes(&body, version == 4 ? 2 : 0); /* the sizes of an address and a segment */
    cie.shared.code_unit = res_read_uleb128(&body);
    cie.shared.data_unit = res_read_sleb128(&body);
    /* In version 1 it is a byte, which reads the same. */
    if (res_read_uleb128(&body) != RES_DWARF_RETURN_ADDRESS)
        return cie;
    cie.has_augmentation = *letters == 'z';
    ResReader data = res_read_part(&body, cie.has_augmentation ? res_read_uleb128(&body) : 0);
    cie.is_valid = read_augmentation(letters + cie.has_augmentation, data, &cie);
    cie.shared.initial = body;
    return cie;
}

/* Leaves @body at the instructions.  @cie is that of the entry before, and then of this one. */
static bool read_fde(const Section *section, ResReader *body, Cie *cie, ResFde *fde) {
    uint64_t place = body->address, id = res_read_unsigned(body, 4);
    if (id == cie_id(section))
        return false;
    uint64_t cie_place = section->is_debug ? id : place - id;
    if (!cie->is_valid || cie->place != cie_place)
        *cie = read_cie(section, cie_place);
    if (!cie->is_valid)
        return false;
    uint64_t start = res_read_encoded(body, cie->pointer_encoding);
    uint64_t size = res_read_encoded(body, cie->pointer_encoding & 0x0f);
    fde->range = res_range(start + (section->is_debug ? section->module->bias : 0), size);
    fde->is_signal_return = cie->shared.is_signal_return;
    if (cie->has_augmentation) {
        ResReader data = res_read_part(body, res_read_uleb128(body));
        fde->lsda = res_read_encoded(&data, cie->lsda_encoding);
        if (data.failed || (fde->lsda && cie->lsda_encoding & DW_EH_PE_indirect &&
                            !res_core_read_word(section->core, fde->lsda, &fde->lsda)))
            return false;
    }
    /* The linker leaves 0 for a function that it dropped. */
    return !body->failed && start && size;
}

/* Where the section headers are gone, .eh_frame_hdr gives the start and @limit, the number of FDEs.
 * Static programs have only the former. */
static ResReader find_eh_frame(const ResCore *core, ResLoadedModule *module, uint64_t *limit) {
    uint64_t bias = module->public.bias;
    *limit = UINT64_MAX;
    const Elf64_Shdr *section =
        module->image ? res_image_section(module->image, ".eh_frame") : NULL;
    if (section)
        return res_reader_slice(res_reader_at(core, bias + section->sh_addr), 0, section->sh_size);
    const Elf64_Phdr *segment = res_elf_segment(&module->headers, PT_GNU_EH_FRAME);
    if (!segment)
        return res_reader(NULL, 0, 0);
    ResReader header = res_reader_at(core, bias + segment->p_vaddr);
    struct {
        uint8_t version, start_encoding, count_encoding, table_encoding;
    } fields;
    res_read_record(&header, &fields, sizeof fields);
    uint64_t start = res_read_encoded(&header, fields.start_encoding);
    if (fields.count_encoding != DW_EH_PE_omit)
        *limit = res_read_encoded(&header, fields.count_encoding);
    return header.failed || fields.version != 1 ? res_reader(NULL, 0, 0)
                                                : res_reader_at(core, start);
}

static GArray *index_fdes(const Section *section, uint64_t limit) {
    GArray *fdes = g_array_new(FALSE, FALSE, sizeof(ResFde));
    ResRange module = section->module->range;
    ResReader rest = section->bytes;
    Cie cie = {0};
    while (limit) {
        ResFde fde = {.place = rest.address};
        ResReader body = read_entry(&rest);
        if (!body.left)
            break;
        ResReader id = body;
        limit -= res_read_unsigned(&id, 4) != cie_id(section);
        if (read_fde(section, &body, &cie, &fde) && fde.range.start >= module.start &&
            fde.range.end <= module.end)
            g_array_append_val(fdes, fde);
    }
    g_array_sort(fdes, res_compare_starts);
    return fdes;
}

const ResFde *res_core_fdes(ResCore *core, const ResModule *module, size_t *count) {
    ResLoadedModule *loaded = res_loaded_module(module);
    if (!loaded->fdes) {
        uint64_t limit;
        const Section section = {core, module, false, find_eh_frame(core, loaded, &limit)};
        loaded->fdes = index_fdes(&section, limit);
    }
    *count = loaded->fdes->len;
    return (const ResFde *)loaded->fdes->data;
}

const ResFde *res_core_fde_at(ResCore *core, uint64_t pc) {
    const ResModule *module = res_core_module_at(core, pc);
    if (!module)
        return NULL;
    size_t count;
    const ResFde *fdes = res_core_fdes(core, module, &count);
    return res_record_at(fdes, count, sizeof *fdes, pc);
}

/* Code that was built without unwind tables may still have an entry in .debug_frame. */
static const ResFde *find_debug_fde(ResCore *core, Section *section, uint64_t pc) {
    ResLoadedModule *module = res_loaded_module(section->module);
    if (!module->debug_fdes) {
        ResImage *separate = res_module_debug_image(core, module);
        module->debug_frame =
            res_image_section_bytes(separate ? separate : module->image, ".debug_frame");
    }
    *section = (Section){core, section->module, true, module->debug_frame};
    if (!module->debug_fdes)
        module->debug_fdes = index_fdes(section, UINT64_MAX);
    return res_record_at(module->debug_fdes->data, module->debug_fdes->len, sizeof(ResFde), pc);
}

bool res_core_frame_entry(ResCore *core, uint64_t pc, ResFrameEntry *entry) {
    Section section = {.core = core, .module = res_core_module_at(core, pc)};
    if (!section.module || !res_loaded_module(section.module)->image)
        return false;
    const ResFde *fde = res_core_fde_at(core, pc);
    if (!fde && !(fde = find_debug_fde(core, &section, pc)))
        return false;
    ResReader body = entry_at(&section, fde->place);
    Cie cie = {0};
    if (!read_fde(&section, &body, &cie, &(ResFde){0}))
        return false;
    *entry = cie.shared;
    entry->range = fde->range;
    entry->instructions = body;
    return true;
}
