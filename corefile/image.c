#include "corefile/image.h"

#include "corefile/caps.h"
#include "corefile/text.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

ResElfVerdict res_elf_headers_init(ResElfHeaders *headers, ResReader file) {
    *headers = (ResElfHeaders){0};
    Elf64_Ehdr *header = &headers->file;
    ResReader start = file;
    if (file.left < SELFMAG || memcmp(file.at, ELFMAG, SELFMAG) != 0)
        return RES_ELF_NOT_ELF;
    if (!res_read_record(&start, header, sizeof *header))
        return RES_ELF_DAMAGED;
    if (header->e_ident[EI_DATA] == ELFDATA2MSB) {
        header->e_type = GUINT16_SWAP_LE_BE(header->e_type);
        header->e_machine = GUINT16_SWAP_LE_BE(header->e_machine);
        return RES_ELF_FOREIGN;
    }
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != EM_X86_64)
        return RES_ELF_FOREIGN;

    size_t count = header->e_phnum;
    if (count == PN_XNUM) {
        Elf64_Shdr first;
        ResReader section = res_reader_slice(file, header->e_shoff, sizeof first);
        res_read_record(&section, &first, sizeof first);
        count = first.sh_info;
    }
    /* One more holds the notes. */
    if (count > RES_MAX_MAPPINGS + 1)
        return RES_ELF_TOO_MANY_SEGMENTS;
    ResReader table = res_reader_slice(file, header->e_phoff, count * sizeof(Elf64_Phdr));
    if (table.failed || !count || header->e_phentsize != sizeof(Elf64_Phdr))
        return RES_ELF_DAMAGED;
    headers->segments = g_memdup2(table.at, table.left);
    headers->count = count;
    return RES_ELF_GOOD;
}

void res_elf_headers_deinit(ResElfHeaders *headers) {
    g_free(headers->segments);
    *headers = (ResElfHeaders){0};
}

const Elf64_Phdr *res_elf_segment(const ResElfHeaders *headers, uint32_t type) {
    for (size_t i = 0; i < headers->count; i++)
        if (headers->segments[i].p_type == type)
            return &headers->segments[i];
    return NULL;
}

char *res_build_id_text(ResReader id) {
    GString *hex = g_string_new(NULL);
    while (id.left)
        g_string_append_printf(hex, "%02x", (unsigned)res_read_unsigned(&id, 1));
    return g_string_free(hex, FALSE);
}

char *res_elf_build_id(const ResElfHeaders *headers, ResReader file) {
    for (size_t i = 0; i < headers->count && headers->file.e_type != ET_CORE; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];
        if (segment->p_type != PT_NOTE)
            continue;
        ResReader notes = res_reader_slice(file, segment->p_offset, segment->p_filesz);
        for (ResNote note; res_read_note(&notes, &note);) {
            if (note.type != NT_GNU_BUILD_ID || !g_str_equal(note.owner, "GNU") ||
                !note.content.left)
                continue;
            return res_build_id_text(note.content);
        }
    }
    return NULL;
}

/* The file that dwz makes has sections, but no segments. */
static char *build_id_in_sections(ResImage *image) {
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(res_image_elf(image), &id);
    return size > 0 ? res_build_id_text(res_reader(id, (size_t)size, 0)) : NULL;
}

static ResImage *image_new(GBytes *storage) {
    ResImage *image = g_new0(ResImage, 1);
    image->storage = storage;
    image->bytes = res_reader(g_bytes_get_data(storage, NULL), g_bytes_get_size(storage), 0);
    image->verdict = res_elf_headers_init(&image->headers, image->bytes);
    image->build_id = res_elf_build_id(&image->headers, image->bytes);
    if (image->headers.file.e_type == ET_REL && image->verdict == RES_ELF_DAMAGED)
        image->build_id = build_id_in_sections(image);
    return image;
}

static ResImage *cannot_read(const char *path, const char *reason, GError **error) {
    g_autofree char *name = res_escape(path);
    g_set_error(error, RES_ERROR, RES_ERROR_FILE, "cannot read %s: %s; check the path", name,
                reason);
    return NULL;
}

/* libelf edits section headers in place when it decompresses, so all but cores, which are too
 * large to reserve memory for, get a private writable mapping. */
static GMappedFile *map_file(int fd, GError **error) {
    Elf64_Ehdr header;
    bool writable =
        pread(fd, &header, sizeof header, 0) == sizeof header && header.e_type != ET_CORE;
    return g_mapped_file_new_from_fd(fd, writable, error);
}

ResImage *res_image_map(int fd, const char *name, GError **error) {
    g_autoptr(GError) failure = NULL;
    g_autoptr(GMappedFile) file = map_file(fd, &failure);
    return file ? image_new(g_mapped_file_get_bytes(file))
                : cannot_read(name, failure->message, error);
}

bool res_is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

char *res_full_path(const char *path) {
    g_autofree char *resolved = realpath(path, NULL);
    /* A container's /proc/PID/root reads as a link to /, but leads to other files. */
    return res_is_same_file(path, resolved) ? g_steal_pointer(&resolved)
                                            : g_canonicalize_filename(path, NULL);
}

ResImage *res_image_open(const char *path, GError **error) {
    /* A core may name a device or a pipe, which merely opening would disturb. */
    struct stat status;
    if (stat(path, &status) != 0)
        return cannot_read(path, g_strerror(errno), error);
    if (S_ISFIFO(status.st_mode)) {
        res_fail(error, RES_ERROR_FILE,
                 "cannot read %s: Not a regular file, but a pipe; save it in a file first", path);
        return NULL;
    }
    if (!S_ISREG(status.st_mode))
        return cannot_read(path, "Not a regular file", error);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return cannot_read(path, g_strerror(errno), error);
    ResImage *image = res_image_map(fd, path, error);
    close(fd);
    if (!image)
        return NULL;
    image->path = res_full_path(path);
    return image;
}

ResImage *res_image_copy(ResReader bytes) {
    return image_new(g_bytes_new(bytes.at, bytes.left));
}

void res_image_free(ResImage *image) {
    if (!image)
        return;
    elf_end(image->elf);
    res_elf_headers_deinit(&image->headers);
    g_bytes_unref(image->storage);
    g_free(image->build_id);
    g_free(image->path);
    g_free(image);
}

Elf *res_image_elf(ResImage *image) {
    if (!image->elf) {
        elf_version(EV_CURRENT);
        image->elf = elf_memory((char *)image->bytes.at, image->bytes.left);
    }
    return image->elf;
}

static Elf_Scn *find_section(ResImage *image, const char *name) {
    Elf *elf = res_image_elf(image);
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (header && header->sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(elf, names, header->sh_name), name) == 0)
            return section;
    }
    return NULL;
}

const Elf64_Shdr *res_image_section(ResImage *image, const char *name) {
    return elf64_getshdr(find_section(image, name));
}

ResReader res_image_section_bytes(ResImage *image, const char *name) {
    Elf_Scn *section = find_section(image, name);
    if (section && elf64_getshdr(section)->sh_flags & SHF_COMPRESSED &&
        elf_compress(section, 0, 0) < 0)
        section = NULL;
    const Elf_Data *data = elf_getdata(section, NULL);
    return data ? res_reader(data->d_buf, data->d_size, 0) : res_reader(NULL, 0, 0);
}
