/* Edits inputs as text: moves words and lines about, and puts in those that the program's code
 * names.  A flip changes bytes in place, and cannot do that. */
#include "repro/hunt.h"
#include "repro/seeds.h"

/* It gives up after so many runs in a row that showed nothing new. */
enum { PATIENCE = 20000 };

enum { MOST_EDITS = 4, TOURNAMENT = 3, MOST_NEW_LINES = 16 };

typedef struct {
    ResHunt *hunt;
    GRand *random;
    GString *text;
} Editor;

static size_t below(const Editor *editor, size_t limit) {
    return limit ? (size_t)g_rand_int_range(editor->random, 0, (gint32)limit) : 0;
}

static const ResCorpus *pick_corpus(const Editor *editor) {
    enum { ONE_IN = 4 };
    const ResHunt *hunt = editor->hunt;
    return hunt->notable.count && (!hunt->corpus.count || below(editor, ONE_IN)) ? &hunt->notable
                                                                                 : &hunt->corpus;
}

static const ResSpecimen *specimen_in(const Editor *editor, const ResCorpus *corpus) {
    return &corpus->items[below(editor, corpus->count)];
}

static GBytes *bytes_of(const Editor *editor, const ResSpecimen *specimen) {
    return res_scenario_content(specimen->scenario, editor->hunt->stage->inputs, specimen->input)
        .bytes;
}

/* The latest are the closest, and short ones are the likeliest to be hit where it matters. */
static const ResSpecimen *pick_specimen(const Editor *editor) {
    enum { RECENT = 8 };
    const ResCorpus *corpus = pick_corpus(editor);
    if (g_rand_boolean(editor->random))
        return &corpus->items[corpus->count - 1 - below(editor, MIN(corpus->count, RECENT))];
    const ResSpecimen *shortest = specimen_in(editor, corpus);
    for (unsigned round = 1; round < TOURNAMENT; round++) {
        const ResSpecimen *other = specimen_in(editor, corpus);
        if (g_bytes_get_size(bytes_of(editor, other)) <
            g_bytes_get_size(bytes_of(editor, shortest)))
            shortest = other;
    }
    return shortest;
}

typedef enum { PIECE_WORD, PIECE_NUMBER, PIECE_LINE, PIECE_COUNT } Piece;

static bool is_inside(Piece piece, char letter) {
    return piece == PIECE_LINE     ? letter != '\n'
           : piece == PIECE_NUMBER ? g_ascii_isdigit(letter) || letter == '-' || letter == '+'
                                   : g_ascii_isalnum(letter) || letter == '_';
}

/* The piece around a random place.  It is empty between two that are not of that kind. */
static ResRange pick_piece(const Editor *editor, const char *text, size_t size, Piece piece) {
    size_t start = below(editor, size + 1), end = start;
    /* A long run of filler would otherwise draw nearly every edit. */
    if (g_rand_boolean(editor->random))
        start = end = below(editor, start + 1);
    while (start && is_inside(piece, text[start - 1]))
        start--;
    while (end < size && is_inside(piece, text[end]))
        end++;
    return (ResRange){start, end};
}

static GString *pick_insertion(const Editor *editor, Piece piece) {
    const ResVocabulary *known = &editor->hunt->stage->vocabulary;
    const GPtrArray *tokens = piece == PIECE_NUMBER ? known->numbers : known->words;
    if (tokens->len && (piece != PIECE_LINE || g_rand_boolean(editor->random)))
        return g_string_new(tokens->pdata[below(editor, tokens->len)]);
    size_t size;
    const char *other =
        g_bytes_get_data(bytes_of(editor, specimen_in(editor, pick_corpus(editor))), &size);
    ResRange range = pick_piece(editor, other, size, piece);
    return size ? g_string_new_len(other + range.start, (gssize)(range.end - range.start))
                : g_string_new(NULL);
}

/* A program with a state may need several commands in a row before anything new happens. */
static void add_lines(const Editor *editor) {
    GString *text = editor->text;
    size_t at = pick_piece(editor, text->str, text->len, PIECE_LINE).start;
    if (g_rand_boolean(editor->random))
        at = g_str_has_suffix(text->str, "\n") ? text->len : g_string_append_c(text, '\n')->len;
    for (size_t left = below(editor, MOST_NEW_LINES) + 1; left > 0; left--) {
        g_autoptr(GString) line = g_string_append_c(pick_insertion(editor, PIECE_LINE), '\n');
        g_string_insert_len(text, (gssize)at, line->str, (gssize)line->len);
    }
}

/* To fill a buffer or overflow a counter.  Runs take as long as their inputs, so each doubling is
 * about half as likely. */
