#include "analysis/layers.h"

#include "analysis/value.h"
#include "suffix/suffix_private.h"

ResLayers res_layers(ResSuffix *suffix, ResGrade worst) {
    return (ResLayers){
        .suffix = suffix, .core = res_code_core(res_suffix_code(suffix)), .worst = worst};
}

void res_layers_deinit(ResLayers *layers) {
    for (ResGrade layer = 0; layer < RES_GRADE_COUNT; layer++)
        g_clear_pointer(&layers->cursors[layer], res_cursor_free);
}

ResGrade res_position_grade(const ResSuffix *suffix, ResPosition position) {
    return position ? res_suffix_segment_at(suffix, position)->grade : RES_PROVEN;
}

int res_position_lwp(const ResSuffix *suffix, ResPosition position) {
    return position ? res_suffix_segment_at(suffix, position)->lwp
                    : res_core_thread(res_code_core(res_suffix_code(suffix)), 0)->lwp;
}

ResCursor *res_layers_cursor(ResLayers *layers, ResGrade layer, ResPosition position) {
    if (!layers->cursors[layer])
        layers->cursors[layer] = res_cursor_new(layers->suffix, layer);
    if (res_cursor_position(layers->cursors[layer]) != position)
        res_cursor_seek(layers->cursors[layer], position);
    return layers->cursors[layer];
}

ResState res_layers_state(ResLayers *layers, ResGrade layer, ResPosition position) {
    return res_cursor_state(layers->core, res_layers_cursor(layers, layer, position));
}

ResState res_layers_thread_state(ResLayers *layers, ResGrade layer, int lwp, ResPosition position) {
    ResPosition own = res_suffix_step_from(layers->suffix, lwp, position);
    ResState state = res_layers_state(layers, layer, own);
    if (!own)
        state.registers = &res_suffix_find_thread(layers->suffix, lwp)->registers;
    return state;
}

char *res_layers_describe(ResLayers *layers, ResPosition position, ResDescriber *describe,
                          const void *subject, ResGrade *grade) {
    /* A layer does not run a step of a worse grade, so there its values are out of date. */
    ResGrade layer = res_position_grade(layers->suffix, position);
    if (layer > layers->worst)
        return NULL;
    ResState state = res_layers_state(layers, layers->worst, position);
    char *text = describe(&state, subject);
    for (layer = MAX(layer, *grade); text && layer < layers->worst; layer++) {
        state = res_layers_state(layers, layer, position);
        g_autofree char *better = describe(&state, subject);
        if (g_strcmp0(better, text) == 0)
            break;
    }
    if (text)
        *grade = layer;
    return text;
}

char *res_layers_describe_thread(ResLayers *layers, int lwp, ResPosition position,
                                 ResDescriber *describe, const void *subject, ResGrade *grade) {
    if (position || lwp == res_position_lwp(layers->suffix, 0))
        return res_layers_describe(layers, position, describe, subject, grade);
    const ResState core = res_layers_thread_state(layers, RES_PROVEN, lwp, 0);
    return describe(&core, subject);
}
