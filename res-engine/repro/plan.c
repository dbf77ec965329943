/* Writes the folder that plays a run back.  Its scripts are the same for every core: all that came
 * from one is data, in the plan or in the inputs. */
#include "analysis/place.h"
#include "corefile/image.h"
#include "corefile/symbols.h"
#include "repro/listing.h"
#include "repro/replica.h"

#include <errno.h>
#include <signal.h>

enum { PLAN_VERSION = 1, CODE_BYTES = 24 };

#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection");        \
    extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(res_playback_script, "res-engine/repro/playback.py");
EMBED(res_player_script, "res-engine/repro/player.py");

bool res_plan_exists(const char *folder) {
    g_autofree char *path = g_build_filename(folder, "run.json", NULL);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

GArray *res_plan_inputs(const ResReproduction *reproduction) {
    const ResStage *stage = reproduction->stage;
    const ResReplica *found = reproduction->found;
    GArray *planned = g_array_new(false, false, sizeof(ResPlannedInput));
    unsigned counts[RES_INPUT_VARIABLE + 1] = {0};
    g_autofree bool *is_used = g_new0(bool, stage->inputs->len);
    for (uint32_t i = 0; i < found->uses.count; i++)
        is_used[found->uses.items[i].input] = true;
    for (uint32_t i = 0; i < stage->inputs->len; i++) {
        const ResInput *input = res_stage_input(stage, i);
        ResPlannedInput row = {input->kind, input->name, counts[input->kind]++,
                               res_scenario_content(found->scenario, stage->inputs, i)};
        if (input->address ||
            (is_used[i] && (row.content.bytes || input->kind == RES_INPUT_FOLDER)))
            g_array_append_val(planned, row);
    }
    return planned;
}

unsigned res_plan_stints(const ResReproduction *reproduction) {
    const ResReplica *found = reproduction->found;
    return found->actors.count > 1 || found->ending == RES_ENDING_HANG ? found->stints.count : 0;
}

bool res_plan_reads_clock(const ResReproduction *reproduction) {
    return reproduction->found->read_clock;
}

bool res_plan_pipes_stdin(const ResReproduction *reproduction) {
    return reproduction->found->scenario->pipes_stdin;
}

static gint by_name(gconstpointer a, gconstpointer b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GStrv res_plan_outside_files(const ResReproduction *reproduction) {
    const ResStage *stage = reproduction->stage;
    const GPtrArray *files = reproduction->found->guest->files.files;
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < files->len; i++) {
        const ResFile *file = files->pdata[i];
        bool counts = file->host && file->kind == RES_FILE_REGULAR &&
                      !res_file_is_loader_cache(file) &&
                      !g_str_has_prefix(file->host, stage->options.inputs) &&
                      !g_ptr_array_find_with_equal_func(names, file->name, g_str_equal, NULL);
        for (size_t module = 0; counts && module < res_core_module_count(stage->core); module++)
            counts = !res_is_same_file(file->host, res_core_module(stage->core, module)->path);
        if (counts)
            g_ptr_array_add(names, g_strdup(file->name));
    }
    g_ptr_array_sort(names, by_name);
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, false);
}

GStrv res_plan_outside_writes(const ResReproduction *reproduction) {
    const char *folder = reproduction->stage->options.folder;
    g_autofree char *inside = g_strconcat(folder, "/", NULL);
    GPtrArray *names = g_ptr_array_new();
    GHashTableIter all;
    g_hash_table_iter_init(&all, reproduction->found->guest->files.written);
    for (gpointer name; g_hash_table_iter_next(&all, &name, NULL);) {
        g_autofree char *path = g_canonicalize_filename(name, folder);
        if (!g_str_has_prefix(path, inside) && !g_str_has_prefix(path, "/proc/self/") &&
            !g_str_equal(path, "/dev/stdin") && !g_str_equal(path, "/dev/null"))
            g_ptr_array_add(names, g_steal_pointer(&path));
    }
    g_ptr_array_sort(names, by_name);
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, false);
}

