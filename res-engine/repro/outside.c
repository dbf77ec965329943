/* The playback is not to need a file outside its folder, nor to overwrite one.  Where an argument
 * or a variable leads to such a file, the string is changed to lead inside. */
#include "repro/replica.h"

#include <fcntl.h>

/* The path with which a string ends. */
typedef struct {
    ResInput *input; /* or NULL */
    size_t offset, length;
} Mention;

/* Whether a path may begin at @offset: as in PATH, --option=PATH, NAME=PATH or -oPATH. */
static bool begins_path(const ResInput *input, const char *text, size_t offset) {
    if (input->kind == RES_INPUT_VARIABLE)
        return offset == strcspn(text, "=") + 1 && !g_str_has_prefix(text, "PWD=") &&
               !g_str_has_prefix(text, "OLDPWD=");
    return !offset || text[offset - 1] == '=' || (offset == 2 && text[0] == '-');
}

/* The longest mention of @name, or of a folder that it lies in. */
static Mention find_mention(const ResStage *stage, const char *name) {
    Mention best = {0};
    for (uint32_t i = RES_FIRST_ARGUMENT; i < stage->inputs->len; i++) {
        ResInput *input = res_stage_input(stage, i);
        size_t size = input->address ? g_bytes_get_size(input->first.bytes) : 0;
        if (!size)
            continue;
        g_autofree char *text = g_strndup(g_bytes_get_data(input->first.bytes, NULL), size);
        for (size_t end = strlen(text), offset = 0; offset + best.length < end; offset++) {
            size_t length = end - offset;
            if (begins_path(input, text, offset) && !strncmp(text + offset, name, length) &&
                (!name[length] || (length > 1 && (name[length] == '/' || name[length - 1] == '/'))))
                best = (Mention){input, offset, length};
        }
    }
    return best;
}

void res_stage_note_name(ResStage *stage, const char *name) {
    Mention mention = find_mention(stage, name);
    if (mention.input && !name[mention.length])
        mention.input->is_name = true;
}

static bool is_mentioned(const ResStage *stage, const char *name) {
    return find_mention(stage, name).length == strlen(name);
}

/* The string, with a file's last name for the file, or with the playback's folder for a folder. */
static GBytes *lead_inside(const ResStage *stage, Mention mention, const char *name) {
    g_autofree char *base = g_path_get_basename(name);
    g_autofree char *moved =
        name[mention.length] ? g_strdup(name[mention.length] == '/' ? "." : "./")
        : is_mentioned(stage, base) || *base == '-' ? g_strdelimit(g_strdup(name), "/", '_')
                                                    : g_strdup(base);
    if (strlen(moved) > mention.length || g_str_equal(base, ".") || g_str_equal(base, "..") ||
        *base == '/')
        return NULL;
    size_t size = g_bytes_get_size(mention.input->first.bytes);
    uint8_t *bytes = res_bytes_resize(mention.input->first.bytes, size);
    memset(bytes + mention.offset, 0, size - mention.offset);
    g_strlcpy((char *)bytes + mention.offset, moved, size - mention.offset + 1);
    return g_bytes_new_take(bytes, size);
}

static void move_inside(ResInput *input) {
    g_bytes_unref(input->first.bytes);
    input->first.bytes = g_steal_pointer(&input->inside);
}

void res_replica_use_outside(ResReplica *replica, const char *name, int flags, bool opens) {
    g_autofree char *host = res_files_host_path(&replica->guest->files, name);
    if (!host)
        return;
    bool is_missing = !g_file_test(host, G_FILE_TEST_EXISTS);
    /* The runtime libraries look for many files that are seldom there. */
    if (is_missing && opens && !(flags & (O_CREAT | O_CLOEXEC))) {
        g_free(replica->missed);
        replica->missed = g_strdup(name);
    }
    Mention mention = find_mention(replica->stage, name);
    if (!mention.input)
        return;
    mention.input->is_name = true;
    /* A program looks for many files below $HOME that were never there, and a file that is still
     * here is most likely as it was.  So those are moved only once all else has failed. */
    bool at_once = (is_missing || flags & O_ACCMODE) && !name[mention.length] &&
                   (opens || mention.input->kind == RES_INPUT_ARGUMENT);
    if (at_once ||
        (!mention.input->inside &&
         (name[mention.length] ? is_missing : g_file_test(host, G_FILE_TEST_IS_REGULAR)))) {
        g_bytes_unref(mention.input->inside);
        mention.input->inside = lead_inside(replica->stage, mention, name);
    }
    if (at_once && mention.input->inside) {
        move_inside(mention.input);
        res_guest_begin_again(replica->guest);
    }
}

bool res_stage_bring_inside(ResStage *stage) {
    bool has_moved = false;
    for (uint32_t i = 0; i < stage->inputs->len; i++) {
        ResInput *input = res_stage_input(stage, i);
        has_moved |= input->inside != NULL;
        if (input->inside)
            move_inside(input);
    }
    return has_moved;
}
