/* Seeks and scans must agree with a naive replay, which notes every position on one pass. */
#include "suffix/cursor.h"
#include "testsuite/unit/recording.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* Long enough for a few checkpoints. */
enum { ROUNDS = 45000 };

static const uint64_t words[] = {RARE_WORD, BUSY_WORD, IDLE_WORD, TABLE + 0x208, FAKE_SP - 16};
enum { WORDS = G_N_ELEMENTS(words) };

typedef struct {
    uint64_t digest;        /* of the state before the step */
    uint8_t touches[WORDS]; /* of ResWatchKind: what the step and the facts after it do */
} Moment;

static Recording recording;
static Moment *moments[RES_GRADE_COUNT]; /* by position */
static uint64_t steps;

static uint64_t pc_at(ResPosition position) {
    return g_array_index(recording.pcs, uint64_t, position);
}

static uint64_t digest_of(const ResRegisters *registers, const ResBits *memory) {
    uint64_t digest = registers->pc;
    for (size_t i = 0; i < RES_DF + WORDS; i++) {
        ResBits bits = i < WORDS ? memory[i] : registers->slots[i - WORDS];
        digest = (digest * 1000003 + bits.value) * 1000003 + bits.known;
    }
    return digest;
}

/* The naive replay */

static void load_words(ResMachine *machine, ResBits *loaded) {
    for (size_t i = 0; i < WORDS; i++)
        loaded[i] = res_memory_load(res_machine_memory(machine), words[i], 8);
}

static void apply_fact(ResMachine *machine, const ResFact *fact) {
    ResMemory *memory = res_machine_memory(machine);
    ResBits *slots = res_machine_registers(machine)->slots;
    switch (fact->kind) {
    case RES_FACT_REGISTER:
        slots[fact->where] = res_bits_merge(slots[fact->where], fact->bits);
        break;
    case RES_FACT_MEMORY: res_memory_store(memory, fact->where, 8, fact->bits); break;
    case RES_FACT_FORGET_REGISTERS: *res_machine_registers(machine) = (ResRegisters){0}; break;
    case RES_FACT_FORGET_MEMORY: res_memory_forget(memory, RES_RANGE_ALL); break;
    default: res_memory_restore(memory, res_range(fact->where, fact->size));
    }
}

static bool note_access(void *moment, const ResInstruction *by G_GNUC_UNUSED, ResRange range,
                        bool writes) {
    for (size_t i = 0; i < WORDS; i++)
        if (res_range_overlaps(range, res_range(words[i], 8)))
            ((Moment *)moment)->touches[i] |= writes ? RES_WATCH_WRITE : RES_WATCH_READ;
    return true;
}

static bool go_anywhere(void *context G_GNUC_UNUSED, const ResInstruction *from G_GNUC_UNUSED,
                        ResBits outcome G_GNUC_UNUSED, uint64_t *to) {
    *to = 0;
    return true;
}

static bool layer_runs(ResGrade layer, ResPosition position) {
    const ResSegment *segment = res_suffix_segment_at(recording.suffix, position);
    return segment && segment->grade <= layer && !segment->summary;
}

static Moment *replay_naively(ResGrade layer) {
    Moment *all = g_new0(Moment, steps + 2);
    g_autoptr(ResMachine) machine =
        res_machine_new(recording.code, &(ResRegisters){0}, res_memory_new(recording.core, NULL));
    res_memory_forget(res_machine_memory(machine), RES_RANGE_ALL);
    size_t count = 0, next = 0;
    const ResFact *facts = res_suffix_facts(recording.suffix, layer, &count);
    for (ResPosition position = steps + 1; position-- > 0;) {
        ResBits before[WORDS], after[WORDS];
        load_words(machine, before);
        for (; next < count && facts[next].position == position; next++)
            apply_fact(machine, &facts[next]);
        load_words(machine, after);
        for (size_t i = 0; i < WORDS; i++)
            if ((before[i].value != after[i].value || before[i].known != after[i].known) &&
                !layer_runs(layer, position + 1))
                all[position + 1].touches[i] |= RES_WATCH_WRITE;

        res_machine_registers(machine)->pc = pc_at(position);
        all[position].digest = digest_of(res_machine_registers(machine), after);
        const ResObserver observer = {.access = note_access, .context = &all[position]};
        if (layer_runs(layer, position))
            res_machine_follow(machine, 1, go_anywhere, NULL, &observer, &(ResRunCounts){0});
    }
    ResBits end[WORDS];
    res_memory_restore(res_machine_memory(machine), RES_RANGE_ALL);
    load_words(machine, end);
    all[0].digest = digest_of(&res_core_thread(recording.core, 0)->registers, end);
    return all;
}

