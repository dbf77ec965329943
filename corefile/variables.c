#include "corefile/debug_info.h"
#include "corefile/scope.h"

enum {
    /* Past this many, as in a runaway recursion, a frame's variables have no names. */
    MAX_FRAMES = 4096,
    RED_ZONE = 128,
};

ResScope *res_scope_new(const ResState *state) {
    ResScope *scope = g_new0(ResScope, 1);
    scope->state = *state;
    scope->frames = g_array_new(FALSE, FALSE, sizeof(ResLiveFrame));
    return scope;
}

void res_scope_free(ResScope *scope) {
    g_clear_pointer(&scope->pointees, res_pointees_free);
    g_array_unref(scope->frames);
    g_free(scope);
}

/* Frames */

static bool add_frame(ResScope *scope) {
    size_t count = scope->frames->len;
    ResLiveFrame frame;
    if (!count)
        frame.registers = res_frame_innermost(scope->state.registers);
    else if (count == MAX_FRAMES ||
             !res_frame_caller(&scope->state,
                               &g_array_index(scope->frames, ResLiveFrame, count - 1).registers,
                               count == 1, &frame.registers))
        return false;
    frame.public = (ResScopeFrame){res_frame_pc(&frame.registers, !count),
                                   res_frame_cfa(&scope->state, &frame.registers, !count).value};
    g_array_append_val(scope->frames, frame);
    return true;
}

const ResLiveFrame *res_scope_live_frame(ResScope *scope, size_t index) {
    while (index >= scope->frames->len && !scope->has_all_frames)
        scope->has_all_frames = !add_frame(scope);
    return index < scope->frames->len ? &g_array_index(scope->frames, ResLiveFrame, index) : NULL;
}

bool res_scope_frame(ResScope *scope, size_t index, ResScopeFrame *frame) {
    const ResLiveFrame *live = res_scope_live_frame(scope, index);
    if (live)
        *frame = live->public;
    return live && frame->cfa;
}

static bool find_frame(ResScope *scope, uint64_t address, size_t *index) {
    const ResMapping *mapping = res_core_mapping_at(scope->state.core, address);
    if (!mapping || mapping->module)
        return false;
    const ResLiveFrame *frame;
    for (*index = 0; (frame = res_scope_live_frame(scope, *index)); ++*index) {
        ResBits sp = frame->registers.general[RES_RSP];
        uint64_t lowest = sp.value - (*index == 0 || frame->registers.interrupted ? RED_ZONE : 0);
        /* The kernel's signal frame would seem to span all that lies between two stacks. */
        if (res_bits_is_exact(sp) && lowest <= address && address < frame->public.cfa &&
            res_range_contains(mapping->range, frame->public.cfa - 1))
            return true;
    }
    return false;
}

bool res_scope_frame_holding(ResScope *scope, uint64_t address, ResScopeFrame *frame) {
    size_t index;
    return find_frame(scope, address, &index) && res_scope_frame(scope, index, frame);
}

/* Variables */

static const ResVariable *const *locals_of(ResScope *scope, size_t index) {
    return res_core_locals_at(scope->state.core, res_scope_live_frame(scope, index)->public.pc);
}

const ResVariable *res_scope_variable_in(ResScope *scope, ResRegister slot) {
    for (const ResVariable *const *at = locals_of(scope, 0); *at; at++) {
        ResLocation location = res_scope_locate(scope, 0, *at);
        if (location.kind == RES_LOCATION_REGISTER && location.where == slot)
            return *at;
    }
    return NULL;
}

static bool find_in_frame(ResScope *scope, size_t index, uint64_t address, ResObject *object) {
    for (const ResVariable *const *at = locals_of(scope, index); *at; at++) {
        ResLocation location = res_scope_locate(scope, index, *at);
        const ResType *type = res_variable_type(*at);
        ResRange extent = res_range(location.where, type->size);
        if (location.kind == RES_LOCATION_MEMORY && res_range_contains(extent, address)) {
            *object = (ResObject){
                .extent = extent, .storage = RES_STORAGE_LOCAL, .type = type, .variable = *at};
            return true;
        }
    }
    return false;
}

static bool find_local(ResScope *scope, uint64_t address, ResObject *object) {
    size_t index;
    /* Where rsp is unknown, rbp may still show the innermost frame's variables. */
    if (!find_frame(scope, address, &index))
        return !res_bits_is_exact(scope->state.registers->slots[RES_RSP]) &&
               find_in_frame(scope, 0, address, object);
    /* Parameters that are passed on the stack lie in the caller's part of it. */
    return find_in_frame(scope, index, address, object) ||
           (index > 0 && find_in_frame(scope, index - 1, address, object));
}

static bool find_global(ResScope *scope, uint64_t address, ResObject *object) {
    ResGlobal global;
    if (!res_core_global_at(scope->state.core, address, scope->state.registers->slots[RES_FS_BASE],
                            &global))
        return false;
    *object = (ResObject){.extent = global.range,
                          .storage = RES_STORAGE_GLOBAL,
                          .type = res_variable_type(global.variable),
                          .variable = global.variable};
    return true;
}

/* Names */

bool res_scope_name_variable(ResScope *scope, ResRange range, ResName *name) {
    ResObject object;
    ResSymbol symbol;
    if (find_global(scope, range.start, &object) || find_local(scope, range.start, &object))
        res_object_name(&object, range, name);
    else if (res_core_symbol_at(scope->state.core, range.start, &symbol))
        res_untyped_name(res_symbol_text(symbol.name), symbol.range, range, name);
    else
        return false;
    return true;
}

bool res_scope_name(ResScope *scope, ResRange range, ResName *name) {
    if (res_scope_name_variable(scope, range, name))
        return true;
    const ResObject *pointee = res_scope_pointee_at(scope, range.start);
    if (pointee)
        res_object_name(pointee, range, name);
    return pointee != NULL;
}
