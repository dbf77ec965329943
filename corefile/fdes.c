/* The index of each module's .eh_frame, which gives function bounds even when it is stripped. */
#include "corefile/private.h"
#include "corefile/unwind.h"

#include <dwarf.h>

typedef struct {
    uint64_t address;
    bool is_valid, has_augmentation, is_signal_return;
    uint8_t pointer_encoding, lsda_encoding;
} Cie;

/* The body of the next CIE or FDE; empty at the terminator. */
static ResReader read_entry(ResReader *section) {
    uint64_t size = res_read_unsigned(section, 4);
    return res_read_part(section, size == UINT32_MAX ? res_read_unsigned(section, 8) : size);
}

static bool read_augmentation(const char *letters, ResReader data, Cie *cie) {
    for (; *letters; letters++) {
        switch (*letters) {
        case 'R': cie->pointer_encoding = res_read_unsigned(&data, 1); break;
        case 'L': cie->lsda_encoding = res_read_unsigned(&data, 1); break;
        case 'P': res_read_encoded(&data, res_read_unsigned(&data, 1)); break;
        case 'S': cie->is_signal_return = true; break;
        default: return false;
        }
    }
    return !data.failed;
}

static Cie read_cie(const ResCore *core, uint64_t address) {
    Cie cie = {.address = address, .lsda_encoding = DW_EH_PE_omit};
    ResReader section = res_reader_at(core, address), body = read_entry(&section);
    uint64_t id = res_read_unsigned(&body, 4), version = res_read_unsigned(&body, 1);
    const char *letters = res_read_string(&body);
    if (body.failed || id != 0 || (version != 1 && version != 3))
        return cie;
    res_read_uleb128(&body); /* code alignment */
    res_read_sleb128(&body); /* data alignment */
    res_read_uleb128(&body); /* return address column: 16, the same as a byte in version 1 */
    cie.has_augmentation = *letters == 'z';
    cie.is_valid =
        cie.has_augmentation
            ? read_augmentation(letters + 1, res_read_part(&body, res_read_uleb128(&body)), &cie)
            : !*letters;
    return cie;
}

static bool read_fde(const ResCore *core, ResReader body, const Cie *cie, ResFde *fde) {
    uint64_t start = res_read_encoded(&body, cie->pointer_encoding);
    uint64_t size = res_read_encoded(&body, cie->pointer_encoding & 0x0f);
    *fde = (ResFde){res_range(start, size), 0, cie->is_signal_return};
    if (cie->has_augmentation) {
        ResReader data = res_read_part(&body, res_read_uleb128(&body));
        fde->lsda = res_read_encoded(&data, cie->lsda_encoding);
        if (data.failed || (fde->lsda && cie->lsda_encoding & DW_EH_PE_indirect &&
                            !res_core_read_word(core, fde->lsda, &fde->lsda)))
            return false;
    }
    return !body.failed && size;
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

static GArray *index_fdes(const ResCore *core, ResLoadedModule *module) {
    GArray *fdes = g_array_new(FALSE, FALSE, sizeof(ResFde));
    uint64_t limit;
    ResReader section = find_eh_frame(core, module, &limit);
    Cie cie = {0};
    for (ResReader body; limit && (body = read_entry(&section)).left;) {
        uint64_t place = body.address, distance = res_read_unsigned(&body, 4);
        if (!distance)
            continue;
        limit--;
        if (cie.address != place - distance)
            cie = read_cie(core, place - distance);
        ResFde fde;
        if (cie.is_valid && read_fde(core, body, &cie, &fde) &&
            fde.range.start >= module->public.range.start &&
            fde.range.end <= module->public.range.end)
            g_array_append_val(fdes, fde);
    }
    g_array_sort(fdes, res_compare_starts);
    return fdes;
}

const ResFde *res_core_fdes(ResCore *core, const ResModule *module, size_t *count) {
    ResLoadedModule *loaded = res_loaded_module(module);
    if (!loaded->fdes)
        loaded->fdes = index_fdes(core, loaded);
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
