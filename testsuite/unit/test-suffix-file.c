#include "suffix/cursor.h"
#include "suffix/file.h"
#include "suffix/format.h"
#include "suffix/schedule.h"
#include "testsuite/unit/fake_core.h"
#include "x86/x86.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

enum { CALL = FAKE_CODE + 8, LOOP = CALL + 5, BRANCH = LOOP + 5, JUMP = BRANCH + 2 };
enum { LANDING = JUMP + 2, FAULT = LANDING + 1, CALLEE = FAULT + 3 };

static const char program[] = "\x48\x8b\x04\x25\x00\xc0\x40\x00" /* mov FAKE_DATA, %rax */
                              "\xe8\x0d\x00\x00\x00"             /* call CALLEE */
                              "\x48\x01\xc8"                     /* LOOP: add %rcx, %rax */
                              "\xff\xc9"                         /* dec %ecx */
                              "\x75\xf9"                         /* jnz LOOP */
                              "\xff\xe2"                         /* jmp *%rdx */
                              "\x90"                             /* LANDING: nop */
                              "\x48\x8b\x09"                     /* mov (%rcx), %rcx */
                              "\xc3";                            /* CALLEE: ret */
static const uint64_t data = 40;
/* The stored sample belongs to this core. */
static const FakeCore crash = {.code = program,
                               .code_size = sizeof program - 1,
                               .data = &data,
                               .data_size = sizeof data,
                               .pc = FAULT,
                               .general = {[RES_RAX] = 46, [RES_RDX] = LANDING},
                               .rflags = 0x46,
                               .program_name = "/program"};

static const ResHiddenEntry entry = {CALLEE, FAKE_SP - 8, LOOP};
static const ResAlternative alternative = {3, 11, BRANCH, 6, 2.5};
static const ResRange shared = {FAKE_DATA + 0x100, FAKE_DATA + 0x200};
static const ResSegment segments[] = {
    {.lwp = FAKE_PID,
     .grade = RES_PROVEN,
     .summary = RES_SUMMARY_NONE,
     .position = 2,
     .steps = 2,
     .pc = JUMP},
    {.lwp = FAKE_PID,
     .grade = RES_LIKELY,
     .summary = RES_SUMMARY_NONE,
     .position = 11,
     .steps = 9,
     .pc = LOOP,
     .spliced = true},
    {.lwp = FAKE_PID,
     .grade = RES_LIKELY,
     .summary = RES_SUMMARY_CALL,
     .position = 12,
     .steps = 1,
     .pc = CALL,
     .entries = &entry,
     .entry_count = 1},
    {.lwp = FAKE_PID,
     .grade = RES_GUESSED,
     .summary = RES_SUMMARY_NONE,
     .position = 13,
     .steps = 1,
     .pc = FAKE_CODE},
};
static const ResFact proven_fact = {2, RES_FACT_REGISTER, RES_RAX, 0, {46, 0xff}};
static const ResFact likely_facts[] = {
    {13, RES_FACT_CORE_MEMORY, FAKE_DATA, 8, {0, 0}},
    {13, RES_FACT_MEMORY, FAKE_SP - 8, 2, {0x1234, UINT64_MAX}},
    {11, RES_FACT_FORGET_REGISTERS, RES_RAX, 4, {0, 0}},
    {11, RES_FACT_FORGET_MEMORY, FAKE_SP - 8, 8, {0, 0}},
    {11, RES_FACT_SET_MEMORY, FAKE_DATA + 8, 4, {0, UINT64_MAX}},
    {11, RES_FACT_SET_REGISTER, RES_RCX, 0, {3, UINT64_MAX}},
    {11, RES_FACT_REGISTER, RES_RAX, 0, {40, UINT64_MAX}},
};

typedef struct {
    ResCore *core;
    ResCode *code;
    ResSuffix *suffix;
    char *path;
} Saved;

