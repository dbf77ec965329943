/* What the files of the walker share. */
#pragma once

#include "search/walker.h"

/* Begins to undo @steps steps, or something between two steps if that is 0. */
void res_walker_begin(ResWalker *walker, uint64_t steps, bool unrun);

/* The register is being written: takes its term, if anything later depends on it. */
ResTerm res_walker_take(ResWalker *walker, ResRegister slot);
void res_walker_forget(ResWalker *walker, const ResRegisterSet *registers);
void res_walker_observe(ResWalker *walker, ResRegister slot, ResBits bits);

/* Undoes instruction @index of @block, which went on to @next_pc, or anywhere if that is 0. */
void res_walker_unstep(ResWalker *walker, const ResBlock *block, uint32_t index, uint64_t next_pc);
void res_walker_undo_system_call(ResWalker *walker, const ResBlock *block, uint32_t index);
void res_walker_undo_summary(ResWalker *walker, const ResMove *move);
void res_walker_undo_signal(ResWalker *walker, const ResMove *move);
/* Undoes a handler that ran just before the place, and returned. */
void res_walker_undo_interruption(ResWalker *walker);
void res_walker_undo_partial(ResWalker *walker);
void res_walker_undo_splice(ResWalker *walker, const ResMove *move);

/* sites.c: each moves the place in the ring, if there is one. */
void res_walker_undo_commit(ResWalker *walker, const ResSite *site, const ResInstruction *commit);
/* The walker has yet to go back over the stretch. */
void res_walker_hide_stretch(ResWalker *walker, const ResEffects *effects);
/* The walker has gone back over this summary, which is no stretch. */
void res_walker_hide_call(ResWalker *walker, const ResMove *move);
/* The walker has come from @later over this move of a region. */
void res_walker_skip_crumbs(ResWalker *walker, const ResMove *move, ResPlace later);

/* Goes into the call that has just returned, or out to its caller, as @activation requires. */
void res_walker_shift(ResWalker *walker, const ResActivation *activation);
/* The stack pointer at the entry of the place's routine, or 0. */
ResTerm res_walker_entry_sp(ResWalker *walker);
/* Works out the stack pointer at the place from its height. */
void res_walker_anchor(ResWalker *walker);
/* Notes that @slot is being saved at the stack pointer plus @offset. */
void res_walker_note_save(ResWalker *walker, ResRegister slot, uint64_t offset);

static inline ResTerm res_walker_constant(ResWalker *walker, uint64_t value) {
    return res_solver_term(&walker->snapshot.solver, res_bits_exact(value));
}

static inline ResTerm res_walker_offset(ResWalker *walker, ResTerm term, int64_t offset) {
    return res_solver_compute(&walker->snapshot.solver, RES_OP_ADD, 64, term,
                              res_walker_constant(walker, (uint64_t)offset));
}
