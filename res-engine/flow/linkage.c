/* Slots of the global offset table.  Those that stay writable are told from the program's own
 * function pointers by their relocations. */
#include "corefile/image.h"
#include "corefile/symbols.h"
#include "flow/private.h"
#include "x86/abi.h"

/* The third word of the table leads to the loader's lazy resolver. */
enum { RESOLVER_SLOT_OFFSET = 2 * RES_ABI_WORD };

typedef struct {
    bool is_lazy;
    const char *name; /* or NULL */
} Slot;

typedef struct {
    uint64_t values[DT_NUM];
    uint64_t relative_count; /* how many relocations at the start of DT_RELA name no symbol */
} Dynamic;

static bool read_dynamic(const ResFlow *flow, const ResModule *module, Dynamic *dynamic) {
    g_auto(ResElfHeaders) headers = {0};
    if (res_elf_headers_init(&headers, res_reader_at(flow->core, module->range.start)) !=
        RES_ELF_GOOD)
        return false;
    const Elf64_Phdr *segment = res_elf_segment(&headers, PT_DYNAMIC);
    if (!segment)
        return false;
    ResReader reader = res_reader_at(flow->core, module->bias + segment->p_vaddr);
    for (Elf64_Dyn entry; res_read_record(&reader, &entry, sizeof entry) && entry.d_tag;) {
        if (entry.d_tag > 0 && entry.d_tag < DT_NUM)
            dynamic->values[entry.d_tag] = entry.d_un.d_val;
        else if (entry.d_tag == DT_RELACOUNT)
            dynamic->relative_count = entry.d_un.d_val;
    }
    return true;
}

/* Some loaders relocate the dynamic section in place, and some do not. */
static uint64_t dynamic_address(const ResModule *module, const Dynamic *dynamic, unsigned tag) {
    uint64_t address = dynamic->values[tag];
    return res_range_contains(module->range, address) ? address : module->bias + address;
}

static const char *symbol_name(const ResFlow *flow, const ResModule *module, const Dynamic *dynamic,
                               uint64_t number) {
    Elf64_Sym symbol;
    ResReader reader = res_reader_at(flow->core, dynamic_address(module, dynamic, DT_SYMTAB) +
                                                     number * sizeof symbol);
    if (!res_read_record(&reader, &symbol, sizeof symbol))
        return NULL;
    reader =
        res_reader_at(flow->core, dynamic_address(module, dynamic, DT_STRTAB) + symbol.st_name);
    return res_read_string(&reader);
}

static void add_slot(GHashTable *slots, uint64_t address, Slot slot) {
    g_hash_table_insert(slots, GSIZE_TO_POINTER(address), g_memdup2(&slot, sizeof slot));
}

static ResReader relocations(const ResFlow *flow, const ResModule *module, const Dynamic *dynamic,
                             unsigned address_tag, unsigned size_tag) {
    ResReader start = res_reader_at(flow->core, dynamic_address(module, dynamic, address_tag));
    return res_reader_slice(start, 0, dynamic->values[size_tag]);
}

static void add_dynamic_slots(const ResFlow *flow, const ResModule *module, const Dynamic *dynamic,
                              GHashTable *slots) {
    Elf64_Rela entry;
    ResReader reader = relocations(flow, module, dynamic, DT_JMPREL, DT_PLTRELSZ);
    while (res_read_record(&reader, &entry, sizeof entry)) {
        uint64_t address = module->bias + entry.r_offset;
        if (ELF64_R_TYPE(entry.r_info) == R_X86_64_JUMP_SLOT)
            add_slot(slots, address,
                     (Slot){true, symbol_name(flow, module, dynamic, ELF64_R_SYM(entry.r_info))});
        else if (ELF64_R_TYPE(entry.r_info) == R_X86_64_IRELATIVE)
            add_slot(slots, address, (Slot){0});
    }
    reader = relocations(flow, module, dynamic, DT_RELA, DT_RELASZ);
    res_read_bytes(&reader, dynamic->relative_count * sizeof entry);
    while (res_read_record(&reader, &entry, sizeof entry))
        if (ELF64_R_TYPE(entry.r_info) == R_X86_64_GLOB_DAT)
            add_slot(slots, module->bias + entry.r_offset, (Slot){0});
    if (dynamic->values[DT_PLTGOT])
        add_slot(slots, dynamic_address(module, dynamic, DT_PLTGOT) + RESOLVER_SLOT_OFFSET,
                 (Slot){0});
}

