/* Colour in reports, by the names of gdb's styles. */
#pragma once

#include "analysis/report.h"

typedef enum {
    RES_STYLE_PLAIN,
    RES_STYLE_FUNCTION,
    RES_STYLE_FILENAME,
    RES_STYLE_VARIABLE,
    RES_STYLE_ADDRESS,
    RES_STYLE_METADATA,  /* remarks, and what stands in for an unknown value */
    RES_STYLE_HIGHLIGHT, /* what must not be overlooked */
    RES_STYLE_COUNT,
} ResStyle;

/* For each style, the parameters of a terminal's SGR sequence, such as "1;33"; or NULL. */
struct ResPalette {
    const char *codes[RES_STYLE_COUNT];
};

/* As in gdb's `set style`. */
const char *res_style_name(ResStyle style);
/* gdb's defaults if @out is a terminal that wants colour, else NULL. */
const ResPalette *res_palette_for(FILE *out);

void res_style_append(const ResReport *report, GString *line, ResStyle style, const char *text);
/* The same, and then spaces up to @width columns and one more. */
void res_style_column(const ResReport *report, GString *line, ResStyle style, const char *text,
                      size_t width);
/* A column with @position, and an arrow before it if it @is_marked. */
void res_style_position(const ResReport *report, GString *line, ResPosition position,
                        bool is_marked);
/* @value, or a question mark for NULL. */
void res_style_value(const ResReport *report, GString *line, const char *value);
/* A column with the name of @grade, in which a guess stands out. */
void res_style_grade(const ResReport *report, GString *line, ResGrade grade);
/* res_place_text, in colour.  The caller frees it. */
char *res_style_place(const ResReport *report, ResCore *core, uint64_t address);
/* Writes @line without the spaces at its end, and a newline. */
void res_style_print(const ResReport *report, GString *line);
