#include "forward/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>

enum { BLOCK_SIZE = 4096, TERMINAL_BLOCK_SIZE = 1024, LARGEST_WRITTEN = 16 << 20 };

/* What an input is taken to hold before its buffer has been found. */
enum { PLACEHOLDER_SIZE = 64 };

static void free_file(gpointer data) {
    ResFile *file = data;
    g_free(file->name);
    g_free(file->host);
    g_bytes_unref(file->content);
    g_free(file);
}

ResFile *res_files_add(ResFiles *files, ResFileKind kind, const char *name) {
    static const mode_t modes[] = {[RES_FILE_REGULAR] = S_IFREG | 0644,
                                   [RES_FILE_FOLDER] = S_IFDIR | 0755,
                                   [RES_FILE_PIPE] = S_IFIFO | 0600,
                                   [RES_FILE_NULL] = S_IFCHR | 0666,
                                   [RES_FILE_TERMINAL] = S_IFCHR | 0620,
                                   [RES_FILE_RANDOM] = S_IFCHR | 0666,
                                   [RES_FILE_ZERO] = S_IFCHR | 0666,
                                   [RES_FILE_COUNTER] = 0600,
                                   [RES_FILE_EPOLL] = 0600};
    static const dev_t devices[G_N_ELEMENTS(modes)] = {[RES_FILE_NULL] = 0x103,
                                                       [RES_FILE_TERMINAL] = 0x8800,
                                                       [RES_FILE_RANDOM] = 0x109,
                                                       [RES_FILE_ZERO] = 0x105};
    ResFile *file = g_new0(ResFile, 1);
    *file = (ResFile){.kind = kind, .name = g_strdup(name), .content = g_bytes_new(NULL, 0)};
    uint64_t marker = res_world_marker(g_str_hash(name));
    const struct timespec time = {files->world->now - 1 - (int64_t)(marker % 4096),
                                  (long)(marker % 1000000000)};
    file->status =
        (struct stat){.st_dev = marker >> 40,
                      .st_ino = (uint32_t)marker >> 1,
                      .st_nlink = 1,
                      .st_mode = modes[kind],
                      .st_rdev = devices[kind],
                      .st_blksize = kind == RES_FILE_TERMINAL ? TERMINAL_BLOCK_SIZE : BLOCK_SIZE,
                      .st_atim = time,
                      .st_mtim = time,
                      .st_ctim = time};
    g_ptr_array_add(files->files, file);
    return file;
}

void res_file_set_content(ResFile *file, GBytes *content) {
    g_bytes_unref(file->content);
    file->content = content;
    if (file->kind == RES_FILE_REGULAR)
        file->status.st_size = (off_t)g_bytes_get_size(content);
}

/* Leaves out the core, and whatever has been written since. */
static GBytes *list_folder(const ResWorld *world, const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        return NULL;
    struct stat core, status;
    bool dated = !stat(res_core_path(world->core), &core) && g_str_equal(path, world->inputs);
    GByteArray *list = g_byte_array_new();
    for (const struct dirent64 *entry; (entry = readdir64(folder));) {
        bool is_later =
            dated && !fstatat(dirfd(folder), entry->d_name, &status, 0) &&
            S_ISREG(status.st_mode) &&
            (status.st_mtime != core.st_mtime ? status.st_mtime > core.st_mtime
                                              : status.st_mtim.tv_nsec >= core.st_mtim.tv_nsec);
        if (!is_later)
            g_byte_array_append(list, (const uint8_t *)entry, entry->d_reclen);
    }
    closedir(folder);
    return g_byte_array_free_to_bytes(list);
}

static const char *below(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return length > 1 && !strncmp(path, folder, length) && (!path[length] || path[length] == '/')
               ? path + length
               : NULL;
}

/* Of the kernel's files, those that libraries read as they start.  Others may block, or be about
 * RES's own process. */
