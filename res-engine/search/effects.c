#include "search/effects.h"

#include "search/choices.h"
#include "search/crumbs.h"
#include "x86/abi.h"

void res_register_set_note(ResRegisterSet *set, const ResInstruction *instruction) {
    for (unsigned i = 0; i < instruction->op_count; i++)
        if (instruction->ops[i].out < RES_REGISTER_COUNT)
            res_register_set_add(set, instruction->ops[i].out);
}

void res_register_set_note_call(ResRegisterSet *set) {
    static ResRegisterSet unpreserved;
    static gsize ready;
    if (g_once_init_enter(&ready)) {
        for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++)
            if (slot != RES_RSP && !res_abi_is_preserved(slot))
                res_register_set_add(&unpreserved, slot);
        g_once_init_leave(&ready, 1);
    }
    res_register_set_merge(set, &unpreserved);
}

static void note_call(ResEffects *effects) {
    res_register_set_note_call(&effects->registers);
    effects->calls = effects->writes_elsewhere = true;
}

static void note_anything(ResEffects *effects) {
    note_call(effects);
    effects->loops = effects->returns_here = true;
    effects->blocks.count = 0;
    for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++)
        if (slot != RES_FS_BASE && slot != RES_GS_BASE)
            res_register_set_add(&effects->registers, slot);
}

static void note_store(ResEffects *effects, const ResIrOp *op, int32_t height) {
    ResWrite write = {op->args[0], op->immediate, op->width / 8U};
    if (write.base == RES_RSP)
        write.offset -= (uint64_t)(int64_t)height;
    if ((write.base == RES_RSP && height == RES_HEIGHT_UNKNOWN) ||
        (write.base >= RES_REGISTER_COUNT && write.base != RES_SLOT_NONE)) {
        effects->writes_elsewhere = true;
        return;
    }
    for (uint32_t i = 0; i < effects->writes.count; i++) {
        const ResWrite *known = &effects->writes.items[i];
        if (known->base == write.base && known->offset == write.offset && known->size >= write.size)
            return;
    }
    RES_PUSH(effects->writes) = write;
}

static void note_instructions(ResEffects *effects, const ResScene *scene, const ResBlock *block,
                              uint32_t from, uint32_t to) {
    if (from < to)
        RES_PUSH(effects->blocks) = block;
    for (uint32_t index = from; index < to; index++) {
        const ResInstruction *instruction = block->instructions[index];
        res_register_set_note(&effects->registers, instruction);
        if (res_scene_site_at(scene, instruction->address)) {
            effects->passes_site = true;
            continue;
        }
        if (instruction->control == RES_CONTROL_CALL)
            note_call(effects);
        effects->writes_elsewhere |= instruction->control == RES_CONTROL_SYSCALL;
        for (const ResIrOp *op = instruction->ops; op < instruction->ops + instruction->op_count;
             op++) {
            if (op->code == RES_IR_STORE)
                note_store(effects, op, block->heights[index]);
            else
                effects->writes_elsewhere |= op->code > RES_IR_STORE;
        }
    }
}

/* A store through a register that changes on the way could be anywhere. */
static void drop_moving_writes(ResEffects *effects) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < effects->writes.count; i++) {
        ResWrite write = effects->writes.items[i];
        if (write.base != RES_RSP && write.base != RES_SLOT_NONE &&
            res_register_set_has(&effects->registers, write.base))
            effects->writes_elsewhere = true;
        else
            effects->writes.items[kept++] = write;
    }
    effects->writes.count = kept;
}

typedef struct {
    ResEffects *effects;
    const ResScene *scene;
    const ResBlock *dominator;
    bool *seen;
    RES_VECTOR(const ResBlock *) waiting;
    unsigned ways_in;
} Region;

static void follow_edge(Region *region, const ResEdge *edge, const ResBlock *to) {
    region->effects->binds |= edge->kind == RES_EDGE_LAZY;
    if (edge->kind == RES_EDGE_LAZY)
        note_call(region->effects);
    if (edge->kind == RES_EDGE_LANDING)
        region->effects->loops = true;
    if (edge->from == region->dominator) {
        region->effects->second_pc = region->ways_in++ ? 0 : res_block_start(to);
        return;
    }
    region->effects->loops |= res_block_start(edge->from) >= res_block_start(to);
    if (!region->seen[edge->from->index]) {
        region->seen[edge->from->index] = true;
        RES_PUSH(region->waiting) = edge->from;
        note_instructions(region->effects, region->scene, edge->from, 0, edge->from->count);
    }
}

void res_effects_init(ResEffects *effects, ResScene *scene, ResPlace place,
                      const ResBlock *dominator) {
    *effects = (ResEffects){0};
    const ResBlock *block = place.block;
    bool simple = block && !block->routine->open_jump_count;
    if (simple && block == block->routine->entry && !block->predecessor_count && !place.index) {
        note_call(effects);
        return;
    }
    if (!dominator || !simple) {
        note_anything(effects);
        return;
    }
    g_autofree bool *seen = g_new0(bool, place.block->routine->block_count);
    Region region = {.effects = effects, .scene = scene, .dominator = dominator, .seen = seen};
    note_instructions(effects, scene, dominator, dominator->count - 1, dominator->count);
    note_instructions(effects, scene, place.block, 0, place.index);
    RES_PUSH(region.waiting) = place.block;
    bool open = false;
    while (region.waiting.count) {
        block = region.waiting.items[--region.waiting.count];
        open |= res_choices_open_to_outside(scene, place.activation, block);
        for (uint32_t i = 0; i < block->predecessor_count; i++)
            follow_edge(&region, &block->predecessors[i], block);
    }
    g_free(region.waiting.items);
    effects->returns_here = seen[place.block->index];
    if (open)
        note_anything(effects);
    drop_moving_writes(effects);
}

void res_effects_deinit(ResEffects *effects) {
    g_free(effects->writes.items);
    g_free(effects->blocks.items);
}
