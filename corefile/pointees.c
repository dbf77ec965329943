/* Finds what the program's typed pointers lead to: breadth first, and no further than is needed. */
#include "corefile/debug_info.h"
#include "corefile/scope.h"

enum {
    /* Each of these trades the reach of names against the time to find that there is none. */
    MAX_FRAMES = 32,
    MAX_LINKS = 5,
    MAX_POINTERS = 1 << 15,
    MAX_POINTERS_PER_OBJECT = 1 << 12,
};

/* glibc's malloc keeps a block's size, with three flags, in the word before it. */
enum { BLOCK_ALIGNMENT = 16, SMALLEST_BLOCK = 32, BLOCK_FLAGS = 7, BLOCK_IS_MAPPED = 2 };

typedef struct ResPointees {
    ResScope *scope;
    GPtrArray *objects; /* all that were found, in that order */
    /* By extent.  A pointer into the middle of a block must not hide the block. */
    GTree *blocks, *others;
    size_t frames_done, modules_done, objects_done, pointers_read;
} Pointees;

/* Extents that overlap count as equal. */
static int compare_extents(const void *left, const void *right) {
    const ResRange *a = left, *b = right;
    return (a->start >= b->end) - (a->end <= b->start);
}

void res_pointees_free(Pointees *pointees) {
    g_tree_unref(pointees->others);
    g_tree_unref(pointees->blocks);
    g_ptr_array_unref(pointees->objects);
    g_free(pointees);
}

static bool is_block_size(uint64_t size) {
    return size >= SMALLEST_BLOCK && size % BLOCK_ALIGNMENT == 0;
}

/* The usable part of the block that starts at @address, or nothing. */
static ResRange block_at(const ResState *state, const ResMapping *mapping, uint64_t address) {
    const uint64_t word = sizeof(uint64_t);
    if (address % BLOCK_ALIGNMENT || mapping->file || !mapping->writable ||
        res_range_contains(mapping->range, state->registers->slots[RES_RSP].value))
        return (ResRange){0};
    ResBits header = res_state_load(state, address - word, word);
    uint64_t size = header.value & ~(uint64_t)BLOCK_FLAGS;
    if (!res_bits_is_exact(header) || !is_block_size(size) ||
        size - 2 * word > mapping->range.end - address)
        return (ResRange){0};
    if (header.value & BLOCK_IS_MAPPED)
        return size % RES_PAGE_SIZE ? (ResRange){0} : res_range(address, size - 2 * word);
    return res_range(address, size - word);
}

static ResObject *keep(Pointees *pointees, ResObject object) {
    ResObject *kept = g_memdup2(&object, sizeof object);
    g_ptr_array_add(pointees->objects, kept);
    return kept;
}

static void follow(Pointees *pointees, const ResObject *holder, uint64_t address,
                   const ResType *pointer, ResBits value) {
    const ResState *state = &pointees->scope->state;
    const ResMapping *mapping = res_core_mapping_at(state->core, value.value);
    if (!res_bits_is_exact(value) || !mapping || !res_type_target(pointer)->size)
        return;
    ResObject object = {.extent = res_range(value.value, res_type_target(pointer)->size),
                        .storage = RES_STORAGE_POINTEE,
                        .type = res_type_target(pointer),
                        .variable = holder->variable,
                        .holder = holder,
                        .pointer_address = address,
                        .by_reference = pointer->kind == RES_TYPE_REFERENCE,
                        .links = holder->links + 1};
    ResRange block = block_at(state, mapping, value.value);
    GTree *tree = pointees->others;
    if (block.end >= object.extent.end) {
        object.extent = block;
        object.storage = RES_STORAGE_HEAP;
        tree = pointees->blocks;
    }
    if (!g_tree_lookup(tree, &object.extent)) {
        ResObject *kept = keep(pointees, object);
        g_tree_insert(tree, &kept->extent, kept);
    }
}

typedef struct {
    Pointees *pointees;
    const ResObject *object;
    size_t limit; /* on pointers_read */
} Scan;

static void scan_value(const Scan *scan, uint64_t address, const ResType *type, unsigned depth);

static void scan_elements(const Scan *scan, ResRange range, const ResType *element,
                          unsigned depth) {
    for (uint64_t at = range.start; element->size && element->size <= range.end - at &&
                                    scan->pointees->pointers_read < scan->limit;
         at += element->size)
        scan_value(scan, at, element, depth);
}

