/* Undoes what the kernel did in a system call. */
#include "models/syscalls.h"
#include "search/walker_private.h"
#include "x86/abi.h"

enum { PAGE_BYTES = 4096 };

/* Results from this one up are errors. */
static const uint64_t FIRST_ERROR = (uint64_t)-4095;

/* The constant that @block leaves in @slot before its operation @op of instruction @index. */
static ResBits constant_before(const ResBlock *block, uint32_t index, unsigned op, ResSlot slot) {
    for (;; op = block->instructions[--index]->op_count) {
        while (op-- > 0) {
            const ResIrOp *writer = &block->instructions[index]->ops[op];
            if (writer->out != slot)
                continue;
            if (writer->code != RES_OP_COPY)
                return RES_BITS_UNKNOWN;
            return res_bits_truncate(writer->args[0] == RES_SLOT_IMMEDIATE
                                         ? res_bits_exact(writer->immediate)
                                         : constant_before(block, index, op, writer->args[0]),
                                     writer->width);
        }
        if (index > 0)
            continue;
        /* The routine's entry, and whatever an open jump reaches, have other ways in. */
        const ResRoutine *routine = block->routine;
        if (block->predecessor_count != 1 || block == routine->entry || block->side_entry ||
            block->predecessors[0].kind > RES_EDGE_JUMP ||
            block->predecessors[0].from != block->dominator)
            return RES_BITS_UNKNOWN;
        block = block->predecessors[0].from;
        index = block->count;
    }
}

static const ResSyscall *find_model(const ResWalker *walker, const ResBlock *block,
                                    uint32_t index) {
    ResBits number = block->routine->open_jump_count ? RES_BITS_UNKNOWN
                                                     : constant_before(block, index, 0, RES_RAX);
    if (walker->snapshot.now.newest == walker->at.begun + 1 && walker->scene->thread->syscall >= 0)
        number = res_bits_exact((uint64_t)walker->scene->thread->syscall);
    if (!res_bits_is_exact(number))
        return NULL;
    ResBits arguments[RES_ABI_ARGUMENT_COUNT];
    for (unsigned i = 0; i < RES_ABI_ARGUMENT_COUNT; i++)
        arguments[i] = res_walker_register(walker, res_abi_syscall_argument(i));
    return res_syscall_model(number.value, arguments);
}

static ResTerm argument(ResWalker *walker, unsigned index) {
    return res_snapshot_register(&walker->snapshot, res_abi_syscall_argument(index));
}

static ResTerm round_up_to_page(ResWalker *walker, ResTerm size) {
    return res_solver_compute(&walker->snapshot.solver, RES_OP_AND, 64,
                              res_walker_offset(walker, size, PAGE_BYTES - 1),
                              res_walker_constant(walker, (uint64_t)-PAGE_BYTES));
}

static void undo_write(ResWalker *walker, const ResSyscall *model, const ResSyscallWrite *write) {
    ResBits address =
        res_walker_register(walker, res_abi_syscall_argument(write->address_argument));
    ResBits result = res_walker_register(walker, RES_RAX);
    if (res_bits_is_exact(address) && !address.value)
        return;
    ResAccess access = {.kind = RES_ACCESS_CLOBBER,
                        .base = argument(walker, write->address_argument),
                        .size = write->size,
                        .optional = true};
    if (write->extent == RES_EXTENT_RESULT && res_bits_is_exact(result) &&
        result.value < FIRST_ERROR)
        access.count = res_walker_constant(walker, result.value);
    else if (write->extent != RES_EXTENT_FIXED)
        access.count = argument(walker, write->count_argument);
    if (model->remaps && access.count)
        access.count = round_up_to_page(walker, access.count);
    res_snapshot_access(&walker->snapshot, &access);
}

void res_walker_undo_system_call(ResWalker *walker, const ResBlock *block, uint32_t index) {
    const ResSyscall *model = find_model(walker, block, index);
    if (!model || model->writes_anywhere || model->leaves) {
        res_snapshot_clobber_unknown(&walker->snapshot);
        /* Even a call that was not recognised may have set these. */
        bool unrun = walker->unrun;
        walker->unrun = true;
        if (walker->layer == RES_PROVEN) {
            res_walker_take(walker, RES_FS_BASE);
            res_walker_take(walker, RES_GS_BASE);
        }
        walker->unrun = unrun;
    }
    if (!model)
        return;
    walker->snapshot.remapped |= model->remaps;
    for (unsigned i = 0; i < model->write_count; i++)
        undo_write(walker, model, &model->writes[i]);
    if (model->maps_result) {
        ResAccess access = {.kind = RES_ACCESS_CLOBBER, .size = 1, .optional = true};
        access.base = res_snapshot_register(&walker->snapshot, RES_RAX);
        access.count = round_up_to_page(walker, argument(walker, 1));
        res_snapshot_access(&walker->snapshot, &access);
    }
}
