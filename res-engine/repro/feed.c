/* Finds what a run takes from outside, and gives it what the scenario has for that. */
#include "repro/listing.h"
#include "repro/replica.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { MOST_INPUTS = 1 << 15 };

/* A system call that names a file: by which argument, and relative to which. */
typedef struct {
    int number, name, folder, flags; /* the last two may be -1 */
    int implied;                     /* the flags of an open that has the same effect on the file */
} PathCall;

enum { MAKES = O_WRONLY | O_TRUNC, MAKES_FOLDER = MAKES | O_DIRECTORY, REMOVES = O_WRONLY };

static const PathCall path_calls[] = {
    {SYS_open, 0, -1, 1, 0},
    {SYS_openat, 1, 0, 2, 0},
    {SYS_stat, 0, -1, -1, 0},
    {SYS_lstat, 0, -1, -1, 0},
    {SYS_access, 0, -1, -1, 0},
    {SYS_faccessat, 1, 0, -1, 0},
    {SYS_faccessat2, 1, 0, -1, 0},
    {SYS_statx, 1, 0, -1, 0},
    {SYS_newfstatat, 1, 0, -1, 0},
    {SYS_chdir, 0, -1, -1, O_DIRECTORY},
    {SYS_creat, 0, -1, -1, MAKES},
    {SYS_mkdir, 0, -1, -1, MAKES_FOLDER},
    {SYS_mkdirat, 1, 0, -1, MAKES_FOLDER},
    {SYS_unlink, 0, -1, -1, REMOVES},
    {SYS_unlinkat, 1, 0, -1, REMOVES},
    {SYS_rename, 0, -1, -1, REMOVES},
    {SYS_rename, 1, -1, -1, MAKES},
    {SYS_renameat, 1, 0, -1, REMOVES},
    {SYS_renameat, 3, 2, -1, MAKES},
};

static ResFile *standard_input(const ResReplica *replica) {
    return ((const ResOpenFile *)replica->guest->files.opens->pdata[0])->file;
}

static ResContent read_given(const ResStage *stage, const char *name) {
    g_autofree char *path = g_build_filename(stage->options.inputs, name, NULL);
    char *bytes;
    size_t size;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        !g_file_get_contents(path, &bytes, &size, NULL))
        return (ResContent){0};
    return (ResContent){g_bytes_new_take(bytes, size), RES_FROM_GIVEN};
}

void res_replica_find_inputs(ResReplica *replica) {
    ResStage *stage = replica->stage;
    ResFiles *files = &replica->guest->files;
    g_hash_table_remove_all(files->arguments);
    files->has_chosen = true;
    ((ResOpenFile *)files->opens->pdata[0])->file = res_files_add(files, RES_FILE_REGULAR, "stdin");
    g_hash_table_insert(files->written, g_strdup("/dev/stdin"), standard_input(replica));
    if (stage->inputs->len)
        return;
    ResContent given = read_given(stage, "stdin");
    res_stage_add_input(
        stage,
        (ResInput){.kind = RES_INPUT_STDIN,
                   .name = g_strdup("stdin"),
                   .first = given.bytes ? given : (ResContent){.bytes = g_bytes_new(NULL, 0)}});
    res_replica_add_strings(replica);
}

/* Whether a folder that the run has made up has a file of this @name. */
static bool is_listed(const ResReplica *replica, const char *name) {
    g_autofree char *folder = g_path_get_dirname(name);
    g_autofree char *base = g_path_get_basename(name);
    for (uint32_t i = 0; i < replica->uses.count; i++) {
        const ResInputUse *use = &replica->uses.items[i];
        const ResInput *input = res_stage_input(replica->stage, use->input);
        if (input->kind != RES_INPUT_LISTING || !use->file || !g_str_equal(input->name, folder))
            continue;
        g_autoptr(GPtrArray) names = res_listing_names(
            res_scenario_content(replica->scenario, replica->stage->inputs, use->input).bytes);
        return g_ptr_array_find_with_equal_func(names, base, g_str_equal, NULL);
    }
    return false;
}