static json_t *hex_json(const void *bytes, size_t size) {
    g_autoptr(GString) hex = g_string_new(NULL);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(hex, "%02x", ((const uint8_t *)bytes)[i]);
    return json_string(hex->str);
}

static json_t *text_json(const char *text) {
    json_t *plain = json_string(text);
    return plain ? plain : json_pack("{s:o}", "hex", hex_json(text, strlen(text)));
}

/* With what it takes to find it in another build. */
static json_t *place_json(ResCore *core, uint64_t pc) {
    const ResModule *module = res_core_module_at(core, pc);
    if (!module)
        return json_null();
    uint8_t code[CODE_BYTES];
    g_autofree char *name = g_path_get_basename(module->name);
    json_t *place =
        json_pack("{s:o, s:I, s:o}", "module", module->is_program ? json_null() : text_json(name),
                  "offset", (json_int_t)(pc - module->range.start), "code",
                  hex_json(code, res_core_read(core, pc, sizeof code, code)));
    ResSymbol symbol;
    if (res_core_symbol_at(core, pc, &symbol) && symbol.range.start == pc)
        json_object_set_new(place, "function", json_string(symbol.name));
    ResLine line;
    if (!module->is_runtime && res_core_line_at(core, pc, &line)) {
        g_autofree char *file = g_path_get_basename(line.file);
        json_object_set_new(place, "file", json_string(file));
        json_object_set_new(place, "line", json_integer(line.line));
    }
    return place;
}

static json_t *schedule_json(const ResReproduction *reproduction) {
    static const char *const ends[] = {[RES_UNTIL_FAILURE] = "failure",
                                       [RES_UNTIL_ARRIVAL] = "arrival",
                                       [RES_UNTIL_WAIT] = "wait",
                                       [RES_UNTIL_SPAWN] = "spawn",
                                       [RES_UNTIL_EXIT] = "exit"};
    const ResReplica *found = reproduction->found;
    ResCore *core = reproduction->stage->core;
    if (!res_plan_stints(reproduction))
        return json_null();
    json_t *stints = json_array();
    for (const ResStint *stint = found->stints.items;
         stint < found->stints.items + found->stints.count; stint++) {
        json_t *row = json_pack("{s:i, s:s}", "thread", stint->thread, "until", ends[stint->end]);
        if (stint->end == RES_UNTIL_ARRIVAL) {
            json_object_set_new(row, "arrivals", json_integer((json_int_t)stint->arrivals));
            json_object_set_new(row, "place", place_json(core, stint->pc));
        }
        json_array_append_new(stints, row);
    }
    return json_pack(
        "{s:o, s:o, s:o}", "thread_start", place_json(core, found->thread_start), "signalled",
        found->ending == RES_ENDING_HANG ? json_integer(reproduction->signalled) : json_null(),
        "stints", stints);
}

static bool make_folder(const char *path, GError **error) {
    return !g_mkdir_with_parents(path, 0777) ||
           res_fail(error, RES_ERROR_FILE, "cannot make %s: %s", path, g_strerror(errno));
}

static bool make_parent(const char *path, GError **error) {
    g_autofree char *parent = g_path_get_dirname(path);
    return make_folder(parent, error);
}

static bool write_file(const char *folder, const char *name, const void *bytes, size_t size,
                       int mode, GError **error) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GError) failure = NULL;
    return make_parent(path, error) &&
           (g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, mode,
                                     &failure) ||
            res_fail(error, RES_ERROR_FILE, "%s", failure->message));
}

static bool is_reserved(const char *name) {
    static const char *const names[] = {"run", "run.json", "run.gdb.py", "run.saved", NULL};
    g_autofree char *top = g_strndup(name, strcspn(name, "/"));
    return g_strv_contains(names, top);
}

/* A file that is an input itself gets its content, whether before or after this. */
static bool write_listing(const char *path, GBytes *listing, GError **error) {
    g_autoptr(GPtrArray) names = res_listing_names(listing);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *file = g_build_filename(path, names->pdata[i], NULL);
        if (!g_file_test(file, G_FILE_TEST_EXISTS) &&
            !write_file(path, names->pdata[i], "", 0, 0666, error))
            return false;
    }
    return make_folder(path, error);
}