static ResSuffix *build_suffix(ResCode *code) {
    g_autoptr(ResPath) jump = res_path_new(), loop = res_path_new();
    res_path_add(jump, res_code_at(code, JUMP), LANDING);
    res_path_add(loop, res_code_at(code, BRANCH), LOOP);
    res_path_add(loop, res_code_at(code, BRANCH), LOOP);
    const ResPath *paths[] = {jump, loop, NULL, NULL};
    ResSuffix *suffix = res_suffix_new(code);
    for (size_t i = 0; i < G_N_ELEMENTS(segments); i++)
        res_suffix_prepend(suffix, &segments[i], paths[i]);
    res_suffix_add_fact(suffix, RES_PROVEN, &proven_fact);
    for (size_t i = 0; i < G_N_ELEMENTS(likely_facts); i++) {
        res_suffix_add_fact(suffix, RES_LIKELY, &likely_facts[i]);
        res_suffix_add_fact(suffix, RES_GUESSED, &likely_facts[i]);
    }
    res_suffix_add_alternative(suffix, &alternative);
    res_suffix_set_shared(suffix, &(ResRanges){(ResRange[]){shared}, 1, 1});
    res_suffix_set_stop(suffix, RES_STOP_OUTERMOST);
    ResConflict conflict;
    assert_true(res_suffix_check(suffix, &conflict));
    return suffix;
}

static int save(void **state) {
    Saved *saved = *state = g_new(Saved, 1);
    saved->core = fake_core_open(&crash);
    saved->code = res_code_new(saved->core, res_x86_lift);
    saved->suffix = build_suffix(saved->code);
    saved->path = g_build_filename(fake_folder(), "suffix", NULL);
    assert_true(res_suffix_save(saved->suffix, saved->path, NULL));
    return 0;
}

static int clean_up(void **state) {
    Saved *saved = *state;
    g_free(saved->path);
    res_suffix_free(saved->suffix);
    res_code_free(saved->code);
    res_core_free(saved->core);
    g_free(saved);
    return 0;
}

static void assert_facts(const ResSuffix *suffix, ResGrade layer, const ResFact *expected,
                         size_t expected_count) {
    size_t count = 0;
    const ResFact *facts = res_suffix_facts(suffix, layer, &count);
    assert_int_equal(count, expected_count);
    for (size_t i = 0; i < expected_count; i++) {
        assert_int_equal(facts[i].position, expected[i].position);
        assert_int_equal(facts[i].kind, expected[i].kind);
        assert_int_equal(facts[i].where, expected[i].where);
        assert_int_equal(facts[i].size, expected[i].size);
        assert_memory_equal(&facts[i].bits, &expected[i].bits, sizeof(ResBits));
    }
}

static void assert_segments(const ResSuffix *suffix) {
    assert_int_equal(res_suffix_segment_count(suffix), G_N_ELEMENTS(segments));
    for (size_t i = 0; i < G_N_ELEMENTS(segments); i++) {
        const ResSegment *segment = res_suffix_segment(suffix, i);
        assert_int_equal(segment->lwp, segments[i].lwp);
        assert_int_equal(segment->grade, segments[i].grade);
        assert_int_equal(segment->summary, segments[i].summary);
        assert_int_equal(segment->position, segments[i].position);
        assert_int_equal(segment->pc, segments[i].pc);
        assert_int_equal(segment->spliced, segments[i].spliced);
        assert_int_equal(segment->entry_count, segments[i].entry_count);
    }
    assert_memory_equal(res_suffix_segment(suffix, 2)->entries, &entry, sizeof entry);
}

static void assert_loads_whole(ResCode *code, const char *path) {
    g_autoptr(GError) error = NULL;
    g_autoptr(ResSuffix) suffix = res_suffix_load(code, path, &error);
    g_assert_no_error(error);
    assert_true(res_suffix_replayed(suffix));
    assert_int_equal(res_suffix_stop(suffix), RES_STOP_OUTERMOST);
    assert_segments(suffix);
    assert_facts(suffix, RES_PROVEN, &proven_fact, 1);
    assert_facts(suffix, RES_LIKELY, likely_facts, G_N_ELEMENTS(likely_facts));
    assert_facts(suffix, RES_GUESSED, likely_facts, G_N_ELEMENTS(likely_facts));
    size_t count = 0;
    assert_memory_equal(res_suffix_alternatives(suffix, &count), &alternative, sizeof alternative);
    assert_int_equal(count, 1);
    assert_int_equal(res_suffix_shared(suffix)->count, 1);
    assert_memory_equal(res_suffix_shared(suffix)->items, &shared, sizeof shared);

    g_autoptr(ResCursor) cursor = res_cursor_new(suffix, RES_LIKELY);
    res_cursor_seek(cursor, 5);
    assert_int_equal(res_cursor_registers(cursor)->pc, LOOP);
    assert_int_equal(res_cursor_registers(cursor)->slots[RES_RAX].value, 45);
}