/* NULL if the scenario has no such file. */
static ResFile *make_file(ResReplica *replica, uint32_t number) {
    const ResInput *input = res_stage_input(replica->stage, number);
    GBytes *bytes = res_scenario_content(replica->scenario, replica->stage->inputs, number).bytes;
    ResFiles *files = &replica->guest->files;
    if (!bytes)
        return is_listed(replica, input->name) ? res_files_add(files, RES_FILE_REGULAR, input->name)
                                               : NULL;
    bool is_folder = input->kind == RES_INPUT_LISTING;
    ResFile *file =
        number ? res_files_add(files, is_folder ? RES_FILE_FOLDER : RES_FILE_REGULAR, input->name)
               : standard_input(replica);
    if (!number && replica->scenario->pipes_stdin) {
        file->kind = RES_FILE_PIPE;
        file->status.st_mode = S_IFIFO | S_IRUSR | S_IWUSR;
    }
    res_file_set_content(file, is_folder ? res_listing_entries(bytes) : g_bytes_ref(bytes));
    return file;
}

/* NULL if the replica pauses instead. */
static ResInputUse *use_input(ResReplica *replica, uint32_t input) {
    for (uint32_t i = 0; i < replica->uses.count; i++)
        if (replica->uses.items[i].input == input)
            return &replica->uses.items[i];
    if (replica->pause == RES_PAUSE_AT_CHOICE) {
        replica->ending = RES_ENDING_PAUSE;
        return NULL;
    }
    ResFile *file = make_file(replica, input);
    RES_PUSH(replica->uses) = (ResInputUse){.input = input, .file = file};
    return &RES_LAST(replica->uses);
}

static ResInputUse *use_descriptor(ResReplica *replica, uint64_t descriptor) {
    const ResOpenFile *open = res_files_at(&replica->guest->files, descriptor);
    if (open && open->file == standard_input(replica))
        return use_input(replica, 0);
    for (uint32_t i = 0; open && i < replica->uses.count; i++)
        if (replica->uses.items[i].file == open->file)
            return &replica->uses.items[i];
    return NULL;
}

static uint32_t find_input(ResStage *stage, const char *name) {
    for (uint32_t i = 1; i < stage->inputs->len; i++)
        if (!g_strcmp0(res_stage_input(stage, i)->name, name))
            return i;
    g_autofree char *path = g_build_filename(stage->options.inputs, name, NULL);
    return res_stage_add_input(stage, (ResInput){.kind = g_file_test(path, G_FILE_TEST_IS_DIR)
                                                             ? RES_INPUT_FOLDER
                                                             : RES_INPUT_FILE,
                                                 .name = g_strdup(name),
                                                 .first = read_given(stage, name)});
}

static void take_as_folder(ResReplica *replica, const char *name) {
    uint32_t known = replica->stage->inputs->len;
    if (known > MOST_INPUTS)
        return;
    uint32_t number = find_input(replica->stage, name);
    ResInput *input = res_stage_input(replica->stage, number);
    if (input->kind != RES_INPUT_FILE || input->first.bytes)
        return;
    input->kind = RES_INPUT_LISTING;
    /* Runs so far have had a file there. */
    if (number < known)
        res_guest_begin_again(replica->guest);
}

static void note_output(ResReplica *replica, const char *name, bool is_folder) {
    g_autofree char *given = g_build_filename(replica->stage->options.inputs, name, NULL);
    g_autofree char *output = g_strconcat(name, is_folder ? "/" : "", NULL);
    if (!g_file_test(given, G_FILE_TEST_IS_DIR) &&
        !g_ptr_array_find_with_equal_func(replica->outputs, output, g_str_equal, NULL))
        g_ptr_array_add(replica->outputs, g_steal_pointer(&output));
}

static ResInputUse *use_name(ResReplica *replica, const char *name, int flags, bool opens) {
    ResStage *stage = replica->stage;
    GHashTable *written = replica->guest->files.written;
    if (g_str_equal(name, "/dev/stdin"))
        return use_input(replica, 0);
    if (res_replica_describe_itself(replica, name))
        return NULL;
    g_autofree char *path = g_canonicalize_filename(name, stage->options.folder);
    g_autofree char *inside = g_strconcat(stage->options.folder, "/", NULL);
    if (!g_str_has_prefix(path, inside)) {
        res_replica_use_outside(replica, name, flags, opens);
        return NULL;
    }
    const char *relative = path + strlen(inside);
    res_stage_note_name(stage, name);
    if (flags & O_ACCMODE)
        note_output(replica, relative, flags == MAKES_FOLDER);
    else if (flags & O_DIRECTORY)
        take_as_folder(replica, relative);
    if (g_hash_table_contains(written, name) || flags & O_TRUNC || stage->inputs->len > MOST_INPUTS)
        return NULL;
    ResInputUse *use = use_input(replica, find_input(stage, relative));
    if (use && use->file)
        g_hash_table_insert(written, g_strdup(name), use->file);
    return use;
}

