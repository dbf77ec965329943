/* The files of an emulated process.  What it writes stays in memory. */
#pragma once

#include "forward/world.h"

#include <sys/stat.h>

typedef enum {
    RES_FILE_REGULAR,
    RES_FILE_FOLDER,
    RES_FILE_PIPE,
    RES_FILE_NULL,
    RES_FILE_TERMINAL,
    RES_FILE_RANDOM,
    RES_FILE_ZERO,
    RES_FILE_COUNTER, /* an eventfd */
    RES_FILE_EPOLL,
} ResFileKind;

typedef struct {
    ResFileKind kind;
    char *name; /* in the process */
    char *host; /* where it is on this machine, or NULL */
    struct stat status;
    GBytes *content;       /* of a folder, as getdents gives it */
    bool is_incomplete;    /* more was written than is kept */
    bool is_own_pipe;      /* the process has made it */
    bool is_output_stream; /* stdout or stderr, which may have held anything before */
    bool is_missing;       /* an input that must be found in the core */
} ResFile;

typedef struct {
    ResFile *file;
    ResFile *peer; /* where it writes, if it is one of a pair of sockets; else NULL */
    uint64_t offset;
    int flags;
} ResOpenFile;

typedef struct {
    ResOpenFile *open; /* or NULL */
    int flags;
} ResDescriptor;

enum { RES_DESCRIPTOR_COUNT = 1024 };

typedef struct {
    ResWorld *world;
    ResDescriptor descriptors[RES_DESCRIPTOR_COUNT];
    GPtrArray *files, *opens; /* own them */
    GHashTable *written; /* by name, the files that it has made or changed; NULL for one removed */
    GHashTable *arguments; /* of the program: any that it fails to open is an input */
    GHashTable *used;      /* the paths of this machine's files that were read */
    GHashTable *wanted;    /* the names of inputs that were missing */
    GHashTable *absent;    /* the relative names that it could not open */
    bool has_chosen;       /* it has used a standard stream or a missing input */
    char *folder;          /* its working directory, if it has changed that */
} ResFiles;

void res_files_init(ResFiles *files, ResWorld *world);
void res_files_deinit(ResFiles *files);
/* Unless @source has chosen, @files has the streams that the world now has. */
void res_files_init_copy(ResFiles *files, const ResFiles *source);

ResFile *res_files_add(ResFiles *files, ResFileKind kind, const char *name);
/* NULL unless @path is a regular file or a folder that can be read. */
ResFile *res_files_open_host(ResFiles *files, const char *path);
void res_files_note_read(ResFiles *files, const ResFile *file);
/* Where the process's file @name is on this machine.  NULL for what is never taken from there. */
char *res_files_host_path(ResFiles *files, const char *name);
ResFile *res_files_add_missing(ResFiles *files, const char *name);
/* Gives a missing @file the bytes that the core has in the @buffer of its first read. */
void res_files_take_from_core(ResFiles *files, ResFile *file, ResRange buffer);

/* NULL if @descriptor is not open. */
ResOpenFile *res_files_at(ResFiles *files, uint64_t descriptor);
ResOpenFile *res_files_open(ResFiles *files, ResFile *file, int flags);
/* Gives @open the first free descriptor from @least up, or returns minus an error number. */
int64_t res_files_install(ResFiles *files, ResOpenFile *open, uint64_t least, int flags);

/* Takes over @content. */
void res_file_set_content(ResFile *file, GBytes *content);
/* The bytes from @offset on. */
const uint8_t *res_file_bytes(const ResFile *file, uint64_t offset, size_t *size);
bool res_file_copy(const ResFile *file, uint64_t offset, void *to, size_t size);
/* Makes it at least @offset + @size bytes long; with no @bytes, exactly. */
bool res_file_write(ResFile *file, uint64_t offset, const void *bytes, size_t size);