static void assert_error(const GError *error, ResErrorCode code, const char *part) {
    assert_true(g_error_matches(error, RES_ERROR, (int)code));
    if (!strstr(error->message, part))
        fail_msg("\"%s\" lacks \"%s\"", error->message, part);
}

static void assert_refused(ResCode *code, const char *path, ResErrorCode kind, const char *part) {
    g_autoptr(GError) error = NULL;
    assert_null(res_suffix_load(code, path, &error));
    assert_error(error, kind, part);
}

/* Writes @bytes with a checksum that fits them. */
static void write_sealed(const char *path, GString *bytes) {
    size_t size = bytes->len - RES_FORMAT_CHECKSUM_SIZE;
    res_format_checksum(bytes->str, size, (uint8_t *)bytes->str + size);
    fake_file_write(path, bytes->str, bytes->len);
}

static void reopens_with_the_core_that_it_names(void **state) {
    const Saved *saved = *state;
    g_autoptr(ResCore) core = res_suffix_open_core(saved->path, NULL);
    assert_string_equal(res_core_path(core), res_core_path(saved->core));
    g_autoptr(ResCode) code = res_code_new(core, res_x86_lift);
    assert_loads_whole(code, saved->path);
    GStatBuf status;
    assert_int_equal(g_stat(saved->path, &status), 0);
    assert_int_equal(status.st_mode & 077, 0);
}

static void opens_the_stored_sample_of_version_1(void **state) {
    assert_loads_whole(((Saved *)*state)->code, SAMPLE);
}

static void keeps_an_empty_history(void **state) {
    const Saved *saved = *state;
    g_autoptr(ResSuffix) empty = res_suffix_new(saved->code);
    assert_true(res_suffix_save(empty, saved->path, NULL));
    g_autoptr(ResSuffix) loaded = res_suffix_load(saved->code, saved->path, NULL);
    assert_int_equal(res_suffix_steps(loaded), 0);
}

static void refuses_another_core_or_build(void **state) {
    const Saved *saved = *state;
    FakeCore others[] = {crash, crash, crash};
    others[0].general[RES_RBX] = 1;
    others[1].build = 1;
    others[2].data = (uint64_t[]){40, 1};
    others[2].data_size = 16;
    const char *messages[] = {"another core", "build ID face0000", "does not replay"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        g_autoptr(ResCore) core = fake_core_open(&others[i]);
        g_autoptr(ResCode) code = res_code_new(core, res_x86_lift);
        assert_refused(code, saved->path, RES_ERROR_MISMATCH, messages[i]);
    }
}

static void names_a_core_that_is_gone(void **state) {
    const Saved *saved = *state;
    g_autoptr(GError) error = NULL;
    assert_int_equal(g_remove(res_core_path(saved->core)), 0);
    assert_null(res_suffix_open_core(saved->path, &error));
    assert_error(error, RES_ERROR_FILE, res_core_path(saved->core));
}

static void refuses_other_files_and_versions(void **state) {
    const Saved *saved = *state;
    assert_refused(saved->code, res_core_path(saved->core), RES_ERROR_FORMAT, "not a suffix");
    assert_refused(saved->code, fake_folder(), RES_ERROR_FILE, "Not a regular file");
    fake_file_write(saved->path, "RES suffix 12\n", 14);
    assert_refused(saved->code, saved->path, RES_ERROR_FORMAT, "version 12");
}

static void notices_any_cut_or_flipped_byte(void **state) {
    const Saved *saved = *state;
    g_autoptr(GString) bytes = res_format_encode(saved->suffix);
    for (size_t i = 0; i < bytes->len; i++) {
        fake_file_write(saved->path, bytes->str, i);
        assert_refused(saved->code, saved->path, RES_ERROR_FORMAT, saved->path);
        bytes->str[i] ^= 2;
        fake_file_write(saved->path, bytes->str, bytes->len);
        assert_refused(saved->code, saved->path, RES_ERROR_FORMAT, saved->path);
        bytes->str[i] ^= 2;
    }
}

