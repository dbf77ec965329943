#include "corefile/reader.h"
#include "corefile/text.h"

#include <dwarf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define READER(text) res_reader(text, sizeof(text) - 1, 0x1000)

static void reads_leb128(void **state G_GNUC_UNUSED) {
    ResReader reader = READER("\xb9\x64\xff\x7e\x7f\x80\x80\x80\x80\x80\x80\x80\x80\x80\x7f\x80");
    assert_int_equal(res_read_uleb128(&reader), 12857);
    assert_int_equal(res_read_sleb128(&reader), -129);
    assert_int_equal(res_read_sleb128(&reader), -1);
    assert_int_equal(res_read_sleb128(&reader), INT64_MIN);
    assert_false(reader.failed);
    assert_int_equal(res_read_uleb128(&reader), 0);
    assert_true(reader.failed);
}

static void reads_encoded_pointers(void **state G_GNUC_UNUSED) {
    ResReader reader = READER("\x34\x12\xf0\xff\xff\xff\0\0\0\0\x01\x00");
    assert_int_equal(res_read_encoded(&reader, DW_EH_PE_omit), 0);
    assert_int_equal(res_read_encoded(&reader, DW_EH_PE_udata2), 0x1234);
    assert_int_equal(res_read_encoded(&reader, DW_EH_PE_pcrel | DW_EH_PE_sdata4), 0x1002 - 16);
    assert_int_equal(res_read_encoded(&reader, DW_EH_PE_pcrel | DW_EH_PE_sdata4), 0);
    assert_false(reader.failed);
    res_read_encoded(&reader, DW_EH_PE_textrel | DW_EH_PE_udata2);
    assert_true(reader.failed);
}

static void never_leaves_its_bytes(void **state G_GNUC_UNUSED) {
    ResReader reader = READER("ab\0cd");
    assert_true(res_reader_slice(reader, UINT64_MAX, 2).failed);
    assert_true(res_reader_slice(reader, 2, UINT64_MAX).failed);
    assert_int_equal(res_reader_slice(reader, 3, 2).address, 0x1003);
    assert_string_equal(res_read_string(&reader), "ab");
    assert_string_equal(res_read_string(&reader), "");
    assert_true(reader.failed);
    assert_int_equal(res_read_unsigned(&reader, 1), 0);
}

static void escapes_what_could_steer_a_terminal(void **state G_GNUC_UNUSED) {
    g_autofree char *safe = res_escape("é \033[2J\n\xff\xc2\x9b");
    assert_string_equal(safe, "é \\x1b[2J\\x0a\\xff\\xc2\\x9b");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_leb128),
        cmocka_unit_test(reads_encoded_pointers),
        cmocka_unit_test(never_leaves_its_bytes),
        cmocka_unit_test(escapes_what_could_steer_a_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