static bool describes_machine(const char *path) {
    static const char *const known[] = {"/proc/cpuinfo",
                                        "/proc/filesystems",
                                        "/proc/meminfo",
                                        "/proc/stat",
                                        "/proc/sys/crypto/fips_enabled",
                                        "/proc/sys/kernel/ngroups_max",
                                        "/proc/sys/vm/overcommit_memory",
                                        "/sys/devices/system/cpu/online",
                                        "/sys/devices/system/cpu/possible",
                                        NULL};
    return g_strv_contains(known, path);
}

/* Such a file cannot be mapped. */
static GBytes *read_file(const char *path) {
    char *bytes;
    size_t size;
    return g_file_get_contents(path, &bytes, &size, NULL) ? g_bytes_new_take(bytes, size) : NULL;
}

static GBytes *map_file(const char *path) {
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(path, false, NULL);
    return mapped ? g_mapped_file_get_bytes(mapped) : NULL;
}

ResFile *res_files_open_host(ResFiles *files, const char *path) {
    struct stat status;
    if (stat(path, &status))
        return NULL;
    GBytes *content = S_ISDIR(status.st_mode)   ? list_folder(files->world, path)
                      : describes_machine(path) ? read_file(path)
                      : S_ISREG(status.st_mode) ? map_file(path)
                                                : NULL;
    if (!content)
        return NULL;
    ResFile *file =
        res_files_add(files, S_ISDIR(status.st_mode) ? RES_FILE_FOLDER : RES_FILE_REGULAR, path);
    res_file_set_content(file, content);
    file->host = g_strdup(path);
    file->status = status;
    return file;
}

void res_files_note_read(ResFiles *files, const ResFile *file) {
    if (file->host && !g_hash_table_contains(files->used, file->host))
        g_hash_table_add(files->used, g_strdup(file->host));
}

char *res_files_host_path(ResFiles *files, const char *name) {
    const ResWorld *world = files->world;
    if (!g_path_is_absolute(name))
        return g_str_equal(name, ".") ? g_strdup(world->inputs)
                                      : g_build_filename(world->inputs, name, NULL);
    g_autofree char *plain = g_canonicalize_filename(name, NULL);
    if (describes_machine(plain))
        return g_steal_pointer(&plain);
    if (below(plain, "/proc") || below(plain, "/sys") || below(plain, "/dev"))
        return NULL;
    for (size_t i = 0; i < res_core_module_count(world->core); i++) {
        const ResModule *module = res_core_module(world->core, i);
        if (g_str_equal(module->name, name) || g_strcmp0(module->alias, name) == 0)
            return g_strdup(module->path);
    }
    const char *rest = below(
        name,
        world->folders->pdata[MIN(world->choices[RES_CHOICE_FOLDER], world->folders->len - 1)]);
    char *path = rest ? g_strconcat(world->inputs, rest, NULL) : NULL;
    if (path && g_file_test(path, G_FILE_TEST_EXISTS))
        return path;
    g_free(path);
    return g_strconcat(world->sysroot ? world->sysroot : "", name, NULL);
}

/* A buffer does not show how much was read into it. */
static size_t choose_length(ResWorld *world, const char *bytes, size_t size) {
    size_t text = strnlen(bytes, size), used = size;
    while (used && !bytes[used - 1])
        used--;
    const char *first = memchr(bytes, '\n', text), *last = memrchr(bytes, '\n', text);
    size_t all[] = {text,
                    last ? (size_t)(last - bytes) + 1 : text,
                    first ? (size_t)(first - bytes) + 1 : text,
                    used,
                    size,
                    0},
           lengths[G_N_ELEMENTS(all)];
    unsigned count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        unsigned same = 0;
        while (same < count && lengths[same] != all[i])
            same++;
        if (same == count)
            lengths[count++] = all[i];
    }
    return lengths[res_world_choose(world, RES_CHOICE_LENGTH, count)];
}

static void fill_from_core(ResFiles *files, ResFile *file, size_t likely_size) {
    GBytes *earlier = g_hash_table_lookup(files->world->buffers, file->name);
    file->is_missing = true;
    res_file_set_content(file, earlier ? g_bytes_ref(earlier)
                                       : g_bytes_new_take(g_malloc0(likely_size), likely_size));
}

