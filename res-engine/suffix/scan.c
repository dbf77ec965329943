/* Moves a cursor to the next breakpoint or watchpoint, in either direction.
 *
 * The history is searched in stretches, each of them forward: by a track for pcs, and by replay
 * only if there are watches.  Stretches grow, so that a stop costs in proportion to its distance.
 */
#include "suffix/cursor_private.h"
#include "suffix/format.h"

enum { FIRST_STRETCH = 16, STRETCH_GROWTH = 4 };
/* Also the steps between two looks at whether the user has interrupted. */
enum { LONGEST_STRETCH = 1 << 20 };

typedef struct {
    ResCursor *cursor;
    const ResScan *scan;
    ResPcFilter filter;
    /* The latest stop found. */
    bool found, by_watch;
    ResPosition position;
    size_t watch;
} Scanner;

static bool filters_pcs(const ResScan *scan) {
    return scan->breakpoint_count > 0 || scan->within.start < scan->within.end;
}

/* Runs toward @position.  True if a watch stopped the replay, just after the access. */
static bool advance_watching(Scanner *scanner, ResPosition position) {
    ResWatching watching = {scanner->scan->watches, scanner->scan->watch_count, false, 0};
    scanner->cursor->replay.watching = &watching;
    res_cursor_advance(scanner->cursor, position);
    scanner->cursor->replay.watching = NULL;
    if (watching.triggered) {
        scanner->found = scanner->by_watch = true;
        scanner->watch = watching.index;
    }
    return watching.triggered;
}

static ResTrack track_at(const Scanner *scanner, ResPosition position) {
    const ResReplay *replay = &scanner->cursor->replay;
    return replay->track.position == position ? replay->track
                                              : res_track_at(replay->suffix, position);
}

/* Each of these two moves the scanner's position to the nearest stop, or else to @end. */

static void scan_forward(Scanner *scanner, ResPosition end) {
    ResReplay *replay = &scanner->cursor->replay;
    if (filters_pcs(scanner->scan)) {
        ResTrack track = track_at(scanner, scanner->position);
        scanner->found = res_track_find(&track, replay->suffix, end, &scanner->filter);
        end = track.position;
    }
    if (scanner->scan->watch_count > 0 && advance_watching(scanner, end))
        end = replay->track.position;
    scanner->position = end;
}

static bool facts_touch(const ResReplay *replay, ResPosition oldest, ResPosition newest,
                        ResRange range) {
    const GArray *facts = replay->suffix->facts[replay->layer];
    for (size_t i = res_first_fact_after(facts, oldest); i < facts->len; i++) {
        const ResFact *fact = &g_array_index(facts, ResFact, i);
        if (fact->position < newest)
            break;
        if (res_fact_is_in_memory(fact->kind) &&
            res_range_overlaps(range, res_range(fact->where, fact->size)))
            return true;
    }
    return false;
}

/* Whether the checkpoints around the steps from @oldest to @newest leave room for a watch to
 * trigger.  A store to shared or constant memory leaves no trace, so it takes a whole life. */
static bool may_trigger(const Scanner *scanner, ResPosition oldest, ResPosition newest) {
    const ResReplay *replay = &scanner->cursor->replay;
    const ResCheckpoint *before = res_cursor_checkpoint_before(scanner->cursor, oldest),
                        *after = res_cursor_checkpoint_after(scanner->cursor, oldest);
    if (!res_layer_is_unpinned(replay->suffix, replay->layer) || !after ||
        after->track.position > newest)
        return true;
    for (size_t i = 0; i < scanner->scan->watch_count; i++) {
        const ResWatch *watch = &scanner->scan->watches[i];
        if (watch->kinds & RES_WATCH_READ ||
            res_pages_written(after->pages, before->pages, watch->range) ||
            facts_touch(replay, oldest, newest, watch->range))
            return true;
    }
    return false;
}

static void scan_backward(Scanner *scanner, ResPosition end) {
    ResReplay *replay = &scanner->cursor->replay;
    ResPosition from = scanner->position;
    scanner->position = end;
    /* Close by, the journal has the track at hand. */
    if (end - from <= FIRST_STRETCH)
        res_cursor_place(scanner->cursor, end);
    if (filters_pcs(scanner->scan)) {
        ResTrack track = track_at(scanner, end);
        scanner->found = res_pc_filter_matches(&scanner->filter, track.pc);
        while (res_track_find(&track, replay->suffix, from + 1, &scanner->filter)) {
            scanner->found = true;
            scanner->position = track.position;
        }
    }
    if (scanner->scan->watch_count > 0 && may_trigger(scanner, end, from)) {
        res_cursor_place(scanner->cursor, scanner->position);
        while (advance_watching(scanner, from))
            scanner->position = replay->track.position + 1;
    }
}

/* A stretch that begins at a checkpoint is replayed only once. */
static ResPosition stretch_before(const Scanner *scanner, uint64_t length, ResPosition bound) {
    ResPosition from = scanner->position, end = from + MIN(length, bound - from);
    if (length <= FIRST_STRETCH)
        return end;
    /* Where checkpoints are far apart, each stretch between two would be replayed from the first.
     */
    if (length == LONGEST_STRETCH && scanner->scan->watch_count > 0)
        end = bound;
    return MIN(end, res_cursor_checkpoint_before(scanner->cursor, from + 1)->track.position);
}

static ResScanStop reason(const Scanner *scanner) {
    if (scanner->by_watch)
        return RES_SCAN_WATCH;
    uint64_t pc = res_cursor_registers(scanner->cursor)->pc;
    return res_pc_filter_breaks_at(&scanner->filter, pc) ? RES_SCAN_BREAKPOINT : RES_SCAN_LEFT;
}

ResScanStop res_cursor_scan(ResCursor *cursor, const ResScan *scan, size_t *watch) {
    Scanner scanner = {.cursor = cursor,
                       .scan = scan,
                       .filter = {scan->breakpoints, scan->breakpoint_count, scan->within},
                       .position = cursor->position};
    ResPosition bound = MIN(scan->bound, cursor->start->track.position);
    bool interrupted = false;
    for (uint64_t length = FIRST_STRETCH;
         scanner.position != bound && !scanner.found && !interrupted;
         length = MIN(length * STRETCH_GROWTH, LONGEST_STRETCH)) {
        if (bound > scanner.position)
            scan_backward(&scanner, stretch_before(&scanner, length, bound));
        else
            scan_forward(&scanner, scanner.position - MIN(length, scanner.position - bound));
        interrupted = !scanner.found && scanner.position != bound && scan->interrupted &&
                      scan->interrupted(scan->context);
    }
    res_cursor_seek(cursor, scanner.position);
    if (!scanner.found)
        return interrupted ? RES_SCAN_INTERRUPTED : RES_SCAN_BOUND;
    if (scanner.by_watch)
        *watch = scanner.watch;
    return reason(&scanner);
}
