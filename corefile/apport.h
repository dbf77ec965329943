/* The core inside one of apport's crash reports.
 *
 * A report is text, with one "Key: value" a line; lines that begin with a space continue a value.
 * Those of CoreDump are the compressed core, each line in base64 of its own. */
#pragma once

#include "corefile/reader.h"

/* Borrows the report's bytes. */
typedef struct {
    ResReader text; /* what is left of the value */
    bool is_whole;  /* another field follows the value */
    int state;
    unsigned saved;
} ResApport;

bool res_apport_is_report(ResReader file);
/* False if @report has no core. */
bool res_apport_init(ResApport *apport, ResReader report);
/* Gives the next bytes of the compressed core, and 0 only at its end.  @capacity is at least 6. */
size_t res_apport_read(ResApport *apport, uint8_t *buffer, size_t capacity);