static void repeat(const Editor *editor, ResRange range, char separator) {
    enum { FIRST_COUNT = 16, ODDS = 5, ODDS_TO_DOUBLE = 3 };
    GString *text = editor->text;
    g_autoptr(GString) piece =
        g_string_new_len(text->str + range.start, (gssize)(range.end - range.start));
    if (!piece->len || separator == '\n' || g_rand_boolean(editor->random))
        g_string_append_c(piece, range.end < text->len ? text->str[range.end] : separator);
    size_t most = FIRST_COUNT;
    while (most < RES_LONGEST_INPUT && below(editor, ODDS) < ODDS_TO_DOUBLE)
        most *= 2;
    g_autoptr(GString) copies = g_string_new(NULL);
    for (size_t left = below(editor, most) + 1;
         left > 0 && text->len + copies->len < RES_LONGEST_INPUT; left--)
        g_string_append_len(copies, piece->str, (gssize)piece->len);
    g_string_insert_len(text, (gssize)range.start, copies->str, (gssize)copies->len);
}

static void edit(const Editor *editor) {
    enum { REPLACE, PREPEND, APPEND, DELETE, CUT_OFF, ADD_LINES, REPEAT, CHANGE_BYTE, EDIT_COUNT };
    GString *text = editor->text;
    Piece piece = below(editor, PIECE_COUNT);
    ResRange range = pick_piece(editor, text->str, text->len, piece);
    char separator = piece == PIECE_LINE ? '\n' : ' ';
    g_autoptr(GString) insertion = pick_insertion(editor, piece);
    switch (below(editor, EDIT_COUNT)) {
    case REPLACE:
        g_string_erase(text, (gssize)range.start, (gssize)(range.end - range.start));
        break;
    case PREPEND: g_string_append_c(insertion, separator); break;
    case APPEND:
        g_string_prepend_c(insertion, separator);
        range.start = range.end;
        break;
    case DELETE:
        g_string_erase(text, (gssize)range.start,
                       (gssize)(MIN(range.end + 1, text->len) - range.start));
        return;
    case CUT_OFF: g_string_truncate(text, range.end + 1); return;
    case ADD_LINES: add_lines(editor); return;
    case REPEAT: repeat(editor, range, separator); return;
    default:
        if (text->len)
            text->str[below(editor, text->len)] = (char)below(editor, RES_BYTE_VALUES);
        return;
    }
    g_string_insert_len(text, (gssize)range.start, insertion->str, (gssize)insertion->len);
}

/* A program that splits a string writes a zero over each separator. */
static void refill_hole(const Editor *editor, const ResInput *input) {
    static const char separators[] = RES_SEPARATORS;
    size_t size, holes = 0, chosen = 0;
    const char *real = g_bytes_get_data(input->first.bytes, &size);
    for (size_t at = 0; at < size; at++)
        if (!real[at] && !below(editor, ++holes))
            chosen = at;
    editor->text->str[chosen] = separators[below(editor, below(editor, strlen(separators)) + 1)];
}

/* Steers a run over the specimen and more of the same, which finds what takes several records in a
 * row, each with checks of its own. */
static void wander(const Editor *editor, const ResSpecimen *specimen) {
    enum { ROOM = 128 };
    GString *text = editor->text;
    size_t end = text->len, start = below(editor, end), period = end - start;
    bool repeats = period && g_rand_boolean(editor->random);
    for (size_t at = 0; at < ROOM; at++)
        g_string_append_c(text, repeats ? text->str[start + at % period] : '\0');
    g_autoptr(GBytes) longer = g_string_free_to_bytes(text);
    g_autoptr(ResScenario) scenario =
        res_scenario_with(specimen->scenario, specimen->input, longer);
    int64_t before = g_get_monotonic_time();
    res_hunt_steer(editor->hunt,
                   &(ResTask){RES_TASK_STEER, scenario, .value = RES_STEER_AT_RANDOM});
    editor->hunt->wandered += g_get_monotonic_time() - before;
}

static void suggest(ResHunt *hunt, ResScenario *any) {
    hunt->is_mutating = true;
    res_agenda_add(&hunt->agenda, RES_QUEUE_MUTATE,
                   (ResTask){.kind = RES_TASK_MUTATE, .scenario = any});
}

void res_hunt_resume_mutations(ResHunt *hunt, ResScenario *any) {
    hunt->mutations_left = PATIENCE;
    if (!hunt->is_mutating)
        suggest(hunt, any);
}

void res_hunt_mutate(ResHunt *hunt, const ResTask *task) {
    hunt->is_mutating = false;
    if (--hunt->mutations_left)
        suggest(hunt, task->scenario);
    Editor editor = {hunt, hunt->random, g_string_new(NULL)};
    const ResSpecimen *specimen = pick_specimen(&editor);
    const ResInput *input = res_stage_input(hunt->stage, specimen->input);
    size_t size;
    const char *bytes = g_bytes_get_data(bytes_of(&editor, specimen), &size);
    if (size)
        g_string_append_len(editor.text, bytes, (gssize)size);
    if (!input->address && hunt->wandered < hunt->agenda.spent[RES_QUEUE_MUTATE] / 2) {
        wander(&editor, specimen);
        return;
    }
    for (size_t left = below(&editor, MOST_EDITS) + 1; left > 0; left--)
        if (input->address)
            refill_hole(&editor, input);
        else
            edit(&editor);
    g_autoptr(GBytes) edited = g_string_free_to_bytes(editor.text);
    g_autoptr(ResScenario) scenario =
        res_scenario_with(specimen->scenario, specimen->input, edited);
    res_hunt_try(hunt, scenario, false, task);
}
