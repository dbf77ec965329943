#include "search/assemble.h"

#include "search/facts.h"
#include "search/pieces.h"
#include "search/splice.h"
#include "x86/abi.h"

/* Each one costs a replay. */
enum { MAX_EXCUSES = 32 };

typedef struct {
    ResSuffix *suffix;
    ResScene *scene;
    const ResPieces *pieces;
} Assembly;

static ResSegment segment_of(const Assembly *assembly, const ResPiece *oldest, uint64_t steps) {
    return (ResSegment){.lwp = assembly->scene->thread->lwp,
                        .grade = oldest->grade,
                        .steps = steps,
                        .pc = oldest->move.to.pc};
}

/* Adds the runs from piece @first on that have its grade, and returns how many they are. */
static uint32_t add_runs(const Assembly *assembly, const ResPiece *newest) {
    const ResPiece *oldest = newest, *end = assembly->pieces->items + assembly->pieces->count;
    while (oldest + 1 < end && oldest[1].move.kind == RES_MOVE_RUN &&
           oldest[1].grade == newest->grade)
        oldest++;
    g_autoptr(ResPath) path = res_path_new();
    for (const ResPiece *piece = oldest; piece > newest; piece--)
        res_path_add(path, res_move_last(&piece->move), piece[-1].move.to.pc);
    ResSegment segment =
        segment_of(assembly, oldest, oldest->after + oldest->move.steps - newest->after);
    res_suffix_prepend(assembly->suffix, &segment, path);
    return (uint32_t)(oldest - newest) + 1;
}

/* A summary that begins in a caller passes through the entry of each live frame in between. */
static void add_summary(const Assembly *assembly, const ResPiece *piece,
                        const ResActivation *later) {
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(ResHiddenEntry));
    ResFrames *frames = assembly->scene->frames;
    for (int32_t number = piece->move.to.activation->live - 1;
         later->live >= 0 && number >= later->live; number--) {
        const ResActivation *activation = res_frames_live_place(frames, number).activation;
        if (!activation->routine || !activation->entry_sp)
            break;
        ResHiddenEntry entry = {res_block_start(activation->routine->entry), activation->entry_sp,
                                res_frames_live(frames, number + 1)->pc};
        g_array_append_val(entries, entry);
    }
    ResSegment segment = segment_of(assembly, piece, 1);
    segment.summary = piece->move.summary;
    segment.entries = (const ResHiddenEntry *)entries->data;
    segment.entry_count = entries->len;
    res_suffix_prepend(assembly->suffix, &segment, NULL);
}

static void forget_for_binding(ResSuffix *suffix, ResPosition position, uint64_t sp) {
    for (ResGrade layer = RES_LIKELY; layer <= RES_GUESSED; layer++) {
        for (unsigned slot = 0, end; slot < RES_REGISTER_COUNT; slot = end + 1) {
            for (end = slot; end < RES_REGISTER_COUNT && !res_abi_survives_binding(end);)
                end++;
            if (end > slot)
                res_suffix_add_fact(suffix, layer,
                                    &(ResFact){.position = position,
                                               .kind = RES_FACT_FORGET_REGISTERS,
                                               .where = slot,
                                               .size = end - slot});
        }
        res_suffix_add_fact(suffix, layer,
                            &(ResFact){.position = position,
                                       .kind = RES_FACT_FORGET_MEMORY,
                                       .where = sp - RES_BINDING_STACK_BYTES,
                                       .size = RES_BINDING_STACK_BYTES});
    }
}

void res_assemble_bindings(ResSuffix *suffix, const ResPieces *pieces) {
    for (const ResPiece *piece = pieces->items; piece < pieces->items + pieces->count; piece++) {
        ResPosition position = piece->after;
        for (uint32_t i = piece->move.kind == RES_MOVE_SPLICE ? piece->move.splice->legs.count : 0;
             i-- > 0;) {
            const ResLeg *leg = &piece->move.splice->legs.items[i];
            if (!leg->path)
                forget_for_binding(suffix, position, leg->sp);
            position += leg->steps;
        }
    }
}

static void add_splice(const Assembly *assembly, const ResPiece *piece) {
    const ResSplice *splice = piece->move.splice;
    for (uint32_t i = splice->legs.count; i-- > 0;) {
        const ResLeg *leg = &splice->legs.items[i];
        ResSegment segment = segment_of(assembly, piece, leg->steps);
        segment.pc = leg->pc;
        segment.spliced = true;
        if (!leg->path)
            segment.summary = RES_SUMMARY_BINDING;
        res_suffix_prepend(assembly->suffix, &segment, leg->path);
    }
}

