/* Opening a core, and the plain questions about it. */
#include "corefile/private.h"
#include "corefile/text.h"
#include "corefile/unpack.h"

#include <string.h>
#include <sys/stat.h>

G_GNUC_PRINTF(1, 0) static char *format_escaped(const char *format, va_list arguments) {
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    return res_escape(message);
}

void res_core_warn(ResCore *core, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(core->warnings, format_escaped(format, arguments));
    va_end(arguments);
}

bool res_fail(GError **error, ResErrorCode code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = format_escaped(format, arguments);
    va_end(arguments);
    g_set_error_literal(error, RES_ERROR, (int)code, message);
    return false;
}

static const char *architecture(const ResImage *image) {
    switch (image->headers.file.e_machine) {
    case EM_386: return "32-bit x86";
    case EM_X86_64: return "x32";
    case EM_ARM: return "32-bit Arm";
    case EM_AARCH64: return "AArch64";
    case EM_RISCV: return "RISC-V";
    case EM_PPC64: return "PowerPC";
    case EM_S390: return "s390";
    default: return "another architecture";
    }
}

bool res_core_exceeds(const ResCore *core, int limit, const char *things, GError **error) {
    return res_fail(error, RES_ERROR_FORMAT,
                    "%s has more than %d %s, which is the limit; use plain gdb", core->image->path,
                    limit, things);
}

static bool is_core(const ResImage *image) {
    return image->headers.file.e_type == ET_CORE;
}

static bool check_core(const ResCore *core, const ResImage *program, GError **error) {
    const ResImage *image = core->image;
    const char *path = image->path;
    if (program && is_core(program) && !is_core(image))
        return res_fail(error, RES_ERROR_FORMAT,
                        "%s is a core, not a program; give the program first, then the core",
                        program->path);
    if (!image->bytes.left)
        return res_fail(error, RES_ERROR_FORMAT,
                        "%s is empty, not a core; dump it again after ulimit -c unlimited", path);
    if (!is_core(image))
        return res_fail(error, RES_ERROR_FORMAT,
                        "%s is not a core; give a file that the kernel or gcore dumped", path);
    if (image->verdict == RES_ELF_FOREIGN)
        return res_fail(error, RES_ERROR_FORMAT,
                        "%s is a core for %s; RES reads only x86-64 cores, so use plain gdb", path,
                        architecture(image));
    if (image->verdict == RES_ELF_TOO_MANY_SEGMENTS)
        return res_core_exceeds(core, RES_MAX_MAPPINGS, "mappings", error);
    if (image->verdict != RES_ELF_GOOD)
        return res_fail(error, RES_ERROR_FORMAT,
                        "%s has truncated or damaged headers; copy or dump it again", path);
    return true;
}

static bool check_program(const ResImage *image, GError **error) {
    if (image->verdict == RES_ELF_FOREIGN)
        return res_fail(error, RES_ERROR_MISMATCH,
                        "%s is for %s; give the x86-64 program that dumped the core", image->path,
                        architecture(image));
    if (image->bytes.left >= 2 && memcmp(image->bytes.at, "#!", 2) == 0)
        return res_fail(error, RES_ERROR_FORMAT, "%s is a script; give the interpreter that ran it",
                        image->path);
    if (image->verdict != RES_ELF_GOOD || is_core(image))
        return res_fail(error, RES_ERROR_FORMAT,
                        "%s is not an ELF program; give the executable that dumped the core",
                        image->path);
    return true;
}

static char *digest_of(const ResImage *image) {
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    const ResElfHeaders *headers = &image->headers;
    g_checksum_update(sum, (const guchar *)&headers->file, sizeof headers->file);
    for (size_t i = 0; i < headers->count; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];
        g_checksum_update(sum, (const guchar *)segment, sizeof *segment);
        ResReader notes = res_reader_slice(image->bytes, segment->p_offset, segment->p_filesz);
        if (segment->p_type == PT_NOTE && notes.left)
            g_checksum_update(sum, notes.at, (gssize)notes.left);
    }
    return g_strdup(g_checksum_get_string(sum));
}

static void add_offer(ResCore *core, const ResCoreOptions *options, size_t index) {
    const char *path = options->libraries[index];
    g_autoptr(ResImage) image = options->build_ids ? NULL : res_image_open(path, NULL);
    if (!image && !options->build_ids)
        return;
    const char *build_id = image ? image->build_id : options->build_ids[index];
    ResOffer offer = {g_string_chunk_insert(core->strings, path),
                      build_id ? g_string_chunk_insert(core->strings, build_id) : NULL};
    g_array_append_val(core->offers, offer);
}

