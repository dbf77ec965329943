/* What an input may have to say: the strings and numbers that the program has shown so far. */
#pragma once

#include "ir/code.h"

typedef struct {
    GPtrArray *words, *numbers; /* of strings */
} ResVocabulary;

enum { RES_LONGEST_WORD = 48 };

void res_vocabulary_init(ResVocabulary *vocabulary);
void res_vocabulary_deinit(ResVocabulary *vocabulary);

void res_vocabulary_add_word(ResVocabulary *vocabulary, const char *word);
/* Takes up any string that @op points to, and any number that it compares with. */
void res_vocabulary_note(ResVocabulary *vocabulary, const ResCore *core, const ResIrOp *op);

/* What an input says to match @text, which need not end within its RES_LONGEST_WORD bytes: the text
 * itself, with a sample for each conversion of scanf.  NULL if it is no word.  The caller frees it.
 */
char *res_word_matching(const char *text);