/* A static program has no header that points to the relocations of its indirect functions, but
 * they follow the headers closely. */
static void add_static_slots(const ResFlow *flow, const ResModule *module, GHashTable *slots) {
    enum { SEARCHED_SIZE = 4096 };
    ResReader start = res_reader_at(flow->core, module->range.start);
    for (size_t offset = 0; offset < SEARCHED_SIZE; offset += RES_ABI_WORD) {
        Elf64_Rela entry;
        ResReader reader = res_reader_slice(start, offset, sizeof entry);
        if (res_read_record(&reader, &entry, sizeof entry) && entry.r_info == R_X86_64_IRELATIVE &&
            res_flow_is_executable(flow, module->bias + entry.r_addend))
            add_slot(slots, module->bias + entry.r_offset, (Slot){0});
    }
}

static const Slot *slot_at(ResFlow *flow, const ResModule *module, uint64_t address) {
    GHashTable *slots = g_hash_table_lookup(flow->linkages, module);
    if (!slots) {
        slots = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        g_hash_table_insert(flow->linkages, (void *)module, slots);
        Dynamic dynamic = {0};
        if (read_dynamic(flow, module, &dynamic))
            add_dynamic_slots(flow, module, &dynamic, slots);
        else
            add_static_slots(flow, module, slots);
    }
    return g_hash_table_lookup(slots, GSIZE_TO_POINTER(address));
}

/* The lazy half of a stub begins by pushing the number of its relocation, after at most a marker
 * for branch tracking.  No function begins by pushing a constant. */
static bool leads_to_loader(ResFlow *flow, uint64_t target) {
    const ResInstruction *first = res_code_at(flow->code, target);
    if (first && first->control == RES_CONTROL_NEXT && !first->op_count)
        first = res_code_at(flow->code, res_instruction_end(first));
    return first && first->op_count >= 2 && first->ops[0].code == RES_OP_COPY &&
           first->ops[0].args[0] == RES_SLOT_IMMEDIATE && first->ops[1].code == RES_IR_STORE &&
           first->ops[1].args[0] == RES_RSP && (int64_t)first->ops[1].immediate == -RES_ABI_WORD;
}

bool res_flow_binding(ResFlow *flow, uint64_t slot, Binding *binding) {
    *binding = (Binding){0};
    if (res_flow_read_constant(flow, slot, RES_ABI_WORD, &binding->target))
        return true;
    const ResModule *module = res_core_module_at(flow->core, slot);
    const Slot *known = module ? slot_at(flow, module, slot) : NULL;
    if (!known || !res_core_read_word(flow->core, slot, &binding->target))
        return false;
    if (known->is_lazy && res_range_contains(module->range, binding->target) &&
        leads_to_loader(flow, binding->target))
        binding->awaited = known->name;
    else
        binding->bound_lazily = known->is_lazy;
    return true;
}

uint64_t res_transfer_slot(const ResInstruction *transfer) {
    for (const ResIrOp *op = transfer->ops; op < transfer->ops + transfer->op_count; op++)
        if (op->out == RES_SLOT_TARGET && op->code == RES_IR_LOAD && op->args[0] == RES_SLOT_NONE)
            return op->immediate;
    return 0;
}

bool res_flow_is_stub(ResFlow *flow, uint64_t pc) {
    const Function *function = res_function_at(flow, pc);
    return function && function->is_stub;
}

const char *res_flow_import_name(ResFlow *flow, const ResInstruction *transfer) {
    if (!transfer->indirect && res_flow_is_stub(flow, transfer->target)) {
        transfer = res_code_at(flow->code, transfer->target);
        /* A marker for branch tracking may come first. */
        if (transfer && transfer->control == RES_CONTROL_NEXT)
            transfer = res_code_at(flow->code, res_instruction_end(transfer));
    }
    uint64_t slot = transfer ? res_transfer_slot(transfer) : 0;
    return slot ? res_core_import_name(flow->core, slot) : NULL;
}
