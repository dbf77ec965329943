/* The system calls that name files. */
#include "forward/guest.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { RECENT_SECONDS = 60 };

char *res_guest_name_at(ResGuest *guest, uint64_t folder, uint64_t address) {
    g_autofree char *name = res_guest_string(guest, address);
    const ResOpenFile *open = (int)folder == AT_FDCWD ? NULL : res_files_at(&guest->files, folder);
    const char *base = open ? open->file->name : guest->files.folder;
    return base && *name && !g_path_is_absolute(name) ? g_build_filename(base, name, NULL)
                                                      : g_steal_pointer(&name);
}

/* The file, unless it is on this machine or nowhere. */
static ResFile *find_made_up(ResFiles *files, const char *name, bool *removed) {
    gpointer file = NULL;
    *removed = g_hash_table_lookup_extended(files->written, name, NULL, &file) && !file;
    if (g_str_equal(name, "/dev/null"))
        return res_files_add(files, RES_FILE_NULL, name);
    if (g_str_equal(name, "/dev/zero"))
        return res_files_add(files, RES_FILE_ZERO, name);
    if (g_str_equal(name, "/dev/urandom") || g_str_equal(name, "/dev/random"))
        return res_files_add(files, RES_FILE_RANDOM, name);
    return file;
}

static bool is_missing_input(ResFiles *files, const char *name) {
    g_autofree char *prefix = g_strconcat(
        files->world->folders
            ->pdata[MIN(files->world->choices[RES_CHOICE_FOLDER], files->world->folders->len - 1)],
        "/", NULL);
    return g_hash_table_contains(files->arguments,
                                 g_str_has_prefix(name, prefix) ? name + strlen(prefix) : name);
}

static ResFile *find_file(ResFiles *files, const char *name) {
    bool removed;
    ResFile *file = find_made_up(files, name, &removed);
    if (file || removed || !*name)
        return file;
    g_autofree char *host = res_files_host_path(files, name);
    if (g_str_equal(name, RES_LOADER_CACHE))
        file = res_files_open_loader_cache(files, host);
    else if (host)
        file = res_files_open_host(files, host);
    if (file) {
        g_free(file->name);
        file->name = g_strdup(name);
    }
    return file;
}