void res_files_take_from_core(ResFiles *files, ResFile *file, ResRange buffer) {
    ResWorld *world = files->world;
    file->is_missing = false;
    if (g_hash_table_add(files->wanted, g_strdup(file->name))) {
        char *bytes = g_malloc(buffer.end - buffer.start);
        size_t size = choose_length(
            world, bytes,
            res_core_read(world->core, buffer.start, buffer.end - buffer.start, bytes));
        /* The run may have asked for the size already. */
        world->resized |= size != g_bytes_get_size(file->content);
        g_hash_table_insert(world->buffers, g_strdup(file->name), g_bytes_new_take(bytes, size));
    }
    res_file_set_content(file, g_bytes_ref(g_hash_table_lookup(world->buffers, file->name)));
}

ResFile *res_files_add_missing(ResFiles *files, const char *name) {
    ResFile *file = res_files_add(files, RES_FILE_REGULAR, name);
    files->has_chosen = true;
    fill_from_core(files, file, PLACEHOLDER_SIZE);
    return file;
}

static ResFile *add_stream(ResFiles *files, int descriptor) {
    static const char *const names[] = {"stdin", "stdout", "stderr"};
    static const ResFileKind kinds[] = {RES_FILE_PIPE, RES_FILE_REGULAR, RES_FILE_NULL,
                                        RES_FILE_TERMINAL};
    g_autofree char *path = g_build_filename(files->world->inputs, names[descriptor], NULL);
    ResFile *given = descriptor == 0 ? res_files_open_host(files, path) : NULL;
    /* Given as a file, it most likely was one. */
    ResFile *file = res_files_add(
        files,
        kinds[MIN(files->world->choices[RES_CHOICE_STDIN + descriptor], 3U) ^ (given != NULL)],
        names[descriptor]);
    file->is_output_stream = descriptor != 0;
    if (file->is_output_stream || file->kind == RES_FILE_NULL)
        return file;
    if (given) {
        file->host = g_steal_pointer(&path);
        res_file_set_content(file, g_bytes_ref(given->content));
    } else {
        fill_from_core(files, file, 0);
    }
    return file;
}

void res_files_init(ResFiles *files, ResWorld *world) {
    *files = (ResFiles){.world = world,
                        .files = g_ptr_array_new_with_free_func(free_file),
                        .opens = g_ptr_array_new_with_free_func(g_free),
                        .written = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        .arguments = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        .used = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        .absent = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        .wanted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    for (int descriptor = 0; descriptor < 3; descriptor++)
        res_files_install(
            files,
            res_files_open(files, add_stream(files, descriptor), descriptor ? O_WRONLY : O_RDONLY),
            0, 0);
}

static void copy_names(GHashTable *to, GHashTable *from, GHashTable *copies) {
    GHashTableIter all;
    g_hash_table_iter_init(&all, from);
    for (gpointer name, file; g_hash_table_iter_next(&all, &name, &file);)
        g_hash_table_insert(to, g_strdup(name), g_hash_table_lookup(copies, file));
}

void res_files_init_copy(ResFiles *files, const ResFiles *source) {
    res_files_init(files, source->world);
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < source->files->len; i++) {
        ResFile *file = g_memdup2(source->files->pdata[i], sizeof *file);
        file->name = g_strdup(file->name);
        file->host = g_strdup(file->host);
        g_bytes_ref(file->content);
        g_ptr_array_add(files->files, file);
        g_hash_table_insert(copies, source->files->pdata[i], file);
    }
    files->has_chosen = source->has_chosen;
    if (files->has_chosen)
        g_ptr_array_set_size(files->opens, 0);
    for (guint i = files->opens->len; i < source->opens->len; i++) {
        ResOpenFile *open = g_memdup2(source->opens->pdata[i], sizeof *open);
        open->file = g_hash_table_lookup(copies, open->file);
        open->peer = g_hash_table_lookup(copies, open->peer);
        g_ptr_array_add(files->opens, open);
    }
    for (guint i = 0; i < source->opens->len; i++)
        g_hash_table_insert(copies, source->opens->pdata[i], files->opens->pdata[i]);
    for (size_t i = 0; i < RES_DESCRIPTOR_COUNT; i++)
        files->descriptors[i] = (ResDescriptor){
            g_hash_table_lookup(copies, source->descriptors[i].open), source->descriptors[i].flags};
    copy_names(files->written, source->written, copies);
    copy_names(files->arguments, source->arguments, copies);
    copy_names(files->used, source->used, copies);
    copy_names(files->wanted, source->wanted, copies);
    copy_names(files->absent, source->absent, copies);
    files->folder = g_strdup(source->folder);
}