/* Only a union's first member is taken, since nothing says which one is in use. */
static void scan_members(const Scan *scan, uint64_t address, const ResType *type, unsigned depth) {
    uint64_t taken = 0;
    for (const ResMember *member = type->members; member < type->members + type->member_count;
         member++) {
        if (member->offset >= taken && member->type->has_pointers)
            scan_value(scan, address + member->offset, member->type, depth);
        if (member->name)
            taken = MAX(taken, member->offset + member->type->size);
    }
}

static void scan_value(const Scan *scan, uint64_t address, const ResType *type, unsigned depth) {
    Pointees *pointees = scan->pointees;
    if (pointees->pointers_read++ >= scan->limit || depth > RES_MAX_NESTING)
        return;
    if (res_type_is_pointer(type))
        follow(pointees, scan->object, address, type,
               res_state_load(&pointees->scope->state, address, sizeof(uint64_t)));
    else if (type->kind == RES_TYPE_ARRAY)
        scan_elements(scan, res_range(address, type->size), type->element, depth + 1);
    else
        scan_members(scan, address, type, depth + 1);
}

static void scan_object(Pointees *pointees, const ResObject *object) {
    const Scan scan = {pointees, object, pointees->pointers_read + MAX_POINTERS_PER_OBJECT};
    if (object->type->has_pointers && object->links < MAX_LINKS)
        scan_elements(&scan, object->extent, object->type, 0);
}

static const ResObject *keep_variable(Pointees *pointees, const ResVariable *variable,
                                      uint64_t address) {
    const ResType *type = res_variable_type(variable);
    return keep(pointees,
                (ResObject){.extent = res_range(address, type->size),
                            .storage = variable->function ? RES_STORAGE_LOCAL : RES_STORAGE_GLOBAL,
                            .type = type,
                            .variable = variable});
}

static void scan_frame(Pointees *pointees, size_t index, uint64_t pc) {
    ResScope *scope = pointees->scope;
    for (const ResVariable *const *at = res_core_locals_at(scope->state.core, pc); *at; at++) {
        const ResType *type = res_variable_type(*at);
        if (!type->has_pointers)
            continue;
        ResLocation location = res_scope_locate(scope, index, *at);
        if (location.kind == RES_LOCATION_MEMORY)
            scan_object(pointees, keep_variable(pointees, *at, location.where));
        else if (res_type_is_pointer(type))
            follow(pointees, keep_variable(pointees, *at, 0), 0, type, location.bits);
    }
}

static void scan_module(Pointees *pointees, const ResModule *module) {
    size_t count;
    const ResGlobal *globals = res_module_globals(pointees->scope->state.core, module, &count);
    for (size_t i = 0; i < count && pointees->pointers_read < MAX_POINTERS; i++)
        if (res_variable_type(globals[i].variable)->has_pointers)
            scan_object(pointees,
                        keep_variable(pointees, globals[i].variable, globals[i].range.start));
}

/* False once there is nothing left to scan. */
static bool scan_more(Pointees *pointees) {
    ResCore *core = pointees->scope->state.core;
    if (pointees->pointers_read >= MAX_POINTERS)
        return false;
    const ResLiveFrame *frame = pointees->frames_done < MAX_FRAMES
                                    ? res_scope_live_frame(pointees->scope, pointees->frames_done)
                                    : NULL;
    if (frame) {
        scan_frame(pointees, pointees->frames_done++, frame->public.pc);
    } else if (pointees->modules_done < res_core_module_count(core)) {
        scan_module(pointees, res_core_module(core, pointees->modules_done++));
    } else if (pointees->objects_done < pointees->objects->len) {
        const ResObject *object = pointees->objects->pdata[pointees->objects_done++];
        if (object->holder)
            scan_object(pointees, object);
    } else {
        return false;
    }
    return true;
}

const ResObject *res_scope_pointee_at(ResScope *scope, uint64_t address) {
    if (!scope->pointees) {
        scope->pointees = g_new(Pointees, 1);
        *scope->pointees = (Pointees){.scope = scope,
                                      .objects = g_ptr_array_new_with_free_func(g_free),
                                      .blocks = g_tree_new(compare_extents),
                                      .others = g_tree_new(compare_extents)};
    }
    Pointees *pointees = scope->pointees;
    const ResRange byte = res_range(address, 1);
    const ResObject *found;
    do {
        found = g_tree_lookup(pointees->blocks, &byte);
        found = found ? found : g_tree_lookup(pointees->others, &byte);
    } while (!found && scan_more(pointees));
    return found;
}