static bool write_input(const ResReproduction *reproduction, const ResPlannedInput *input,
                        GError **error) {
    const char *folder = reproduction->stage->options.folder;
    g_autofree char *path = g_build_filename(folder, input->name, NULL);
    g_autofree char *saved = g_build_filename("run.saved", input->name, NULL);
    if (input->kind == RES_INPUT_FOLDER)
        return make_folder(path, error);
    if (input->kind == RES_INPUT_LISTING)
        return write_listing(path, input->content.bytes, error);
    size_t size;
    const void *bytes = g_bytes_get_data(input->content.bytes, &size);
    bool is_changed = g_ptr_array_find_with_equal_func(reproduction->found->outputs, input->name,
                                                       g_str_equal, NULL);
    return write_file(folder, input->name, bytes, size, 0666, error) &&
           (!is_changed || write_file(folder, saved, bytes, size, 0666, error));
}

static bool check_name(const char *name, GError **error) {
    return !is_reserved(name) ||
           res_fail(error, RES_ERROR_FILE,
                    "the program uses a file named %s, which the playback needs for itself", name);
}

/* A hang is ended by a signal that leaves a core. */
static int signal_of(const ResCrash *crash) {
    return crash->is_hang && crash->signal != SIGQUIT ? SIGABRT : crash->signal;
}

bool res_plan_write(const ResReproduction *reproduction, GError **error) {
    const ResStage *stage = reproduction->stage;
    const GPtrArray *outputs = reproduction->found->outputs;
    const char *folder = stage->options.folder;
    g_autoptr(json_t) plan = json_pack(
        "{s:i, s:o, s:[], s:[], s:[], s:i, s:o}", "version", PLAN_VERSION, "program",
        text_json(res_core_module(stage->core, 0)->path), "arguments", "environment", "outputs",
        "signal", signal_of(stage->crash), "schedule", schedule_json(reproduction));
    json_object_set_new(plan, "stack_room",
                        stage->crash->is_overflow ? json_integer((json_int_t)stage->stack_room)
                                                  : json_null());
    json_object_set_new(plan, "pipe", json_boolean(res_plan_pipes_stdin(reproduction)));
    g_autoptr(GArray) inputs = res_plan_inputs(reproduction);
    const ResPlannedInput *all = (const ResPlannedInput *)inputs->data;
    for (guint i = 0; i < inputs->len + outputs->len; i++) {
        const char *name = i < inputs->len ? all[i].name : outputs->pdata[i - inputs->len];
        if (name && !check_name(name, error))
            return false;
    }
    if (!write_file(folder, "stdin", "", 0, 0666, error))
        return false;
    for (const ResPlannedInput *input = all; input < all + inputs->len; input++) {
        if (input->name && !write_input(reproduction, input, error))
            return false;
        if (input->name)
            continue;
        size_t size;
        const char *bytes = g_bytes_get_data(input->content.bytes, &size);
        g_autofree char *text = g_strndup(size ? bytes : "", size);
        json_array_append_new(
            json_object_get(plan, input->kind == RES_INPUT_ARGUMENT ? "arguments" : "environment"),
            text_json(text));
    }
    for (guint i = 0; i < outputs->len; i++)
        json_array_append_new(json_object_get(plan, "outputs"), text_json(outputs->pdata[i]));
    g_autofree char *json = json_dumps(plan, JSON_INDENT(1));
    g_autofree char *text = g_strconcat(json, "\n", NULL);
    /* The environment may hold secrets, as the core does. */
    return write_file(folder, "run.json", text, strlen(text), 0600, error) &&
           (!res_plan_stints(reproduction) || write_file(folder, "run.gdb.py", res_player_script,
                                                         strlen(res_player_script), 0666, error)) &&
           write_file(folder, "run", res_playback_script, strlen(res_playback_script), 0777, error);
}