static int64_t call_openat(ResGuest *guest, const uint64_t *arguments) {
    ResFiles *files = &guest->files;
    g_autofree char *name = res_guest_name_at(guest, arguments[0], arguments[1]);
    int flags = (int)arguments[2];
    ResFile *file = find_file(files, name);
    bool removed = !file && g_hash_table_contains(files->written, name);
    /* A file that is no older than the core was most likely made by the run itself. */
    if (file && flags & O_CREAT && flags & O_EXCL &&
        (!file->host || file->status.st_mtime + RECENT_SECONDS < guest->world->now))
        return -EEXIST;
    if ((!file && flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE)
        file = res_files_add(files, RES_FILE_REGULAR, name);
    if (!file && !removed && is_missing_input(files, name))
        file = res_files_add_missing(files, name);
    if (!file && !removed && (!g_path_is_absolute(name) || g_str_has_prefix(name, "/proc/self/")))
        g_hash_table_add(files->absent, g_strdup(name));
    if (!file)
        return g_str_equal(name, "/dev/tty") ? -ENXIO : -ENOENT;
    if ((flags & O_TMPFILE) == O_TMPFILE)
        return res_files_install(files, res_files_open(files, file, flags & O_ACCMODE), 0, 0);
    if (flags & O_DIRECTORY && file->kind != RES_FILE_FOLDER)
        return -ENOTDIR;
    if (flags & O_ACCMODE)
        g_hash_table_insert(files->written, g_strdup(name), file);
    if (flags & (O_TRUNC | O_EXCL) && flags & (O_TRUNC | O_CREAT))
        res_file_write(file, 0, NULL, 0);
    return res_files_install(files, res_files_open(files, file, flags), 0,
                             flags & O_CLOEXEC ? FD_CLOEXEC : 0);
}

static int64_t call_open(ResGuest *guest, const uint64_t *arguments) {
    return call_openat(guest, (uint64_t[]){(uint64_t)AT_FDCWD, arguments[0], arguments[1]});
}

static int64_t call_creat(ResGuest *guest, const uint64_t *arguments) {
    return call_open(guest, (uint64_t[]){arguments[0], O_CREAT | O_WRONLY | O_TRUNC});
}

/* Returns 0, or minus an error number. */
static int find_status(ResFiles *files, const char *name, int flags, struct stat *status) {
    bool removed;
    const ResFile *file = find_made_up(files, name, &removed);
    g_autofree char *host = res_files_host_path(files, name);
    int error = file                                                           ? 0
                : removed || !host || !*name                                   ? ENOENT
                : fstatat(AT_FDCWD, host, status, flags & AT_SYMLINK_NOFOLLOW) ? errno
                                                                               : 0;
    if (error && !removed && is_missing_input(files, name))
        file = res_files_add_missing(files, name);
    if (file)
        *status = file->status;
    return file ? 0 : -error;
}

static void hide_field(ResGuest *guest, uint64_t address, const char *name,
                       const struct stat *status, size_t offset) {
    uint64_t value;
    memcpy(&value, (const char *)status + offset, sizeof value);
    res_guest_write_secret(guest, address + offset,
                           res_world_marker(g_str_hash(name) + status->st_ino) + offset,
                           sizeof value, value);
}

/* What a copy of the file would not have in common with it is a secret. */
static void write_status(ResGuest *guest, uint64_t address, const char *name,
                         const struct stat *status) {
    static const size_t secrets[] = {
        offsetof(struct stat, st_dev),          offsetof(struct stat, st_ino),
        offsetof(struct stat, st_nlink),        offsetof(struct stat, st_rdev),
        offsetof(struct stat, st_mode),         offsetof(struct stat, st_gid),
        offsetof(struct stat, st_blocks),       offsetof(struct stat, st_atim.tv_sec),
        offsetof(struct stat, st_atim.tv_nsec), offsetof(struct stat, st_mtim.tv_sec),
        offsetof(struct stat, st_mtim.tv_nsec), offsetof(struct stat, st_ctim.tv_sec),
        offsetof(struct stat, st_ctim.tv_nsec)};
    res_guest_write(guest, address, status, sizeof *status);
    for (size_t i = 0; i < G_N_ELEMENTS(secrets); i++)
        hide_field(guest, address, name, status, secrets[i]);
}

static int64_t call_fstat(ResGuest *guest, const uint64_t *arguments) {
    const ResOpenFile *open = res_files_at(&guest->files, arguments[0]);
    if (!open)
        return -EBADF;
    const ResFile *file = open->file;
    write_status(guest, arguments[1], file->name, &file->status);
    if (file->is_output_stream)
        hide_field(guest, arguments[1], file->name, &file->status, offsetof(struct stat, st_size));
    return 0;
}

static int64_t call_fstatat(ResGuest *guest, const uint64_t *arguments) {
    g_autofree char *name = res_guest_name_at(guest, arguments[0], arguments[1]);
    if (!*name && arguments[3] & AT_EMPTY_PATH)
        return call_fstat(guest, (uint64_t[]){arguments[0], arguments[2]});
    struct stat status;
    int result = find_status(&guest->files, name, (int)arguments[3], &status);
    if (!result)
        write_status(guest, arguments[2], name, &status);
    return result;
}

static int64_t call_stat(ResGuest *guest, const uint64_t *arguments) {
    return call_fstatat(guest, (uint64_t[]){(uint64_t)AT_FDCWD, arguments[0], arguments[1], 0});
}

static int64_t call_lstat(ResGuest *guest, const uint64_t *arguments) {
    return call_fstatat(
        guest, (uint64_t[]){(uint64_t)AT_FDCWD, arguments[0], arguments[1], AT_SYMLINK_NOFOLLOW});
}

static int64_t call_faccessat(ResGuest *guest, const uint64_t *arguments) {
    g_autofree char *name = res_guest_name_at(guest, arguments[0], arguments[1]);
    struct stat status;
    int result = find_status(&guest->files, name, 0, &status);
    return !result && arguments[2] & X_OK && !(status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH))
               ? -EACCES
               : result;
}

