#include "suffix/replay.h"

#include "ir/machine_private.h"
#include "suffix/path.h"

static ResMemory *first_memory(const ResSuffix *suffix, ResGrade layer) {
    if (suffix->imagined_memory && layer == RES_GUESSED)
        return res_memory_fork(suffix->imagined_memory);
    ResMemory *memory =
        res_memory_new(res_code_core(suffix->code), res_layer_shared(suffix, layer));
    if (res_layer_is_unpinned(suffix, layer))
        res_memory_unpin(memory);
    res_memory_forget(memory, RES_RANGE_ALL);
    return memory;
}

void res_replay_init(ResReplay *replay, const ResSuffix *suffix, ResGrade layer, bool *redundant) {
    ResMemory *memory = first_memory(suffix, layer);
    ResTrack track = res_track_at(suffix, res_suffix_steps(suffix));
    ResRegisters unknown = {.pc = track.pc};
    *replay = (ResReplay){.suffix = suffix,
                          .layer = layer,
                          .machine = res_machine_new(suffix->code, &unknown, memory),
                          .track = track};
    replay->redundant = redundant;
    if (res_suffix_thread_count(suffix) > 1) {
        replay->thread = res_suffix_segment(suffix, track.segment)->thread;
        replay->parked = g_new0(ResRegisters, res_suffix_thread_count(suffix));
    }
    res_replay_take_facts(replay, true);
}

void res_replay_deinit(ResReplay *replay) {
    res_machine_free(replay->machine);
    g_free(replay->parked);
}

static void compare_registers_with_core(ResReplay *replay, int lwp) {
    const ResRegisters *core = &res_suffix_find_thread(replay->suffix, lwp)->registers;
    for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++)
        if (res_bits_conflict(replay->machine->slots[slot], core->slots[slot]))
            res_replay_note_conflict(replay, replay->track.position, false, slot);
}

void res_replay_switch(ResReplay *replay) {
    const ResSuffix *suffix = replay->suffix;
    size_t next = replay->track.segment;
    if (!replay->track.position) {
        if (res_suffix_steps(suffix))
            compare_registers_with_core(replay, res_suffix_segment(suffix, 0)->lwp);
        return;
    }
    if (res_suffix_segment(suffix, next)->thread == replay->thread)
        return;
    if (res_suffix_ends_thread(suffix, next + 1))
        compare_registers_with_core(replay, res_suffix_segment(suffix, next + 1)->lwp);
    replay->parked[replay->thread] = replay->machine->registers;
    replay->thread = res_suffix_segment(suffix, next)->thread;
    replay->machine->registers = replay->parked[replay->thread];
    replay->machine->pc = replay->track.pc;
}

void res_replay_note_conflict(ResReplay *replay, ResPosition position, bool in_memory,
                              uint64_t where) {
    if (!replay->conflicted)
        replay->conflict = (ResConflict){replay->layer, position, in_memory, where};
    replay->conflicted = true;
}

static ResSlot deciding_slot(const ResInstruction *instruction) {
    return instruction->control == RES_CONTROL_BRANCH ? RES_SLOT_CONDITION : RES_SLOT_TARGET;
}

static bool watch_access(void *context, G_GNUC_UNUSED const ResInstruction *by, ResRange range,
                         bool writes) {
    ResWatching *watching = context;
    unsigned kind = writes ? RES_WATCH_WRITE : RES_WATCH_READ;
    for (size_t i = 0; i < watching->count && !watching->triggered; i++) {
        if ((watching->watches[i].kinds & kind) &&
            res_range_overlaps(watching->watches[i].range, range)) {
            watching->triggered = true;
            watching->index = i;
        }
    }
    return !watching->triggered;
}

static ResObserver observer_of(const ResReplay *replay) {
    if (replay->observer)
        return *replay->observer;
    return (ResObserver){.access = replay->watching ? watch_access : NULL,
                         .context = replay->watching};
}

static void run_one_step(ResReplay *replay, const ResSegment *segment) {
    ResMachine *machine = replay->machine;
    ResPosition position = replay->track.position;
    const ResInstruction *instruction = res_code_at(machine->code, replay->track.pc);
    res_track_step(&replay->track, replay->suffix);
    replay->work++;
    if (!instruction)
        return;
    ResRun run = {.observer = observer_of(replay), .journal = replay->journal};
    res_machine_walk(machine, instruction, &run);
    replay->unknown_stores += run.counts.unknown_stores;
    if (segment->summary == RES_SUMMARY_NONE &&
        res_bits_conflict(res_machine_outcome(machine, instruction),
                          res_bits_exact(position == res_segment_end(segment) + 1
                                             ? segment->next_pc
                                             : replay->track.pc)))
        res_replay_note_conflict(replay, position, false, deciding_slot(instruction));
}

