/* Edits inputs as text: moves words and lines about, and puts in those that the program's code
 * names.  A flip changes bytes in place, and cannot do that. */
#include "repro/hunt.h"

/* It gives up after so many runs in a row that showed nothing new. */
enum { PATIENCE = 20000 };

enum { LARGEST_EDITED = 4096, LARGEST_CORPUS = 4096, MOST_EDITS = 4, TOURNAMENT = 3 };

typedef struct {
    ResHunt *hunt;
    GRand *random;
    GString *text;
} Editor;

static size_t below(const Editor *editor, size_t limit) {
    return limit ? (size_t)g_rand_int_range(editor->random, 0, (gint32)limit) : 0;
}

static const ResSpecimen *specimen_at(const Editor *editor) {
    return &editor->hunt->corpus.items[below(editor, editor->hunt->corpus.count)];
}

static GBytes *bytes_of(const Editor *editor, const ResSpecimen *specimen) {
    return res_scenario_content(specimen->scenario, editor->hunt->stage->inputs, specimen->input)
        .bytes;
}

/* The latest are the closest, and short ones are the likeliest to be hit where it matters. */
static const ResSpecimen *pick_specimen(const Editor *editor) {
    enum { RECENT = 8 };
    uint32_t count = editor->hunt->corpus.count;
    if (g_rand_boolean(editor->random))
        return &editor->hunt->corpus.items[count - 1 - below(editor, MIN(count, RECENT))];
    const ResSpecimen *shortest = specimen_at(editor);
    for (unsigned round = 1; round < TOURNAMENT; round++) {
        const ResSpecimen *other = specimen_at(editor);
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
    const ResStage *stage = editor->hunt->stage;
    const GPtrArray *tokens = piece == PIECE_NUMBER ? stage->numbers : stage->words;
    if (tokens->len && (piece != PIECE_LINE || g_rand_boolean(editor->random)))
        return g_string_new(tokens->pdata[below(editor, tokens->len)]);
    size_t size;
    const char *other = g_bytes_get_data(bytes_of(editor, specimen_at(editor)), &size);
    ResRange range = pick_piece(editor, other, size, piece);
    return size ? g_string_new_len(other + range.start, (gssize)(range.end - range.start))
                : g_string_new(NULL);
}

static void edit(const Editor *editor) {
    enum { REPLACE, PREPEND, APPEND, DELETE, CUT_OFF, CHANGE_BYTE, EDIT_COUNT };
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
    default:
        if (text->len)
            text->str[below(editor, text->len)] = (char)below(editor, RES_BYTE_VALUES);
        return;
    }
    g_string_insert_len(text, (gssize)range.start, insertion->str, (gssize)insertion->len);
}

static void suggest(ResHunt *hunt, ResScenario *any) {
    res_agenda_add(&hunt->agenda, RES_QUEUE_MUTATE,
                   (ResTask){.kind = RES_TASK_MUTATE, .scenario = any});
}

void res_hunt_suggest_mutations(ResHunt *hunt, const ResReplica *replica, const ResNews *news) {
    for (uint32_t i = 0; i < replica->uses.count && (replica->new_legs || news->is_best); i++) {
        const ResInputUse *use = &replica->uses.items[i];
        GBytes *bytes =
            res_scenario_content(replica->scenario, hunt->stage->inputs, use->input).bytes;
        if (!use->buffer.end || g_bytes_get_size(bytes) > LARGEST_EDITED ||
            hunt->corpus.count == LARGEST_CORPUS)
            continue;
        RES_PUSH(hunt->corpus) = (ResSpecimen){res_scenario_ref(replica->scenario), use->input};
        hunt->mutations_left = PATIENCE;
    }
    if (hunt->mutations_left && !hunt->agenda.heaps[RES_QUEUE_MUTATE].count)
        suggest(hunt, replica->scenario);
}

void res_hunt_mutate(ResHunt *hunt, const ResTask *task) {
    if (--hunt->mutations_left)
        suggest(hunt, task->scenario);
    Editor editor = {hunt, hunt->random, g_string_new(NULL)};
    const ResSpecimen *specimen = pick_specimen(&editor);
    size_t size;
    const char *bytes = g_bytes_get_data(bytes_of(&editor, specimen), &size);
    if (size)
        g_string_append_len(editor.text, bytes, (gssize)size);
    for (size_t left = below(&editor, MOST_EDITS) + 1; left > 0; left--)
        edit(&editor);
    g_autoptr(ResScenario) scenario = res_scenario_new(specimen->scenario);
    res_scenario_set(scenario, specimen->input,
                     (ResContent){g_string_free_to_bytes(editor.text), RES_FROM_SEARCH});
    res_hunt_try(hunt, scenario, false, task);
}