void res_files_deinit(ResFiles *files) {
    g_ptr_array_unref(files->files);
    g_ptr_array_unref(files->opens);
    g_hash_table_destroy(files->written);
    g_hash_table_destroy(files->arguments);
    g_hash_table_destroy(files->used);
    g_hash_table_destroy(files->wanted);
    g_hash_table_destroy(files->absent);
    g_free(files->folder);
}

ResOpenFile *res_files_at(ResFiles *files, uint64_t descriptor) {
    enum { STREAM_KINDS = 4 };
    ResOpenFile *open = (uint32_t)descriptor < RES_DESCRIPTOR_COUNT
                            ? files->descriptors[(uint32_t)descriptor].open
                            : NULL;
    for (unsigned i = 0; i < 3 && open; i++)
        if (open == files->opens->pdata[i]) {
            res_world_choose(files->world, RES_CHOICE_STDIN + i, STREAM_KINDS);
            files->has_chosen = true;
        }
    return open;
}

ResOpenFile *res_files_open(ResFiles *files, ResFile *file, int flags) {
    ResOpenFile *open = g_new(ResOpenFile, 1);
    *open = (ResOpenFile){.file = file,
                          .flags = flags & (O_ACCMODE | O_APPEND | O_NONBLOCK | O_DIRECTORY)};
    g_ptr_array_add(files->opens, open);
    return open;
}

int64_t res_files_install(ResFiles *files, ResOpenFile *open, uint64_t least, int flags) {
    while (least < RES_DESCRIPTOR_COUNT && files->descriptors[least].open)
        least++;
    if (least >= RES_DESCRIPTOR_COUNT)
        return -EMFILE;
    files->descriptors[least] = (ResDescriptor){open, flags};
    return (int64_t)least;
}

const uint8_t *res_file_bytes(const ResFile *file, uint64_t offset, size_t *size) {
    const uint8_t *bytes = g_bytes_get_data(file->content, size);
    offset = MIN(offset, *size);
    *size -= offset;
    return *size ? bytes + offset : NULL;
}

bool res_file_copy(const ResFile *file, uint64_t offset, void *to, size_t size) {
    size_t available;
    const uint8_t *bytes = res_file_bytes(file, offset, &available);
    if (bytes && available >= size)
        memcpy(to, bytes, size);
    return bytes && available >= size;
}

bool res_file_write(ResFile *file, uint64_t offset, const void *bytes, size_t size) {
    if (offset > LARGEST_WRITTEN || size > LARGEST_WRITTEN - offset)
        return false;
    if (!bytes && !offset)
        res_file_set_content(file, g_bytes_new(NULL, 0));
    if (g_bytes_get_size(file->content) > LARGEST_WRITTEN)
        return false;
    GByteArray *content = g_bytes_unref_to_array(g_steal_pointer(&file->content));
    guint old = content->len;
    g_byte_array_set_size(content, (guint)MAX(offset + size, bytes ? old : 0));
    if (content->len > old)
        memset(content->data + old, 0, content->len - old);
    if (bytes && size)
        memcpy(content->data + offset, bytes, size);
    res_file_set_content(file, g_byte_array_free_to_bytes(content));
    return true;
}
