/* The inside of a ResCore, shared by the files of this folder only. */
#pragma once

#include "corefile/caps.h"
#include "corefile/image.h"
#include "corefile/xsave.h"

#include <elfutils/libdw.h>

enum { RES_PAGE_SIZE = 4096 };

/* An entry of NT_FILE. */
typedef struct {
    ResRange range;
    uint64_t offset;
    const char *name;
} ResMappedFile;

/* What lies behind the mapping of the same index. */
typedef struct {
    const uint8_t *bytes;
    size_t size;      /* how many leading bytes are there */
    uint64_t dumped;  /* how many the core should hold */
    bool has_segment; /* otherwise the core states no permissions */
} ResBacking;

typedef struct {
    ResModule public; /* first, so that a ResModule pointer converts */
    ResElfHeaders headers;
    ResImage *image; /* or NULL */

    /* Each of these is made on first use. */
    GArray *fdes, *debug_fdes;
    ResReader debug_frame;
    struct ResSymbolTable *symbols;
    GArray *units;
    struct ResDebugInfo *debug_info;
    bool sought_debug_image, sought_dwarf;
    ResImage *debug_image, *shared_debug_image; /* dwz moves what modules share to the second */
    Dwarf *dwarf, *shared_dwarf;
} ResLoadedModule;

/* A file that the caller offered. */
typedef struct {
    const char *path, *build_id; /* the second may be NULL */
} ResOffer;

struct ResCore {
    ResImage *image;
    char *digest, *sysroot;
    GStringChunk *strings;
    GPtrArray *warnings;
    GArray *offers; /* of ResOffer */
    bool servers_failed;

    ResProcess process;
    size_t stated_threads; /* counted before any is read */
    GArray *threads;       /* of ResThread */
    GArray *files;         /* of ResMappedFile */
    bool written_by_gdb, has_xsave_layout;
    ResRange hiding_place; /* where mappings that were kept out of the core may lie */
    ResXsaveLayout xsave_layout;

    ResMapping *mappings;
    ResBacking *backings;
    size_t mapping_count;
    GPtrArray *modules; /* of ResLoadedModule */
    GHashTable *frame_rules;
    GSList *caller_finders;
    GHashTable *imports; /* NULL until first used */
};

static inline ResLoadedModule *res_loaded_module(const ResModule *module) {
    return (ResLoadedModule *)module;
}

/* A comparison function for records that begin with a ResRange. */
static inline int res_compare_starts(const void *a, const void *b) {
    uint64_t left = ((const ResRange *)a)->start, right = ((const ResRange *)b)->start;
    return (left > right) - (left < right);
}

/* How many of the sorted records, which begin with a ResRange, start at or before @address. */
static inline size_t res_count_started(const void *records, size_t count, size_t size,
                                       uint64_t address) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (((const ResRange *)((const char *)records + middle * size))->start <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* The last of those records, if it holds @address. */
static inline const void *res_record_at(const void *records, size_t count, size_t size,
                                        uint64_t address) {
    size_t started = res_count_started(records, count, size, address);
    if (!started)
        return NULL;
    const ResRange *range = (const ResRange *)((const char *)records + (started - 1) * size);
    return address < range->end ? range : NULL;
}

/* Escapes the message. */
void res_core_warn(ResCore *core, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Refuses the core for having more than @limit of @things. */
bool res_core_exceeds(const ResCore *core, int limit, const char *things, GError **error);

/* The stages of opening, in order. */
bool res_core_read_notes(ResCore *core, GError **error);
void res_core_list_mappings(ResCore *core);
/* Takes @program, which may be NULL. */
bool res_core_find_modules(ResCore *core, ResImage *program, GError **error);
void res_core_classify_mappings(ResCore *core);
void res_core_order_modules(ResCore *core);
/* Downloads now what a search is sure to want, so that the wait is not taken from its time. */
void res_core_prefetch_debug_files(ResCore *core);

/* An entry of the loader's list. */
typedef struct {
    const char *name;
    uint64_t dynamic; /* the address of its dynamic section */
} ResLink;

/* Of ResLink, in load order.  The caller frees it. */
GArray *res_core_links(const ResCore *core, const ResLoadedModule *program);
/* The same, in place of res_core_find_modules. */
GArray *res_core_links_without_files(ResCore *core);

/* What the core itself holds of @mapping. */
ResReader res_core_dumped(const ResCore *core, const ResMapping *mapping);
/* The loadable segment that put the file's page at @offset at @address, or NULL. */
const Elf64_Phdr *res_module_segment(const ResLoadedModule *module, uint64_t address,
                                     uint64_t offset);
void res_module_free(ResLoadedModule *module);

/* Why @image cannot be the file of @module, or NULL if it can.  The caller frees it. */
char *res_module_mismatch(const ResCore *core, const ResLoadedModule *module,
                          const ResImage *image);
/* The file of a module.  If there is none, @problem says why, and the caller frees it. */
ResImage *res_module_find_file(ResCore *core, const ResLoadedModule *module, char **problem);
/* The folder under which both the program and its @loader have the paths that the core gives them,
 * or NULL.  The caller frees it. */
char *res_core_infer_sysroot(const ResCore *core, const ResLoadedModule *loader);
/* A path from the core, without the kernel's mark on a deleted file.  The caller frees it. */
char *res_without_deleted_mark(const char *name);
/* The separate debug file and the debug information of @module, or NULL. */
ResImage *res_module_debug_image(ResCore *core, ResLoadedModule *module);
Dwarf *res_module_dwarf(ResCore *core, ResLoadedModule *module);

typedef enum { RES_DOWNLOAD_MODULE, RES_DOWNLOAD_DEBUG } ResDownload;
bool res_core_can_download(const ResCore *core);
/* From debuginfod, or NULL.  @name is the module's, for messages. */
ResImage *res_core_download(ResCore *core, ResDownload kind, const char *build_id,
                            const char *name);

/* The compilation unit whose code holds @address. */
bool res_module_unit_at(ResCore *core, ResLoadedModule *module, uint64_t address, Dwarf_Die *unit);

void res_symbol_table_free(struct ResSymbolTable *table);
void res_debug_info_free(struct ResDebugInfo *info);