static int64_t call_access(ResGuest *guest, const uint64_t *arguments) {
    return call_faccessat(guest, (uint64_t[]){(uint64_t)AT_FDCWD, arguments[0], arguments[1]});
}

static int64_t call_readlinkat(ResGuest *guest, const uint64_t *arguments) {
    g_autofree char *name = res_guest_name_at(guest, arguments[0], arguments[1]);
    g_autofree char *host = res_files_host_path(&guest->files, name);
    g_autofree char *target = g_str_equal(name, "/proc/self/exe")
                                  ? g_strdup(res_core_module(guest->world->core, 0)->name)
                              : host ? g_file_read_link(host, NULL)
                                     : NULL;
    struct stat status;
    if (!target) {
        /* The folders that lead to the working directory were there, if they are not here. */
        bool leads_there = g_str_has_prefix(res_world_folder(guest->world), name);
        int result = leads_there ? 0 : find_status(&guest->files, name, 0, &status);
        return result ? result : -EINVAL;
    }
    size_t size = MIN(strlen(target), (uint32_t)arguments[3]);
    res_guest_write(guest, arguments[2], target, size);
    return (int64_t)size;
}

static int64_t call_readlink(ResGuest *guest, const uint64_t *arguments) {
    return call_readlinkat(
        guest, (uint64_t[]){(uint64_t)AT_FDCWD, arguments[0], arguments[1], arguments[2]});
}

static int64_t call_getcwd(ResGuest *guest, const uint64_t *arguments) {
    g_autofree char *folder = g_canonicalize_filename(
        guest->files.folder ? guest->files.folder : ".", res_world_folder(guest->world));
    guest->knows_folder = true;
    size_t size = strlen(folder) + 1;
    if (size > arguments[1])
        return -ERANGE;
    res_guest_write(guest, arguments[0], folder, size);
    return (int64_t)size;
}

static int64_t change_folder(ResGuest *guest, const char *name) {
    struct stat status;
    int result = find_status(&guest->files, name, 0, &status);
    if (result || !S_ISDIR(status.st_mode))
        return result ? result : -ENOTDIR;
    g_free(guest->files.folder);
    guest->files.folder = g_str_equal(name, ".") ? NULL : g_strdup(name);
    return 0;
}

static int64_t call_chdir(ResGuest *guest, const uint64_t *arguments) {
    g_autofree char *name = res_guest_name_at(guest, (uint64_t)AT_FDCWD, arguments[0]);
    return change_folder(guest, name);
}

static int64_t call_fchdir(ResGuest *guest, const uint64_t *arguments) {
    const ResOpenFile *open = res_files_at(&guest->files, arguments[0]);
    return open ? change_folder(guest, open->file->name) : -EBADF;
}

static int64_t call_unlinkat(ResGuest *guest, const uint64_t *arguments) {
    char *name = res_guest_name_at(guest, arguments[0], arguments[1]);
    struct stat status;
    int result = find_status(&guest->files, name, 0, &status);
    g_hash_table_insert(guest->files.written, name, NULL);
    return result;
}

static int64_t call_unlink(ResGuest *guest, const uint64_t *arguments) {
    return call_unlinkat(guest, (uint64_t[]){(uint64_t)AT_FDCWD, arguments[0]});
}

static int64_t call_renameat(ResGuest *guest, const uint64_t *arguments) {
    char *from = res_guest_name_at(guest, arguments[0], arguments[1]);
    ResFile *file = find_file(&guest->files, from);
    g_hash_table_insert(guest->files.written, from, NULL);
    if (file)
        g_hash_table_insert(guest->files.written,
                            res_guest_name_at(guest, arguments[2], arguments[3]), file);
    return file ? 0 : -ENOENT;
}

static int64_t call_rename(ResGuest *guest, const uint64_t *arguments) {
    return call_renameat(
        guest, (uint64_t[]){(uint64_t)AT_FDCWD, arguments[0], (uint64_t)AT_FDCWD, arguments[1]});
}

static int64_t call_mkdirat(ResGuest *guest, const uint64_t *arguments) {
    g_autofree char *name = res_guest_name_at(guest, arguments[0], arguments[1]);
    struct stat status;
    if (!find_status(&guest->files, name, 0, &status))
        return -EEXIST;
    g_hash_table_insert(guest->files.written, g_strdup(name),
                        res_files_add(&guest->files, RES_FILE_FOLDER, name));
    return 0;
}