static void survives_wrong_fields_under_a_right_checksum(void **state) {
    const Saved *saved = *state;
    g_autoptr(GString) bytes = res_format_encode(saved->suffix);
    g_autoptr(GString) messages = g_string_new(NULL);
    const uint8_t values[] = {0, 1, 9, 0x7f, 0x80, 0xff};
    for (size_t i = 0; i < (bytes->len - RES_FORMAT_CHECKSUM_SIZE) * sizeof values; i++) {
        g_autoptr(GString) changed = g_string_new_len(bytes->str, (gssize)bytes->len);
        changed->str[i / sizeof values] = (char)values[i % sizeof values];
        write_sealed(saved->path, changed);
        g_autoptr(GError) error = NULL;
        g_autoptr(ResSuffix) suffix = res_suffix_load(saved->code, saved->path, &error);
        assert_true(suffix ? res_suffix_replayed(suffix) : error != NULL);
        g_string_append(messages, error ? error->message : "");
    }
    const char *fields[] = {
        "core path",    "module path", "stop reason",   "thread",
        "grade",        "step count",  "summary kind",  "branch count",
        "fact kind",    "fact size",   "fact position", "register",
        "shared range", "layer mark",  "fact value",    "alternative's position"};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        g_autofree char *message = g_strdup_printf("invalid %s;", fields[i]);
        if (!strstr(messages->str, message))
            fail_msg("no change gave \"%s\"", message);
    }
}

static void refuses_bytes_after_the_schedule(void **state) {
    const Saved *saved = *state;
    res_suffix_set_schedule(saved->suffix, res_schedule_new());
    g_autoptr(GString) bytes = res_format_encode(saved->suffix);
    write_sealed(saved->path, bytes);
    g_autoptr(ResSuffix) whole = res_suffix_load(saved->code, saved->path, NULL);
    assert_non_null(whole);
    assert_non_null(res_suffix_schedule(whole));
    g_string_insert_c(bytes, (gssize)(bytes->len - RES_FORMAT_CHECKSUM_SIZE), 0);
    write_sealed(saved->path, bytes);
    assert_refused(saved->code, saved->path, RES_ERROR_FORMAT, "invalid length");
}

static void will_not_replace_what_it_needs(void **state) {
    const Saved *saved = *state;
    const char *folder = fake_folder();
    g_autofree char *link = g_build_filename(folder, "link", NULL);
    g_autofree char *nowhere = g_build_filename(folder, "missing", "suffix", NULL);
    assert_int_equal(symlink(saved->path, link), 0);
    const char *cases[][2] = {{res_core_path(saved->core), "is the core"},
                              {res_core_module(saved->core, 0)->path, "crashed program"},
                              {folder, "not a regular file"},
                              {link, "not a regular file"},
                              {nowhere, "missing/suffix: No such file"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_false(res_suffix_save(saved->suffix, cases[i][0], &error));
        assert_error(error, RES_ERROR_FILE, cases[i][1]);
    }
}

static void will_not_save_a_contradiction(void **state) {
    const Saved *saved = *state;
    g_autoptr(GError) error = NULL;
    ResConflict conflict;
    res_suffix_add_fact(saved->suffix, RES_PROVEN,
                        &(ResFact){1, RES_FACT_REGISTER, RES_RBX, 0, res_bits_exact(1)});
    assert_false(res_suffix_check(saved->suffix, &conflict));
    assert_false(res_suffix_save(saved->suffix, saved->path, &error));
    assert_error(error, RES_ERROR_HISTORY, "does not replay");
    assert_loads_whole(saved->code, saved->path);
}

#define ON_SAVED(test) cmocka_unit_test_setup_teardown(test, save, clean_up)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_SAVED(reopens_with_the_core_that_it_names),
        ON_SAVED(opens_the_stored_sample_of_version_1),
        ON_SAVED(keeps_an_empty_history),
        ON_SAVED(refuses_another_core_or_build),
        ON_SAVED(names_a_core_that_is_gone),
        ON_SAVED(refuses_other_files_and_versions),
        ON_SAVED(notices_any_cut_or_flipped_byte),
        ON_SAVED(survives_wrong_fields_under_a_right_checksum),
        ON_SAVED(refuses_bytes_after_the_schedule),
        ON_SAVED(will_not_replace_what_it_needs),
        ON_SAVED(will_not_save_a_contradiction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
