/* Tells the shadow which bytes and results of a system call are those of an input. */
#include "repro/replica.h"

#include <sys/syscall.h>
#include <sys/uio.h>

void res_replica_taint(ResReplica *replica, uint32_t input, uint64_t offset, ResRange range) {
    ResShadow *shadow = replica->shadow;
    if (!res_replica_follows(replica))
        return;
    res_shadow_clear(shadow, range);
    for (uint64_t at = range.start; at < range.end && offset < RES_LONGEST_INPUT; at++, offset++)
        res_shadow_store(shadow, at, 1,
                         res_formula_symbol(&shadow->formula,
                                            (ResInputPart){input, (uint32_t)offset},
                                            res_memory_load(replica->guest->memory, at, 1).value));
}

/* In the runtime's own buffering a symbolic length would only make a decision of every byte. */
static ResNodeId length_of(ResReplica *replica, const ResInputUse *use) {
    const ResActor *actor = res_replica_actor(replica);
    if (!res_replica_follows(replica) || !actor->calls.count ||
        !res_is_own_code(replica->stage->core, RES_LAST(actor->calls).return_address) ||
        g_bytes_get_size(use->file->content) > RES_LONGEST_INPUT)
        return 0;
    return res_formula_symbol(&replica->shadow->formula,
                              (ResInputPart){use->input, RES_OFFSET_LENGTH},
                              g_bytes_get_size(use->file->content));
}

static void follow_count(ResReplica *replica, ResNodeId length, uint64_t offset, uint64_t wanted) {
    ResFormula *formula = &replica->shadow->formula;
    ResNodeId left = res_formula_apply(formula, RES_OP_SELECT, 32,
                                       res_formula_with(formula, RES_OP_BELOW, 64, length, offset),
                                       res_formula_constant(formula, 0),
                                       res_formula_with(formula, RES_OP_SUB, 32, length, offset));
    ResNodeId count = res_formula_apply(formula, RES_OP_SELECT, 32,
                                        res_formula_with(formula, RES_OP_BELOW, 64, left, wanted),
                                        left, res_formula_constant(formula, wanted));
    replica->shadow->slots[RES_RAX] = res_node(formula, count)->symbol ? count : 0;
}

static void follow_read(ResReplica *replica, ResInputUse *use, uint64_t offset, ResRange buffer,
                        uint64_t count) {
    if (!use->buffer.end && !offset)
        use->buffer = buffer;
    use->wants_more |= count < buffer.end - buffer.start;
    res_replica_taint(replica, use->input, offset, res_range(buffer.start, count));
}

static void follow_pieces(ResReplica *replica, ResInputUse *use, uint64_t offset,
                          const uint64_t *arguments, uint64_t count) {
    for (uint64_t i = 0; i < MIN(arguments[2], UIO_MAXIOV); i++) {
        uint64_t piece[2];
        res_guest_read(replica->guest, arguments[1] + i * sizeof piece, piece, sizeof piece);
        uint64_t part = MIN(count, piece[1]);
        follow_read(replica, use, offset, res_range(piece[0], piece[1]), part);
        offset += part;
        count -= part;
    }
}

void res_replica_follow_call(ResReplica *replica, ResInputUse *use, uint64_t number,
                             const uint64_t *arguments, uint64_t result) {
    const ResOpenFile *open = res_files_at(&replica->guest->files, arguments[0]);
    ResNodeId length = length_of(replica, use);
    size_t size = g_bytes_get_size(use->file->content);
    if (number == SYS_read || number == SYS_pread64) {
        uint64_t offset = number == SYS_read ? open->offset - result : arguments[3];
        follow_read(replica, use, offset, res_range(arguments[1], arguments[2]), result);
        if (length)
            follow_count(replica, length, offset, arguments[2]);
    } else if (use->file->kind == RES_FILE_FOLDER) {
        if (number == SYS_getdents64)
            use->buffer = res_range(arguments[1], (uint32_t)arguments[2]);
    } else if (number == SYS_readv) {
        follow_pieces(replica, use, open->offset - result, arguments, result);
    } else if (number == SYS_mmap) {
        res_replica_taint(replica, use->input, arguments[5],
                          res_range(result, MIN(arguments[1], size - MIN(size, arguments[5]))));
    } else if (number != SYS_open && number != SYS_openat) {
        use->wants_more = true;
        uint64_t status = number == SYS_newfstatat                    ? arguments[2]
                          : number == SYS_fstat || number == SYS_stat ? arguments[1]
                                                                      : 0;
        if (length && status && use->file->kind == RES_FILE_REGULAR)
            res_shadow_store(replica->shadow, status + offsetof(struct stat, st_size),
                             sizeof(off_t), length);
    }
}