typedef struct {
    ResPathReader path;
    const ResInstruction *strayed; /* the transfer that contradicts the path */
} Steering;

static bool steer(void *context, const ResInstruction *from, ResBits outcome, uint64_t *to) {
    Steering *steering = context;
    if (G_LIKELY(res_path_next_inline(&steering->path, from, to) &&
                 !res_bits_conflict(outcome, res_bits_exact(*to))))
        return true;
    steering->strayed = from;
    return false;
}

/* None of the steps before @position may be the newest of its segment. */
static void run_steps(ResReplay *replay, ResPosition position) {
    ResTrack *track = &replay->track;
    Steering steering = {track->path, NULL};
    ResObserver observer = observer_of(replay);
    ResRunCounts counts = {0};
    ResHalt halt = res_machine_follow(replay->machine, track->position - position, steer, &steering,
                                      &observer, &counts);
    /* Without an instruction the path is broken, as the check has said; the pc stays. */
    track->position = halt == RES_HALT_FAULT ? position : track->position - counts.steps;
    track->pc = replay->machine->pc;
    track->path = steering.path;
    replay->work += counts.steps;
    replay->unknown_stores += counts.unknown_stores;
    if (steering.strayed)
        res_replay_note_conflict(replay, track->position + 1, false,
                                 deciding_slot(steering.strayed));
}

static ResPosition next_fact_position(const ResReplay *replay) {
    const GArray *facts = replay->suffix->facts[replay->layer];
    return replay->next_fact < facts->len
               ? g_array_index(facts, ResFact, replay->next_fact).position
               : 0;
}

void res_replay_advance(ResReplay *replay, ResPosition position) {
    ResTrack *track = &replay->track;
    while (track->position > position && !(replay->watching && replay->watching->triggered)) {
        const ResSegment *segment = res_suffix_segment(replay->suffix, track->segment);
        ResPosition end = res_segment_end(segment);
        ResPosition stop = MAX(MAX(position, end), next_fact_position(replay));
        bool runs = res_layer_runs(replay->layer, segment);
        if (!runs)
            res_track_seek(track, replay->suffix, stop);
        else if (replay->journal || track->position == stop + 1)
            run_one_step(replay, segment);
        else
            run_steps(replay, MAX(stop, end + 1));
        replay->machine->pc = track->pc;
        res_replay_take_facts(replay, !runs || segment->summary != RES_SUMMARY_NONE);
        if (track->position == end)
            res_replay_switch(replay);
    }
}

static size_t parked_size(const ResReplay *replay) {
    return replay->parked ? res_suffix_thread_count(replay->suffix) * sizeof(ResRegisters) : 0;
}

ResCheckpoint *res_checkpoint_new(ResReplay *replay) {
    ResCheckpoint *checkpoint = g_new(ResCheckpoint, 1);
    checkpoint->track = replay->track;
    checkpoint->registers = replay->machine->registers;
    checkpoint->thread = replay->thread;
    checkpoint->parked = g_memdup2(replay->parked, parked_size(replay));
    checkpoint->pages = res_memory_save(replay->machine->memory);
    return checkpoint;
}

ResCheckpoint *res_checkpoint_copy(const ResCheckpoint *checkpoint) {
    res_pages_ref(checkpoint->pages);
    return g_memdup2(checkpoint, sizeof *checkpoint);
}

void res_checkpoint_free(ResCheckpoint *checkpoint) {
    res_pages_unref(checkpoint->pages);
    g_free(checkpoint->parked);
    g_free(checkpoint);
}

size_t res_first_fact_after(const GArray *facts, ResPosition position) {
    size_t low = 0, high = facts->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (g_array_index(facts, ResFact, middle).position < position)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void res_replay_restore(ResReplay *replay, const ResCheckpoint *checkpoint) {
    replay->track = checkpoint->track;
    replay->machine->registers = checkpoint->registers;
    replay->thread = checkpoint->thread;
    if (replay->parked)
        memcpy(replay->parked, checkpoint->parked, parked_size(replay));
    res_memory_revert(replay->machine->memory, checkpoint->pages);
    replay->next_fact =
        res_first_fact_after(replay->suffix->facts[replay->layer], replay->track.position);
}