/* The input that a system call is about; or NULL. */
static ResInputUse *find_use(ResReplica *replica, uint64_t number, const uint64_t *arguments) {
    if (number == SYS_read || number == SYS_readv || number == SYS_pread64 || number == SYS_fstat ||
        number == SYS_lseek || number == SYS_getdents64)
        return use_descriptor(replica, arguments[0]);
    if (number == SYS_epoll_ctl)
        return use_descriptor(replica, arguments[2]);
    if (number == SYS_mmap)
        return arguments[3] & MAP_ANONYMOUS ? NULL : use_descriptor(replica, arguments[4]);
    ResInputUse *use = NULL;
    for (const PathCall *call = path_calls; call < path_calls + G_N_ELEMENTS(path_calls); call++) {
        if ((uint64_t)call->number != number)
            continue;
        uint64_t folder = call->folder < 0 ? (uint64_t)AT_FDCWD : arguments[call->folder];
        g_autofree char *name = res_guest_name_at(replica->guest, folder, arguments[call->name]);
        use = *name ? use_name(replica, name,
                               call->flags < 0 ? call->implied : (int)arguments[call->flags],
                               call->flags >= 0)
                    : use_descriptor(replica, folder);
    }
    return use;
}

static void add_noise(ResReplica *replica, ResRange range) {
    for (uint64_t at = range.start; at < range.end; at++)
        res_memory_store(replica->guest->memory, at, 1,
                         res_bits_exact(res_memory_load(replica->guest->memory, at, 1).value ^
                                        (uint8_t)(replica->noise * (at | 1))));
}

/* A library can only run where the core has it, so nothing else may be put there first.  The
 * loader's own mappings are its libraries, or room for them. */
static void map_around_libraries(ResReplica *replica, const uint64_t *arguments) {
    ResGuest *guest = replica->guest;
    const ResCore *core = replica->stage->core;
    const ResModule *caller = res_core_module_at(core, guest->registers->pc);
    bool is_library =
        caller && caller->is_loader && (arguments[3] & MAP_DENYWRITE || arguments[2] == PROT_NONE);
    g_auto(ResRanges) kept = {0};
    for (size_t i = 1;
         !is_library && !(arguments[3] & MAP_FIXED) && i < res_core_module_count(core); i++)
        if (!res_ranges_overlap(&guest->mapped, res_core_module(core, i)->range))
            res_ranges_add(&kept, res_core_module(core, i)->range);
    res_ranges_add_all(&guest->mapped, &kept);
    res_guest_system_call(guest);
    for (size_t i = 0; i < kept.count; i++)
        res_ranges_remove(&guest->mapped, kept.items[i]);
}

void res_replica_feed(ResReplica *replica, uint64_t number, const uint64_t *arguments) {
    ResGuest *guest = replica->guest;
    ResInputUse *use =
        replica->pause == RES_PAUSE_AT_ENTRY ? NULL : find_use(replica, number, arguments);
    if (replica->ending || guest->over)
        return;
    const ResOpenFile *read = number == SYS_read ? res_files_at(&guest->files, arguments[0]) : NULL;
    if (number == SYS_mmap)
        map_around_libraries(replica, arguments);
    else
        res_guest_system_call(guest);
    /* The guest takes a wait like the core's as the end, and there is none to be had here. */
    if (guest->over && !guest->trouble && !guest->fatal_signal)
        guest->trouble = g_strdup("it waited in a system call that RES cannot emulate");
    uint64_t result = guest->registers->slots[RES_RAX].value;
    if (guest->over || (int64_t)result < 0)
        return;
    if (use && use->file)
        res_replica_follow_call(replica, use, number, arguments, result);
    else if (number == SYS_getrandom || (read && read->file->kind == RES_FILE_RANDOM))
        add_noise(replica, res_range(arguments[number == SYS_read], result));
}
