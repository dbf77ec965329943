/* An ELF file in memory: a core, a module or its debug file. */
#pragma once

#include "corefile/reader.h"

#include <libelf.h>

typedef struct {
    Elf64_Ehdr file;
    Elf64_Phdr *segments;
    size_t count;
} ResElfHeaders;

typedef enum {
    RES_ELF_GOOD,
    RES_ELF_NOT_ELF,
    RES_ELF_FOREIGN,
    RES_ELF_DAMAGED,
    RES_ELF_TOO_MANY_SEGMENTS
} ResElfVerdict;

/* Only x86-64 is good.  A foreign file still has its type and machine filled in. */
ResElfVerdict res_elf_headers_init(ResElfHeaders *headers, ResReader file);
void res_elf_headers_deinit(ResElfHeaders *headers);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ResElfHeaders, res_elf_headers_deinit)
/* The first segment of @type, or NULL. */
const Elf64_Phdr *res_elf_segment(const ResElfHeaders *headers, uint32_t type);
/* In hex.  The caller frees it. */
char *res_build_id_text(ResReader id);
/* In hex, or NULL.  The caller frees it. */
char *res_elf_build_id(const ResElfHeaders *headers, ResReader file);

typedef struct {
    char *path; /* absolute; NULL for a copy */
    GBytes *storage;
    ResReader bytes;
    ResElfVerdict verdict;
    ResElfHeaders headers;
    char *build_id;
    Elf *elf;
} ResImage;

/* False if either is NULL or missing. */
bool res_is_same_file(const char *a, const char *b);
/* Absolute, and without links where that is the same file.  The caller frees it. */
char *res_full_path(const char *path);

/* Fails only if @path is not a regular file that can be read; see the verdict for the rest. */
ResImage *res_image_open(const char *path, GError **error);
/* Leaves @fd open, and the path NULL.  @name is for the error. */
ResImage *res_image_map(int fd, const char *name, GError **error);
ResImage *res_image_copy(ResReader bytes);
void res_image_free(ResImage *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResImage, res_image_free)

/* Made on first use.  NULL if libelf rejects the file. */
Elf *res_image_elf(ResImage *image);
/* NULL unless the section is there with its contents. */
const Elf64_Shdr *res_image_section(ResImage *image, const char *name);
/* Its contents, decompressed; empty if there are none. */
ResReader res_image_section_bytes(ResImage *image, const char *name);
