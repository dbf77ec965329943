/* An emulated process, from its first instruction on.  It reads regular files, and touches nothing
 * else of the machine that it runs on. */
#pragma once

#include "forward/files.h"
#include "forward/tape.h"
#include "forward/world.h"
#include "ir/control.h"
#include "x86/unit.h"

enum { RES_SIGNAL_COUNT = 64, RES_GUEST_PAGE = 4096 };

/* The kernel aligns a large mapping so that it can have huge pages. */
enum { RES_HUGE_PAGE = 2 << 20 };

/* These two are as the kernel takes them. */
typedef struct {
    uint64_t handler, flags, restorer, mask;
} ResSignalAction;

typedef struct {
    uint64_t start, flags, size;
} ResSignalStack;

typedef struct {
    ResRange range;
    ResFile *file;
    uint64_t offset;
    bool is_writable;
} ResFileMapping;

typedef struct {
    uint64_t sp, entry; /* of the callee */
} ResGuestCall;

/* The loader's cache of library paths, while it is mapped. */
typedef struct {
    ResRange contents, place; /* the place is what it took in the core's process */
    bool has_neighbour;       /* a mapping has shown its size, or none can any more */
} ResLoaderCache;

typedef struct {
    ResWorld *world;
    ResMachine *machine;
    ResMemory *memory;
    ResRegisters *registers;
    ResUnit unit;
    ResTape tape;
    const ResInstruction *last_transfer;
    uint64_t straight_from; /* where that went */

    RES_VECTOR(ResGuestCall) calls; /* that are running, outermost first */
    int32_t unnoted_frames;         /* that the latest transfer entered or left out of turn */
    ResLoaderCache cache;

    /* The address space */
    ResPermissions permissions;
    ResRanges mapped;
    uint64_t mmap_top, brk_start, brk;
    ResRange stack, vdso;
    RES_VECTOR(ResFileMapping) shared_mappings;

    ResFiles files;
    GHashTable *ordinals; /* by the kind of secret, how many there have been */
    uint64_t ticks;       /* of the clocks */
    uint64_t waits;       /* the times that it may have waited for a second or more */
    uint32_t umask;
    bool has_set_umask, has_set_alarm;
    bool knows_folder;              /* it has asked for its working directory */
    const ResSecret *secret_result; /* of the system call that is being made; or NULL */

    ResSignalAction actions[RES_SIGNAL_COUNT + 1];
    ResSignalStack signal_stack;
    uint64_t blocked, pending;
    uint64_t blocked_after; /* as well, once the next handler returns */
    GHashTable
        *interrupted; /* by the address of a signal frame, the ResRegisters that it stands for */

    int fatal_signal;   /* or 0 */
    bool over, is_void; /* a void run was cut short, and says nothing by how it ends */
    char *trouble;      /* if it is over, and is not where the core is: why; else NULL */
} ResGuest;

/* @world must outlive the result.  It is over at once if the core does not show how it began. */
ResGuest *res_guest_new(ResWorld *world);
/* One that goes on from the same point, with the standard streams that the world has by now.  NULL
 * if it is too late for that. */
ResGuest *res_guest_copy(ResGuest *source);
/* The same at any time before it is over.  Streams that have been used stay as they are. */
ResGuest *res_guest_fork(ResGuest *source);
void res_guest_free(ResGuest *guest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResGuest, res_guest_free)

/* Runs for about a million steps, or until it is over. */
void res_guest_run(ResGuest *guest);

/* About how much memory it has taken. */
uint64_t res_guest_bytes(const ResGuest *guest);

/* The rest is for the parts of the emulated kernel. */

