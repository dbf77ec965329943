/* Saving a suffix, and checking on the way back that it is whole and belongs to the core. */
#include "suffix/file.h"

#include "corefile/image.h"
#include "suffix/format.h"
#include "suffix/suffix_private.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

/* A suffix holds values from the process, so it is as private as a core. */
enum { FILE_MODE = 0600 };

/* Why what is at @path must not be replaced, or NULL. */
static const char *objection_to_replacing(const ResCore *core, const char *path) {
    struct stat file;
    if (lstat(path, &file) != 0)
        return NULL;
    if (!S_ISREG(file.st_mode))
        return "is not a regular file";
    if (res_is_same_file(path, res_core_path(core)))
        return "is the core";
    for (size_t i = 0; i < res_core_module_count(core); i++)
        if (res_is_same_file(path, res_core_module(core, i)->path))
            return "is part of the crashed program";
    /* Such as a debug file, or a library that was passed over. */
    g_autoptr(ResImage) image = res_image_open(path, NULL);
    return image && image->verdict != RES_ELF_NOT_ELF ? "is an ELF file" : NULL;
}

bool res_suffix_check_destination(const ResCore *core, const char *path, GError **error) {
    const char *objection = objection_to_replacing(core, path);
    return !objection ||
           res_fail(error, RES_ERROR_FILE, "%s %s; save under another name", path, objection);
}

bool res_suffix_save(const ResSuffix *suffix, const char *path, GError **error) {
    if (suffix->state == RES_SUFFIX_CONTRADICTED)
        return res_fail(error, RES_ERROR_HISTORY,
                        "the history does not replay, so it could not be opened again; "
                        "synthesize a shorter one");
    if (!res_suffix_check_destination(res_code_core(suffix->code), path, error))
        return false;
    g_autoptr(GString) bytes = res_format_encode(suffix);
    g_autoptr(GError) failure = NULL;
    if (!g_file_set_contents_full(path, bytes->str, (gssize)bytes->len,
                                  G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                  FILE_MODE, &failure)) {
        /* GLib names its temporary file before the reason. */
        const char *colon = strrchr(failure->message, ':');
        return res_fail(error, RES_ERROR_FILE, "cannot write %s%s; save somewhere else", path,
                        colon ? colon : "");
    }
    return true;
}

typedef struct {
    const char *path;
    ResImage *image;
    ResOrigin origin;
    ResReader rest; /* up to the checksum */
} File;