static int64_t call_mkdir(ResGuest *guest, const uint64_t *arguments) {
    return call_mkdirat(guest, (uint64_t[]){(uint64_t)AT_FDCWD, arguments[0]});
}

static int64_t describe_file_system(ResGuest *guest, const char *host, uint64_t address) {
    struct statfs status;
    if (!host || statfs(host, &status))
        return -ENOENT;
    res_guest_write_likeness(guest, address, &status, sizeof status, g_str_hash(host));
    return 0;
}

static int64_t call_statfs(ResGuest *guest, const uint64_t *arguments) {
    g_autofree char *name = res_guest_name_at(guest, (uint64_t)AT_FDCWD, arguments[0]);
    g_autofree char *host = res_files_host_path(&guest->files, name);
    return describe_file_system(guest, host, arguments[1]);
}

static int64_t call_fstatfs(ResGuest *guest, const uint64_t *arguments) {
    const ResOpenFile *open = res_files_at(&guest->files, arguments[0]);
    return open ? describe_file_system(guest,
                                       open->file->host ? open->file->host : guest->world->inputs,
                                       arguments[1])
                : -EBADF;
}

static int64_t call_statx(ResGuest *guest, const uint64_t *arguments) {
    g_autofree char *name = res_guest_name_at(guest, arguments[0], arguments[1]);
    const ResOpenFile *open =
        !*name && arguments[2] & AT_EMPTY_PATH ? res_files_at(&guest->files, arguments[0]) : NULL;
    struct stat status = open ? open->file->status : (struct stat){0};
    int result = open ? 0 : find_status(&guest->files, name, (int)arguments[2], &status);
    if (result)
        return result;
    const struct statx extended = {
        .stx_mask = STATX_BASIC_STATS,
        .stx_blksize = (uint32_t)status.st_blksize,
        .stx_nlink = (uint32_t)status.st_nlink,
        .stx_uid = status.st_uid,
        .stx_gid = status.st_gid,
        .stx_mode = (uint16_t)status.st_mode,
        .stx_ino = status.st_ino,
        .stx_size = (uint64_t)status.st_size,
        .stx_blocks = (uint64_t)status.st_blocks,
        .stx_mtime = {status.st_mtim.tv_sec, (uint32_t)status.st_mtim.tv_nsec, 0}};
    res_guest_write_likeness(guest, arguments[4], &extended, sizeof extended,
                             g_str_hash(name) + status.st_ino);
    return 0;
}

static int64_t have_no_attribute(G_GNUC_UNUSED ResGuest *guest,
                                 G_GNUC_UNUSED const uint64_t *arguments) {
    return -ENODATA;
}

const ResSystemCallRow res_path_calls[] = {
    {SYS_open, call_open},
    {SYS_openat, call_openat},
    {SYS_fstat, call_fstat},
    {SYS_newfstatat, call_fstatat},
    {SYS_stat, call_stat},
    {SYS_lstat, call_lstat},
    {SYS_access, call_access},
    {SYS_faccessat, call_faccessat},
    {SYS_faccessat2, call_faccessat},
    {SYS_readlink, call_readlink},
    {SYS_readlinkat, call_readlinkat},
    {SYS_getcwd, call_getcwd},
    {SYS_chdir, call_chdir},
    {SYS_fchdir, call_fchdir},
    {SYS_unlink, call_unlink},
    {SYS_unlinkat, call_unlinkat},
    {SYS_rmdir, call_unlink},
    {SYS_creat, call_creat},
    {SYS_rename, call_rename},
    {SYS_renameat, call_renameat},
    {SYS_mkdirat, call_mkdirat},
    {SYS_mkdir, call_mkdir},
    {SYS_statfs, call_statfs},
    {SYS_fstatfs, call_fstatfs},
    {SYS_statx, call_statx},
    {SYS_getxattr, have_no_attribute},
    {SYS_lgetxattr, have_no_attribute},
    {SYS_fgetxattr, have_no_attribute},
    {0, NULL},
};