/* The naive replay comes first, so it has the facts that the check then drops. */
static int record(void **state G_GNUC_UNUSED) {
    recording = recording_new(ROUNDS);
    steps = res_suffix_steps(recording.suffix);
    for (ResGrade layer = 0; layer < RES_GRADE_COUNT; layer++)
        moments[layer] = replay_naively(layer);
    ResConflict conflict;
    return !res_suffix_check(recording.suffix, &conflict);
}

static int clean_up(void **state G_GNUC_UNUSED) {
    for (ResGrade layer = 0; layer < RES_GRADE_COUNT; layer++)
        g_free(moments[layer]);
    recording_deinit(&recording);
    return 0;
}

/* Seeks */

static void assert_at(ResCursor *cursor, ResGrade layer, ResPosition position) {
    assert_int_equal(res_cursor_position(cursor), position);
    assert_int_equal(res_cursor_registers(cursor)->pc, pc_at(position));
    ResBits memory[WORDS];
    for (size_t i = 0; i < WORDS; i++)
        memory[i] = res_cursor_load(cursor, words[i], 8);
    assert_int_equal(digest_of(res_cursor_registers(cursor), memory),
                     moments[layer][position].digest);
}

/* At any scale of distance from @position, or from the edge of a segment. */
static ResPosition somewhere_near(ResPosition position, GRand *random) {
    size_t segments = res_suffix_segment_count(recording.suffix);
    if (g_rand_int(random) % 8 == 0)
        position = res_suffix_segment(recording.suffix, g_rand_int(random) % segments)->position;
    uint64_t distance = g_rand_int(random) % (1U << g_rand_int(random) % 21);
    return g_rand_boolean(random) ? MIN(position + distance, steps)
                                  : position - MIN(distance, position);
}

static void seeks_anywhere(void **state G_GNUC_UNUSED) {
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (ResGrade layer = 0; layer < RES_GRADE_COUNT; layer++) {
        g_autoptr(ResCursor) cursor = res_cursor_new(recording.suffix, layer);
        assert_at(cursor, layer, 0);
        for (int i = 0; i < 400; i++) {
            ResPosition position = somewhere_near(res_cursor_position(cursor), random);
            res_cursor_seek(cursor, position);
            assert_at(cursor, layer, position);
        }
        res_cursor_seek(cursor, UINT64_MAX);
        assert_at(cursor, layer, steps);
    }
}

static void steps_all_the_way_back_and_forth(void **state G_GNUC_UNUSED) {
    g_autoptr(ResCursor) cursor = res_cursor_new(recording.suffix, RES_LIKELY);
    for (uint64_t i = 0; i <= 2 * steps; i++) {
        ResPosition position = MIN(i, 2 * steps - i);
        res_cursor_seek(cursor, position);
        assert_at(cursor, RES_LIKELY, position);
    }
}

static void inspects_a_step_without_taking_it(void **state G_GNUC_UNUSED) {
    g_autoptr(ResCursor) cursor = res_cursor_new(recording.suffix, RES_LIKELY);
    unsigned stores = 0;
    for (ResPosition position = 1; position < steps; position += 997) {
        res_cursor_seek(cursor, position);
        size_t count = 0;
        const ResOpValues *values = res_cursor_inspect(cursor, &count);
        assert_at(cursor, RES_LIKELY, position);
        assert_int_equal(count, layer_runs(RES_LIKELY, position)
                                    ? res_code_at(recording.code, pc_at(position))->op_count
                                    : 0);
        res_cursor_seek(cursor, position - 1);
        for (size_t i = 0; i < count; i++) {
            if (values[i].op->code != RES_IR_STORE)
                continue;
            ResBits stored = res_cursor_load(cursor, values[i].address.value, 8);
            assert_memory_equal(&stored, &values[i].result, sizeof stored);
            stores++;
        }
    }
    assert_true(stores > 10);
}