/* The step before a signal stands for its handling too.  Returns false if that was all of @run. */
static bool add_signal(const Assembly *assembly, ResPiece *run) {
    ResPiece last = *run;
    last.move = res_move_part(&run->move, 0, 1);
    ResSegment segment = segment_of(assembly, &last, 1);
    segment.summary = RES_SUMMARY_SIGNAL;
    res_suffix_prepend(assembly->suffix, &segment, NULL);
    run->after++;
    return --run->move.steps;
}

static void add_segments(const Assembly *assembly, ResPieces *pieces) {
    const ResActivation *later = res_frames_live_place(assembly->scene->frames, 0).activation;
    bool signalled = false;
    for (ResPiece *piece = pieces->items; piece < pieces->items + pieces->count; piece++) {
        bool takes_steps = piece->move.steps;
        if (piece->move.kind == RES_MOVE_SUMMARY)
            add_summary(assembly, piece, later);
        else if (piece->move.kind == RES_MOVE_SPLICE)
            add_splice(assembly, piece);
        else if (piece->move.kind == RES_MOVE_RUN && (!signalled || add_signal(assembly, piece)))
            piece += add_runs(assembly, piece) - 1;
        signalled = !takes_steps && (signalled || piece->move.kind == RES_MOVE_SIGNAL);
        later = piece->move.to.activation;
    }
}

static void add_alternatives(ResSuffix *suffix, const ResGrader *grader) {
    uint64_t steps = res_suffix_steps(suffix);
    for (uint32_t i = 0; i < grader->alternatives.count; i++) {
        ResAlternative alternative = grader->alternatives.items[i];
        if (alternative.newest > steps ||
            res_suffix_segment_at(suffix, alternative.newest)->grade == RES_PROVEN)
            continue;
        if (!alternative.oldest || alternative.oldest > steps) {
            alternative.oldest = steps;
            alternative.steps = 0;
        }
        res_suffix_add_alternative(suffix, &alternative);
    }
}

static ResSuffix *assemble(const ResHistory *history, uint64_t *steps) {
    const ResWalker *searched = &history->tree->walker;
    ResSpans proven = {0};
    ResPieces pieces = {0};
    g_auto(ResWalker) prover, likely, guessed;
    res_walker_init(&prover, searched->scene, NULL, RES_PROVEN);
    res_walker_init(&likely, searched->scene, searched->habits, RES_LIKELY);
    res_walker_init(&guessed, searched->scene, searched->habits, RES_GUESSED);
    res_history_find_bindings(history);
    res_prove(&prover, history, &proven);
    res_pieces_cut(&pieces, history, &proven);
    ResPieces graded = pieces;
    for (uint32_t i = pieces.count; i-- > 0;)
        if (pieces.items[i].grade == RES_GUESSED && !pieces.items[i].region)
            graded.count = i;
    uint32_t walked = res_pieces_walk(&graded, &likely);
    if (walked == graded.count)
        walked = res_pieces_walk(&pieces, &guessed);

    Assembly assembly = {NULL, searched->scene, &pieces};
    if (walked < pieces.count) {
        *steps = pieces.items[walked].after;
    } else {
        assembly.suffix = res_suffix_new(searched->scene->code);
        res_pieces_interrupt(&pieces, &prover);
        res_pieces_interrupt(&pieces, &guessed);
        add_segments(&assembly, &pieces);
        res_assemble_bindings(assembly.suffix, &pieces);
        res_facts_add(assembly.suffix, &prover);
        res_facts_add(assembly.suffix, &likely);
        res_facts_add(assembly.suffix, &guessed);
        res_suffix_set_shared(assembly.suffix, &searched->scene->shared);
        res_suffix_set_volatile(assembly.suffix, &searched->scene->contested);
    }
    g_free(proven.items);
    g_free(pieces.items);
    return assembly.suffix;
}

ResSuffix *res_assemble(const ResHistory *history, const ResGrader *grader) {
    ResHistory shorter = *history;
    ResSuffix *suffix;
    while (!(suffix = assemble(&shorter, &shorter.steps)))
        continue;
    add_alternatives(suffix, grader);
    return suffix;
}

bool res_assemble_check(ResSuffix *suffix, ResConflict *conflict) {
    for (unsigned excuses = 0; !res_suffix_check(suffix, conflict); excuses++) {
        if (excuses == MAX_EXCUSES || conflict->layer == RES_PROVEN ||
            (!conflict->in_memory && conflict->where == RES_SLOT_TARGET))
            return false;
        res_suffix_excuse(suffix, conflict);
    }
    return true;
}