void res_guest_give_up(ResGuest *guest, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Gives up, since the world has learnt something that changes the run so far. */
void res_guest_begin_again(ResGuest *guest);
/* Ends it by @signal, which may or may not be how the core's process ended. */
void res_guest_die(ResGuest *guest, int signal);

void res_guest_set_register(ResGuest *guest, unsigned slot, ResBits bits);
void res_guest_write(ResGuest *guest, uint64_t address, const void *bytes, size_t size);
void res_guest_forget(ResGuest *guest, ResRange range);
/* Whether a system call can use @range, or fails with EFAULT. */
bool res_guest_permits(const ResGuest *guest, ResRange range, bool writes);
/* Unknown bits read as 0. */
void res_guest_read(ResGuest *guest, uint64_t address, void *bytes, size_t size);
/* The caller frees it. */
char *res_guest_string(ResGuest *guest, uint64_t address);

/* A key for the next secret of this @kind. */
uint64_t res_guest_next_key(ResGuest *guest, uint64_t kind);
/* Writes the secret, which the tape knows only if the end of the run confirms it. */
void res_guest_write_secret(ResGuest *guest, uint64_t address, uint64_t key, unsigned size,
                            uint64_t marker);
/* The same, for a @marker that is no better a guess than the @other. */
void res_guest_write_invention(ResGuest *guest, uint64_t address, uint64_t key, unsigned size,
                               uint64_t marker, uint64_t other);
/* Gives the result of a system call, where it is only the usual one. */
int64_t res_guest_suppose(ResGuest *guest, int64_t result);
/* Secrets that are most likely as they are on this machine, such as limits. */
void res_guest_write_likeness(ResGuest *guest, uint64_t address, const void *bytes, size_t size,
                              uint64_t kind);
void res_guest_write_random(ResGuest *guest, ResRange range);

/* exec.c */
void res_guest_exec(ResGuest *guest);

/* Makes a summary of the function that has just been entered, and returns where that goes on. */
uint64_t res_guest_summarise_function(ResGuest *guest);
/* Runs at most @steps, but stops early after anything out of the ordinary. */
void res_guest_run_some(ResGuest *guest, uint64_t steps);

#define RES_LOADER_CACHE "/etc/ld.so.cache"

/* cache_file.c */
/* NULL if the process is taken to have had none.  @host is where the one at hand would be. */
ResFile *res_files_open_loader_cache(ResFiles *files, const char *host);

/* loader.c */
bool res_file_is_loader_cache(const ResFile *file);
void res_guest_run_lookup(ResGuest *guest);
/* Where to map the cache, which would be at @range if it is as it was. */
uint64_t res_guest_place_cache(ResGuest *guest, ResRange range, uint64_t size);
void res_guest_note_library(ResGuest *guest, const ResModule *module);
/* Memory of no file is about to be mapped at @range. */
void res_guest_note_allocation(ResGuest *guest, ResRange range);

/* space.c */
ResRange res_pages_around(uint64_t start, uint64_t size);
/* @protection is as for mmap. */
void res_guest_protect(ResGuest *guest, ResRange range, uint64_t protection);
void res_guest_map_zeros(ResGuest *guest, ResRange range, uint64_t protection);
void res_guest_map_file(ResGuest *guest, ResRange range, uint64_t protection, const ResFile *file,
                        uint64_t offset);
void res_guest_note_truncation(ResGuest *guest, const ResFile *file);

/* paths.c.  The name at @address, relative to the descriptor @folder, as the first working
 * directory has it.  The caller frees it. */
char *res_guest_name_at(ResGuest *guest, uint64_t folder, uint64_t address);

/* events.c */
/* Whether @writer leads to a pipe or socket of the process's own that nothing can read any more. */
bool res_files_is_broken(const ResFiles *files, const ResOpenFile *writer);
/* Whether the system call would wait for another thread to use a pipe or an eventfd. */
bool res_guest_would_block(ResGuest *guest, uint64_t number, const uint64_t *arguments);
/* The result of reading one of those while it is empty. */
int64_t res_guest_read_nothing(ResGuest *guest, const ResOpenFile *open);
/* Reads an eventfd into @buffer, or @adds that to it. */
int64_t res_guest_use_counter(ResGuest *guest, const ResOpenFile *open, ResRange buffer, bool adds);

/* signals.c */
static inline uint64_t res_signal_bit(int signal) {
    return UINT64_C(1) << (signal - 1);
}
bool res_guest_ignores(const ResGuest *guest, int signal);
void res_guest_fault(ResGuest *guest, const ResInstruction *instruction);
void res_guest_deliver_pending(ResGuest *guest);
void res_guest_return_from_signal(ResGuest *guest);

/* kernel.c */
void res_guest_system_call(ResGuest *guest);
void res_guest_call_vdso(ResGuest *guest);

/* Each returns the result, or minus an error number. */
typedef int64_t ResSystemCall(ResGuest *guest, const uint64_t *arguments);

ResSystemCall res_call_read, res_call_write;

typedef struct {
    int number;
    ResSystemCall *run;
} ResSystemCallRow;

/* Each table ends with a row of zeros. */
extern const ResSystemCallRow res_memory_calls[], res_file_calls[], res_path_calls[],
    res_event_calls[], res_socket_calls[], res_signal_calls[], res_process_calls[];
