/* From any place to the nearest one in the user's own code. */
#include "analysis/place.h"
#include "analysis/value.h"
#include "analysis/why/explanation.h"

/* Enough to get from abort, through a C++ runtime and a handler, to the user's code. */
enum { FRAMES_SEARCHED = 64 };

ResState why_state(ResTrail *trail, ResGrade layer, ResPosition position) {
    ResState state = res_cursor_state(trail->core, res_trail_cursor(trail, layer, position));
    if (trail->interrupted && position == trail->interrupted_at)
        state.registers = res_machine_registers(trail->interrupted);
    return state;
}

bool why_site_of_code(ResTrail *trail, uint64_t pc, Site *site) {
    *site = (Site){.pc = pc};
    return res_trail_own_line(trail, pc, &site->function, &site->line);
}

static const char *function_name(ResCore *core, uint64_t pc) {
    ResSymbol symbol;
    const ResFde *fde = res_core_fde_at(core, pc);
    return !fde                                    ? NULL
           : res_core_symbol_at(core, pc, &symbol) ? symbol.name
                                                   : res_core_import_name(core, fde->range.start);
}

static void note_call(ResTrail *trail, Site *site, const ResInstruction *call, uint64_t inner_pc) {
    site->is_call = true;
    if (!call || !res_trail_is_library(trail, inner_pc))
        return;
    site->callee = res_trail_callee_name(trail, call);
    if (!call->indirect && !res_trail_is_library(trail, call->target))
        site->via = g_steal_pointer(&site->callee);
    if (!site->callee)
        site->callee = function_name(trail->core, inner_pc);
}

char *why_callee_text(const Site *site) {
    g_autofree char *callee = site->callee ? res_abbreviate(res_symbol_text(site->callee)) : NULL;
    g_autofree char *via = site->via ? res_abbreviate(res_symbol_text(site->via)) : NULL;
    return via ? g_strconcat(via, ", and by a tail call ", callee ? callee : "a library", NULL)
               : g_steal_pointer(&callee);
}

Site why_site_of_state(ResTrail *trail, const ResState *state) {
    Site innermost, site;
    ResFrame frame = res_frame_innermost(state->registers), caller;
    if (why_site_of_code(trail, frame.pc, &innermost))
        return innermost;
    for (unsigned i = 0; i < FRAMES_SEARCHED && res_frame_caller(state, &frame, i == 0, &caller);
         i++, frame = caller) {
        const ResInstruction *call =
            caller.interrupted ? NULL : res_flow_call_before(trail->flow, caller.pc);
        if (why_site_of_code(trail, call ? call->address : caller.pc, &site)) {
            note_call(trail, &site, call, res_frame_pc(&frame, i == 0));
            return site;
        }
    }
    return innermost;
}

Site why_site_of_step(ResTrail *trail, ResPosition position) {
    Site site;
    ResPosition outer = position;
    if (res_trail_step_out_to_own(trail, &outer)) {
        why_site_of_code(trail, res_trail_pc(trail, outer), &site);
        if (outer != position)
            note_call(trail, &site, res_trail_instruction(trail, outer),
                      res_trail_pc_after(trail, outer));
    } else {
        ResState state = why_state(trail, RES_GUESSED, position);
        site = why_site_of_state(trail, &state);
    }
    site.has_position = true;
    site.position = outer;
    return site;
}

bool why_sites_share_line(const Site *a, const Site *b) {
    if (!a->line.file || !b->line.file)
        return a->pc == b->pc;
    return a->line.line == b->line.line && g_str_equal(a->line.file, b->line.file);
}