static ResCore *core_new(const ResCoreOptions *options) {
    ResCore *core = g_new0(ResCore, 1);
    core->sysroot = g_strdup(options->sysroot);
    core->strings = g_string_chunk_new(1024);
    core->warnings = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    core->threads = g_array_new(FALSE, TRUE, sizeof(ResThread));
    core->files = g_array_new(FALSE, TRUE, sizeof(ResMappedFile));
    core->modules = g_ptr_array_new_with_free_func((GDestroyNotify)res_module_free);
    core->frame_rules = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    core->offers = g_array_new(FALSE, FALSE, sizeof(ResOffer));
    for (size_t i = 0; options->libraries && options->libraries[i]; i++)
        add_offer(core, options, i);
    return core;
}

ResCore *res_core_open(const char *program, const char *path, const ResCoreOptions *options,
                       GError **error) {
    g_autoptr(ResImage) executable = program ? res_image_open(program, error) : NULL;
    if (program && !executable)
        return NULL;
    g_autoptr(ResCore) core = core_new(options ? options : &(ResCoreOptions){0});
    core->image = res_image_open_core(path, error);
    if (!core->image || !check_core(core, executable, error) ||
        (executable && !check_program(executable, error)) || !res_core_read_notes(core, error))
        return NULL;
    if (core->sysroot && !g_file_test(core->sysroot, G_FILE_TEST_IS_DIR))
        res_core_warn(core, "the sysroot %s is not a folder; check the path", core->sysroot);
    res_core_list_mappings(core);
    if (!res_core_find_modules(core, g_steal_pointer(&executable), error))
        return NULL;
    res_core_classify_mappings(core);
    res_core_order_modules(core);
    res_core_prefetch_debug_files(core);
    core->digest = digest_of(core->image);
    return g_steal_pointer(&core);
}

static bool check_named_file(const ResCore *core, const char *name, bool is_library,
                             GError **error) {
    struct stat status;
    if (stat(name, &status) != 0 ||
        !(S_ISFIFO(status.st_mode) || (is_library && S_ISCHR(status.st_mode))))
        return true;
    return res_fail(error, RES_ERROR_FILE,
                    "%s names %s, which is not a regular file, and would hang gdb; "
                    "move that away, or use res synth",
                    core->image->path, name);
}

bool res_core_check_for_gdb(const char *path, GError **error) {
    g_autoptr(ResCore) core = core_new(&(ResCoreOptions){0});
    core->image = res_image_open_core(path, NULL);
    if (!core->image || !check_core(core, NULL, NULL) || !res_core_read_notes(core, NULL))
        return true;
    res_core_list_mappings(core);
    g_autoptr(GArray) links = res_core_links_without_files(core);
    for (size_t i = 0; i < core->files->len; i++)
        if (!check_named_file(core, g_array_index(core->files, ResMappedFile, i).name, false,
                              error))
            return false;
    for (size_t i = 0; i < links->len; i++)
        if (!check_named_file(core, g_array_index(links, ResLink, i).name, true, error))
            return false;
    return true;
}

void res_core_free(ResCore *core) {
    if (!core)
        return;
    g_clear_pointer(&core->imports, g_hash_table_unref);
    g_hash_table_unref(core->frame_rules);
    g_ptr_array_unref(core->modules);
    g_free(core->mappings);
    g_free(core->backings);
    g_array_unref(core->offers);
    g_array_unref(core->files);
    g_array_unref(core->threads);
    g_ptr_array_unref(core->warnings);
    g_string_chunk_free(core->strings);
    g_free(core->sysroot);
    g_free(core->digest);
    res_image_free(core->image);
    g_free(core);
}

const char *res_core_path(const ResCore *core) {
    return core->image->path;
}

const char *res_core_digest(const ResCore *core) {
    return core->digest;
}

const char *const *res_core_warnings(const ResCore *core) {
    return (const char *const *)core->warnings->pdata;
}

const ResProcess *res_core_process(const ResCore *core) {
    return &core->process;
}

bool res_core_auxv(const ResCore *core, uint64_t type, uint64_t *value) {
    ResReader auxv = res_reader(core->process.auxv, core->process.auxv_size, 0);
    for (Elf64_auxv_t entry; res_read_record(&auxv, &entry, sizeof entry) && entry.a_type;) {
        if (entry.a_type == type) {
            *value = entry.a_un.a_val;
            return true;
        }
    }
    return false;
}

const ResMapping *res_core_vdso(const ResCore *core) {
    uint64_t address;
    return res_core_auxv(core, AT_SYSINFO_EHDR, &address) ? res_core_mapping_at(core, address)
                                                          : NULL;
}

size_t res_core_thread_count(const ResCore *core) {
    return core->threads->len;
}

const ResThread *res_core_thread(const ResCore *core, size_t index) {
    return index < core->threads->len ? &g_array_index(core->threads, ResThread, index) : NULL;
}

const char *res_core_sysroot(const ResCore *core) {
    return core->sysroot;
}
