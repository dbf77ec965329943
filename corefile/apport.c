#include "corefile/apport.h"

#include <string.h>

static ResReader read_line(ResReader *text) {
    const uint8_t *end = memchr(text->at, '\n', text->left);
    return res_read_part(text, end ? (size_t)(end - text->at) + 1 : text->left);
}

bool res_apport_is_report(ResReader file) {
    return res_reader_starts_with(file, "ProblemType: ");
}

bool res_apport_init(ResApport *apport, ResReader report) {
    while (report.left && !res_reader_starts_with(read_line(&report), "CoreDump: base64"))
        continue;
    ResReader rest = report;
    while (res_reader_starts_with(rest, " "))
        read_line(&rest);
    *apport = (ResApport){.text = res_read_part(&report, report.left - rest.left),
                          .is_whole = rest.left > 0};
    return apport->text.left > 0;
}

size_t res_apport_read(ResApport *apport, uint8_t *buffer, size_t capacity) {
    size_t size = 0;
    while (!size && apport->text.left) {
        /* GLib skips white space, goes on after padding, and may add 3 bytes from the last call. */
        ResReader part = res_read_part(&apport->text, MIN(apport->text.left, capacity - 3));
        size = g_base64_decode_step((const char *)part.at, part.left, buffer, &apport->state,
                                    &apport->saved);
    }
    return size;
}
