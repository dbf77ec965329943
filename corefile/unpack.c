#include "corefile/unpack.h"

#include "corefile/caps.h"
#include "corefile/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A full name is absolute, so that it means the same in any working folder. */
#define PID_FOLDER "/coredumpctl/"

enum {
    BLOCK_SIZE = 1 << 16,
    /* Holds all the program headers that an ELF header can count. */
    HEAD_SIZE = 64 * BLOCK_SIZE,
};

/* The PID that @name stands for, or NULL. */
static const char *pid_in(const char *name) {
    const char *pid = g_str_has_prefix(name, PID_FOLDER) ? name + strlen(PID_FOLDER) : name;
    return *pid && !pid[strspn(pid, "0123456789")] && access(name, F_OK) != 0 ? pid : NULL;
}

bool res_is_packed(const char *name) {
    if (pid_in(name))
        return true;
    g_autoptr(ResImage) image = res_image_open(name, NULL);
    return image && res_stream_is_packed(image->bytes);
}

static void redirect_output(void *fd) {
    dup2(*(int *)fd, STDOUT_FILENO);
}

static bool ask_coredumpctl(const char *pid, int fd, GError **error) {
    const char *words[] = {"coredumpctl", "dump", pid, NULL};
    g_autofree char *said = NULL;
    int status;
    if (!g_spawn_sync(NULL, (char **)words, NULL, G_SPAWN_SEARCH_PATH, redirect_output, &fd, NULL,
                      &said, &status, NULL))
        return res_fail(error, RES_ERROR_FILE,
                        "there is no file %s, and no coredumpctl to ask for that PID; "
                        "give the core's path",
                        pid);
    if (status == 0)
        return true;
    /* Its complaint follows a description of the crash. */
    const char *last_line = strrchr(g_strchomp(said), '\n');
    return res_fail(error, RES_ERROR_FILE,
                    "coredumpctl gave no core for PID %s (%s); see coredumpctl list", pid,
                    last_line ? last_line + 1 : said);
}

/* The size that the core which begins with @head claims; 0 if it is no core that RES reads. */
static uint64_t stated_size(const GByteArray *head) {
    g_auto(ResElfHeaders) headers;
    ResElfVerdict verdict = res_elf_headers_init(&headers, res_reader(head->data, head->len, 0));
    const Elf64_Ehdr *file = &headers.file;
    if (file->e_type != ET_CORE || verdict == RES_ELF_FOREIGN)
        return 0;
    /* With more segments than the header can count, a section header at the very end does. */
    uint64_t size = res_range(file->e_shoff, file->e_shnum * sizeof(Elf64_Shdr)).end;
    if (file->e_shoff && !file->e_shnum)
        size = res_range(size, RES_MAX_MAPPINGS * sizeof(Elf64_Shdr)).end;
    for (size_t i = 0; i < headers.count; i++)
        size = MAX(size, res_range(headers.segments[i].p_offset, headers.segments[i].p_filesz).end);
    return MAX(size, sizeof *file);
}

static bool write_all(int fd, const uint8_t *bytes, size_t size) {
    for (ssize_t written; size > 0; bytes += written, size -= (size_t)written)
        if ((written = write(fd, bytes, size)) < 0)
            return false;
    return true;
}

/* Most of a large core is zeros.  They become holes, where @fd can have those. */
static bool write_sparsely(int fd, const GByteArray *bytes) {
    struct stat status;
    bool has_holes =
        fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && !(fcntl(fd, F_GETFL) & O_APPEND);
    for (size_t done = 0, size; done < bytes->len; done += size) {
        const uint8_t *block = bytes->data + done;
        size = MIN(bytes->len - done, BLOCK_SIZE);
        bool is_hole = has_holes && !block[0] && memcmp(block, block + 1, size - 1) == 0;
        if (is_hole ? lseek(fd, (off_t)size, SEEK_CUR) < 0 : !write_all(fd, block, size))
            return false;
    }
    return !has_holes || ftruncate(fd, lseek(fd, 0, SEEK_CUR)) == 0;
}

static bool copy_core(ResStream *stream, const char *name, int fd, GError **error) {
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    if (!res_stream_read(stream, HEAD_SIZE, bytes, error))
        return false;
    uint64_t size = stated_size(bytes);
    if (!size)
        return res_fail(error, RES_ERROR_FORMAT,
                        "%s does not unpack to an x86-64 core; give the core by itself, "
                        "outside any archive",
                        name);
    if (size > (uint64_t)RES_MAX_UNPACKED_GIB << 30)
        return res_fail(error, RES_ERROR_FORMAT,
                        "%s would unpack to %" PRIu64 " GiB, and the limit is %d; "
                        "unpack it yourself, and give the plain core",
                        name, size >> 30, RES_MAX_UNPACKED_GIB);
    /* Reading past the stated end checks the stream's checksum.  What lies there is of no use. */
    for (uint64_t done = 0;;) {
        if (!write_sparsely(fd, bytes))
            return res_fail(error, RES_ERROR_FILE,
                            "cannot unpack %s: %s; make room, or %s a larger disk", name,
                            g_strerror(errno), fd == STDOUT_FILENO ? "write to" : "set TMPDIR to");
        done += bytes->len;
        if (bytes->len < HEAD_SIZE)
            return res_stream_check_end(stream, size, error);
        if (done > size + HEAD_SIZE)
            return true;
        if (!res_stream_read(stream, HEAD_SIZE, bytes, error))
            return false;
    }
}

bool res_unpack(const char *name, int fd, GError **error) {
    if (pid_in(name))
        return ask_coredumpctl(pid_in(name), fd, error);
    g_autoptr(ResImage) image = res_image_open(name, error);
    g_autoptr(ResStream) stream = image ? res_stream_open(image->bytes, name, error) : NULL;
    return stream && copy_core(stream, name, fd, error);
}

int res_unpack_to_temporary(const char *name, GError **error) {
    /* Not /tmp, which is often memory. */
    const char *chosen = g_getenv("TMPDIR"), *folder = chosen && *chosen ? chosen : "/var/tmp";
    g_autofree char *path = g_build_filename(folder, "res-core-XXXXXX", NULL);
    int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0) {
        res_fail(error, RES_ERROR_FILE,
                 "cannot unpack %s into %s: %s; set TMPDIR to another folder", name, folder,
                 g_strerror(errno));
        return -1;
    }
    unlink(path);
    if (res_unpack(name, fd, error))
        return fd;
    close(fd);
    return -1;
}

char *res_full_core_name(const char *name) {
    const char *unpacked = g_getenv(RES_UNPACKED_VARIABLE);
    if (unpacked && g_str_has_prefix(unpacked, name) && unpacked[strlen(name)] == '=')
        return g_strdup(unpacked + strlen(name) + 1);
    if (pid_in(name))
        return g_strconcat(PID_FOLDER, pid_in(name), NULL);
    return res_full_path(name);
}

static ResImage *open_unpacked(const char *name, GError **error) {
    int fd = res_unpack_to_temporary(name, error);
    if (fd < 0)
        return NULL;
    ResImage *image = res_image_map(fd, name, error);
    close(fd);
    return image;
}

ResImage *res_image_open_core(const char *name, GError **error) {
    ResImage *image =
        res_is_packed(name) ? open_unpacked(name, error) : res_image_open(name, error);
    if (image) {
        g_free(image->path);
        image->path = res_full_core_name(name);
    }
    return image;
}
