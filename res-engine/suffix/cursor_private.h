/* The inside of a ResCursor.
 *
 * It goes back by three means, from coarse to fine: the suffix's checkpoints; checkpoints of its
 * own, at halving distances before the last place that it went back to; and a journal of the latest
 * steps. */
#pragma once

#include "suffix/replay.h"

struct ResCursor {
    ResPosition position; /* the replay's, unless it is 0 */
    ResReplay replay;
    ResMachine *core;  /* the state at position 0 */
    ResMachine *blank; /* knows nothing; NULL except in the proven layer of a whole life */

    ResCheckpoint *start;
    GPtrArray *approach; /* of ResCheckpoint, oldest first */
    ResJournal journal;
    GArray *journaled; /* one entry for each step in the journal, oldest first */

    ResOpValues *values;
    size_t value_capacity;
};

/* These move the replay, and leave the cursor's position alone. */
void res_cursor_place(ResCursor *cursor, ResPosition position);
/* Toward the core, as res_replay_advance does. */
void res_cursor_advance(ResCursor *cursor, ResPosition position);

/* The newest of the suffix's checkpoints at or before @position. */
const ResCheckpoint *res_cursor_checkpoint_before(const ResCursor *cursor, ResPosition position);
/* The one that follows it, or NULL. */
const ResCheckpoint *res_cursor_checkpoint_after(const ResCursor *cursor, ResPosition position);