static void file_deinit(File *file) {
    g_clear_pointer(&file->origin.modules, g_array_unref);
    res_image_free(file->image);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(File, file_deinit)

static bool check_version(File *file, GError **error) {
    const uint8_t *magic = res_read_bytes(&file->rest, strlen(RES_FORMAT_MAGIC));
    unsigned version = 0;
    char next = 0;
    while (g_ascii_isdigit(next = (char)res_read_unsigned(&file->rest, 1)) && version < INT16_MAX)
        version = 10 * version + g_ascii_digit_value(next);
    if (!magic || memcmp(magic, RES_FORMAT_MAGIC, strlen(RES_FORMAT_MAGIC)) != 0 || next != '\n' ||
        version == 0)
        return res_fail(error, RES_ERROR_FORMAT,
                        "%s is not a suffix; give a file from res synth -o or res-save",
                        file->path);
    if (version > RES_FORMAT_VERSION)
        return res_fail(error, RES_ERROR_FORMAT,
                        "%s has format version %u, and this RES reads up to %d; use a newer RES",
                        file->path, version, RES_FORMAT_VERSION);
    return true;
}

static bool check_checksum(File *file, GError **error) {
    if (file->rest.left >= RES_FORMAT_CHECKSUM_SIZE) {
        ResReader whole = file->image->bytes;
        size_t size = whole.left - RES_FORMAT_CHECKSUM_SIZE;
        uint8_t checksum[RES_FORMAT_CHECKSUM_SIZE];
        res_format_checksum(whole.at, size, checksum);
        file->rest.left -= sizeof checksum;
        if (memcmp(checksum, whole.at + size, sizeof checksum) == 0)
            return true;
    }
    return res_fail(error, RES_ERROR_FORMAT, "%s is truncated or damaged; copy or save it again",
                    file->path);
}

static bool check_fields(const File *file, const char *invalid, GError **error) {
    return !invalid ||
           res_fail(error, RES_ERROR_FORMAT, "%s has an invalid %s; synthesize the history again",
                    file->path, invalid);
}

static bool file_init(File *file, const char *path, GError **error) {
    *file = (File){.path = path, .image = res_image_open(path, error)};
    if (!file->image)
        return false;
    file->rest = file->image->bytes;
    return check_version(file, error) && check_checksum(file, error) &&
           check_fields(file, res_format_decode_origin(&file->rest, &file->origin), error);
}

static const ResNamedModule *named_module(const File *file, size_t index) {
    return &g_array_index(file->origin.modules, ResNamedModule, index);
}

/* The core's module of the same name.  A library can be loaded twice, so build IDs decide. */
static const ResModule *counterpart(const ResCore *core, const ResNamedModule *named) {
    for (size_t i = 0; i < res_core_module_count(core); i++) {
        const ResModule *module = res_core_module(core, i);
        if (g_str_equal(module->name, named->name) &&
            g_str_equal(module->build_id ? module->build_id : "", named->build_id))
            return module;
    }
    return NULL;
}

static bool check_origin(const File *file, const ResCore *core, GError **error) {
    if (!g_str_equal(file->origin.core_digest, res_core_digest(core)))
        return res_fail(error, RES_ERROR_MISMATCH,
                        "%s belongs to another core than %s; open the core that was at %s when it "
                        "was saved, or synthesize again",
                        file->path, res_core_path(core), file->origin.core_path);
    for (size_t i = 0; i < file->origin.modules->len; i++) {
        const ResNamedModule *named = named_module(file, i);
        if (*named->build_id && !counterpart(core, named))
            return res_fail(error, RES_ERROR_MISMATCH,
                            "%s expects %s with build ID %s, which the core does not show; "
                            "synthesize again",
                            file->path, named->name, named->build_id);
    }
    return true;
}

/* A missing library matters only if the history needs it, so it is looked for only now. */
static void explain_conflict(const File *file, const ResCore *core, const ResConflict *conflict,
                             GError **error) {
    for (size_t i = 0; i < file->origin.modules->len; i++) {
        const ResNamedModule *named = named_module(file, i);
        const ResModule *module = counterpart(core, named);
        if (*named->path && module && !module->path) {
            res_fail(error, RES_ERROR_MISMATCH,
                     "%s needs %s, which is missing or of another build; put the original back",
                     file->path, named->path);
            return;
        }
    }
    res_fail(error, RES_ERROR_MISMATCH,
             "%s does not replay on %s, at position %" PRIu64 "; synthesize the history again",
             file->path, res_core_path(core), conflict->position);
}

/* @saved; or if that is gone, its namesake beside the suffix, as when both were moved. */
static char *present_path(const File *file, const char *saved) {
    g_autofree char *folder = g_path_get_dirname(file->path);
    g_autofree char *base = g_path_get_basename(saved);
    g_autofree char *beside = g_build_filename(folder, base, NULL);
    bool has_moved =
        !g_file_test(saved, G_FILE_TEST_EXISTS) && g_file_test(beside, G_FILE_TEST_IS_REGULAR);
    return g_strdup(has_moved ? beside : saved);
}

static GStrv libraries_of(const File *file) {
    GPtrArray *paths = g_ptr_array_new();
    for (size_t i = 1; i < file->origin.modules->len; i++)
        if (*named_module(file, i)->path)
            g_ptr_array_add(paths, present_path(file, named_module(file, i)->path));
    g_ptr_array_add(paths, NULL);
    return (GStrv)g_ptr_array_free(paths, FALSE);
}

GStrv res_suffix_libraries(const char *path, GError **error) {
    g_auto(File) file;
    return file_init(&file, path, error) ? libraries_of(&file) : NULL;
}

ResCore *res_suffix_open_core(const char *path, GError **error) {
    g_auto(File) file;
    if (!file_init(&file, path, error))
        return NULL;
    g_auto(GStrv) libraries = libraries_of(&file);
    g_autofree char *program = present_path(&file, named_module(&file, 0)->path);
    g_autofree char *name = present_path(&file, file.origin.core_path);
    const ResCoreOptions options = {.libraries = (const char *const *)libraries};
    g_autoptr(GError) failure = NULL;
    g_autoptr(ResCore) core = res_core_open(program, name, &options, &failure);
    /* The program may be gone or rebuilt, and the right one found as a library would be. */
    if (!core)
        core = res_core_open(NULL, name, &options, NULL);
    if (!core) {
        res_fail(error, (ResErrorCode)failure->code, "%s needs its program and core: %s", path,
                 failure->message);
        return NULL;
    }
    return check_origin(&file, core, error) ? g_steal_pointer(&core) : NULL;
}

ResSuffix *res_suffix_load(ResCode *code, const char *path, GError **error) {
    g_auto(File) file;
    if (!file_init(&file, path, error) || !check_origin(&file, res_code_core(code), error))
        return NULL;
    g_autoptr(ResSuffix) suffix = res_suffix_new(code);
    if (!check_fields(&file, res_format_decode_history(&file.rest, suffix), error))
        return NULL;
    ResConflict conflict;
    if (res_suffix_check(suffix, &conflict))
        return g_steal_pointer(&suffix);
    explain_conflict(&file, res_code_core(code), &conflict, error);
    return NULL;
}
