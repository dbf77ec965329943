/* What the files that turn hops into links share. */
#pragma once

#include "analysis/why/explanation.h"

typedef enum { BY_NOTHING, BY_LOCAL, BY_STORE, BY_RETURN, BY_CALL } Means;

/* A hop, and how its value was handed on. */
typedef struct {
    Means means;
    int hop;
    Site site;
    ResPosition position; /* of the handing itself, which the site may be moved from */
    ResGrade value_grade;
} Handing;

typedef struct {
    Explanation *why;
    ResTrail *trail;
    int cause; /* the hop */
    Handing pending;
    ResGrade value_grade; /* of the present hop's value, or RES_GRADE_COUNT */
    int first_float;      /* the hops from this one on hold a floating-point number; or 0 */
    bool is_in_library;   /* the last link is a call of a library */
} Chain;

/* The words for one link. */
typedef struct {
    ResGrade grade;
    char *value, *name; /* each may be NULL */
} Words;

static inline void words_deinit(Words *words) {
    g_free(words->value);
    g_free(words->name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Words, words_deinit)

static inline const char *value_of(const Words *words) {
    return words->value ? words->value : "the value";
}

/* chain.c */
Handing chain_handing_at(Chain *chain, Means means, int hop, ResPosition position);
/* The pending handing, if it belongs with what hop @index made; else that hop alone. */
Handing chain_take_handing(Chain *chain, int index);
/* Gives the pending handing a link of its own. */
void chain_flush(Chain *chain);
Words chain_find_words(Chain *chain, const Handing *handing, ResGrade grade);
/* The caller frees it. */
char *chain_callee_text(Chain *chain, const Handing *handing);
/* Takes over @what.  Within one line, or one call of a library, the first link stands for all. */
void chain_add_link(Chain *chain, const Site *site, const Words *words, char *what, bool is_cause);
/* The load that read what hop @index wrote, or NULL. */
const ResSource *chain_load_before(const Chain *chain, int index);

/* misuse.c: each tells of hop @index. */
void chain_add_free(Chain *chain, int index);
void chain_add_escape(Chain *chain, int index);
void chain_add_stray(Chain *chain, int index);
void chain_add_overflow(Chain *chain, int index);
void chain_add_fresh(Chain *chain, int index);
void chain_add_unset(Chain *chain, int index);

/* ending.c */
void chain_add_end(Chain *chain, int index);
void chain_add_rivals(Chain *chain);
