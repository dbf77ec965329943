/* The state at any position, in the best layer that can answer. */
#pragma once

#include "corefile/state.h"
#include "suffix/cursor.h"

typedef struct {
    ResSuffix *suffix;
    ResCore *core;
    ResGrade worst;                      /* no worse layer is asked */
    ResCursor *cursors[RES_GRADE_COUNT]; /* made on first use */
} ResLayers;

ResLayers res_layers(ResSuffix *suffix, ResGrade worst);
void res_layers_deinit(ResLayers *layers);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ResLayers, res_layers_deinit)

/* That of step @position; the core is proven. */
ResGrade res_position_grade(const ResSuffix *suffix, ResPosition position);
/* The thread that takes step @position; at the core, the one that took the last. */
int res_position_lwp(const ResSuffix *suffix, ResPosition position);

/* Each is valid until that layer is asked about another position. */
ResCursor *res_layers_cursor(ResLayers *layers, ResGrade layer, ResPosition position);
ResState res_layers_state(ResLayers *layers, ResGrade layer, ResPosition position);
/* As thread @lwp finds it at its next step from @position on, or else in the core. */
ResState res_layers_thread_state(ResLayers *layers, ResGrade layer, int lwp, ResPosition position);

/* Gives newly allocated text, or NULL if @state does not show enough. */
typedef char *ResDescriber(const ResState *state, const void *subject);
/* What @describe says in the worst layer, which knows most; or NULL.  @grade is lowered to that of
 * the best layer that says the same. */
char *res_layers_describe(ResLayers *layers, ResPosition position, ResDescriber *describe,
                          const void *subject, ResGrade *grade);
/* The same, where @position is a step of thread @lwp, or 0 for that thread in the core. */
char *res_layers_describe_thread(ResLayers *layers, int lwp, ResPosition position,
                                 ResDescriber *describe, const void *subject, ResGrade *grade);