/* Scans */

static bool watch_triggers(const ResWatch *watch, const Moment *moment) {
    size_t word = 0;
    while (words[word] != watch->range.start)
        word++;
    return moment->touches[word] & watch->kinds;
}

static ResScanStop scan_naively(const ResScan *scan, ResGrade layer, ResPosition *position) {
    while (*position != scan->bound) {
        ResPosition step = scan->bound > *position ? ++*position : (*position)--;
        uint64_t pc = pc_at(*position);
        for (size_t i = 0; i < scan->watch_count; i++)
            if (watch_triggers(&scan->watches[i], &moments[layer][step]))
                return RES_SCAN_WATCH;
        for (size_t i = 0; i < scan->breakpoint_count; i++)
            if (scan->breakpoints[i] == pc)
                return RES_SCAN_BREAKPOINT;
        if (scan->within.end && !res_range_contains(scan->within, pc))
            return RES_SCAN_LEFT;
    }
    return RES_SCAN_BOUND;
}

static ResScanStop compare_scan(ResCursor *cursor, ResGrade layer, GRand *random) {
    uint64_t breakpoints[2];
    ResWatch watches[2];
    for (size_t i = 0; i < 2; i++) {
        breakpoints[i] = FAKE_CODE + g_rand_int(random) % recording.code_size;
        watches[i] = (ResWatch){res_range(words[g_rand_int(random) % WORDS], 8),
                                g_rand_int_range(random, 1, 4)};
    }
    ResPosition from = res_cursor_position(cursor), expected = from;
    ResScan scan = {.breakpoints = breakpoints,
                    .breakpoint_count = g_rand_int(random) % 3,
                    .watches = watches,
                    .watch_count = g_rand_int(random) % 3,
                    .bound = somewhere_near(from, random)};
    if (g_rand_int(random) % 4 == 0)
        scan.within = (ResRange){FAKE_CODE, breakpoints[1] + 1};
    size_t watch = SIZE_MAX;
    ResScanStop stop = res_cursor_scan(cursor, &scan, &watch);
    assert_int_equal(stop, scan_naively(&scan, layer, &expected));
    assert_at(cursor, layer, expected);
    if (stop == RES_SCAN_WATCH)
        assert_true(watch_triggers(&watches[watch], &moments[layer][expected + (expected < from)]));
    return stop;
}

static void scans_to_the_nearest_stop(void **state G_GNUC_UNUSED) {
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    unsigned stops[RES_SCAN_INTERRUPTED + 1] = {0};
    for (ResGrade layer = 0; layer < RES_GRADE_COUNT; layer++) {
        g_autoptr(ResCursor) cursor = res_cursor_new(recording.suffix, layer);
        for (int i = 0; i < 600; i++) {
            if (i % 8 == 7)
                res_cursor_seek(cursor, somewhere_near(res_cursor_position(cursor), random));
            stops[compare_scan(cursor, layer, random)]++;
        }
    }
    for (ResScanStop stop = 0; stop < RES_SCAN_INTERRUPTED; stop++)
        assert_true(stops[stop] > 50);
}

static bool after_a_few_calls(void *calls) {
    return ++*(int *)calls == 4;
}

static void an_interrupted_scan_stops_at_a_true_state(void **state G_GNUC_UNUSED) {
    g_autoptr(ResCursor) cursor = res_cursor_new(recording.suffix, RES_GUESSED);
    int calls = 0;
    const ResScan scan = {.bound = steps, .interrupted = after_a_few_calls, .context = &calls};
    assert_int_equal(res_cursor_scan(cursor, &scan, NULL), RES_SCAN_INTERRUPTED);
    assert_in_range(res_cursor_position(cursor), 1, steps - 1);
    assert_at(cursor, RES_GUESSED, res_cursor_position(cursor));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seeks_anywhere),
        cmocka_unit_test(steps_all_the_way_back_and_forth),
        cmocka_unit_test(inspects_a_step_without_taking_it),
        cmocka_unit_test(scans_to_the_nearest_stop),
        cmocka_unit_test(an_interrupted_scan_stops_at_a_true_state),
    };
    return cmocka_run_group_tests(tests, record, clean_up);
}
