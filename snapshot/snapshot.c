/* A snapshot's storage and its undo. */
#include "snapshot/lists.h"

enum { CHANGE_REGISTER, CHANGE_HEAD, CHANGE_NEXT, CHANGE_FLAGS, CHANGE_REACH };

/* Bits of evidence for explaining a zero, a small number and anything else.  These are far below
 * their sizes, because a loop that wrote a value once has usually written it before. */
static const float ZERO_WORTH = 0.7F, SMALL_WORTH = 2.0F, LARGE_WORTH = 4.0F;

/* The share of that which a register has, since many paths leave the same things there. */
static const float REGISTER_SHARE = 0.5F;

float res_snapshot_worth(uint64_t value) {
    return !value ? ZERO_WORTH : value < 16 ? SMALL_WORTH : LARGE_WORTH;
}

void res_snapshot_init(ResSnapshot *snapshot, const ResSnapshotSetup *setup,
                       const ResRegisters *registers) {
    *snapshot = (ResSnapshot){.setup = *setup, .words = g_hash_table_new(NULL, NULL)};
    res_solver_init(&snapshot->solver);
    RES_PUSH(snapshot->accesses) = (ResAccess){0};
    RES_PUSH(snapshot->cells) = (ResCell){0};
    while (snapshot->heads.count < RES_LIST_FIRST_WORD)
        RES_PUSH(snapshot->heads) = 0;
    for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++) {
        ResBits bits = registers->slots[slot];
        bool telling =
            slot != RES_RSP && (slot < RES_GENERAL_COUNT || (slot >= RES_MASK0 && bits.value));
        if (bits.known)
            res_solver_observe(&snapshot->solver, res_snapshot_register(snapshot, slot), bits,
                               telling ? REGISTER_SHARE * res_snapshot_worth(bits.value) : 0, 0);
    }
}

void res_snapshot_deinit(ResSnapshot *snapshot) {
    res_solver_deinit(&snapshot->solver);
    g_hash_table_destroy(snapshot->words);
    g_free(snapshot->accesses.items);
    g_free(snapshot->cells.items);
    g_free(snapshot->heads.items);
    g_free(snapshot->deferred.items);
    g_free(snapshot->trail.items);
}

size_t res_snapshot_bytes(const ResSnapshot *snapshot) {
    const ResSolver *solver = &snapshot->solver;
    return RES_BYTES(solver->terms) + RES_BYTES(solver->constraints) + RES_BYTES(solver->trail) +
           RES_BYTES(snapshot->accesses) + RES_BYTES(snapshot->cells) + RES_BYTES(snapshot->trail);
}

static void remember(ResSnapshot *snapshot, uint32_t kind, uint32_t index, uint32_t before) {
    RES_PUSH(snapshot->trail) = (ResSnapshotChange){kind, index, before};
}

ResSnapshotMark res_snapshot_mark(ResSnapshot *snapshot) {
    return (ResSnapshotMark){res_solver_mark(&snapshot->solver),
                             snapshot->accesses.count,
                             snapshot->cells.count,
                             snapshot->trail.count,
                             snapshot->remapped,
                             snapshot->penalty};
}

ResAccess *res_access_edit(ResSnapshot *snapshot, uint32_t index) {
    ResAccess *access = &snapshot->accesses.items[index];
    remember(snapshot, CHANGE_FLAGS, index,
             access->resolved | access->waiting << 1U | access->guessed << 2U |
                 access->careful << 3U | access->blamed << 4U);
    if (access->guessed)
        remember(snapshot, CHANGE_REACH, index, access->reaches);
    return access;
}

static void restore_flags(ResAccess *access, uint32_t flags) {
    access->resolved = flags & 1;
    access->waiting = flags & 2;
    access->guessed = flags & 4;
    access->careful = flags & 8;
    access->blamed = flags & 16;
}

void res_snapshot_undo(ResSnapshot *snapshot, const ResSnapshotMark *mark) {
    res_solver_undo(&snapshot->solver, &mark->solver);
    while (snapshot->trail.count > mark->trail) {
        ResSnapshotChange change = snapshot->trail.items[--snapshot->trail.count];
        switch (change.kind) {
        case CHANGE_REGISTER: snapshot->registers[change.index] = change.before; break;
        case CHANGE_HEAD: snapshot->heads.items[change.index] = change.before; break;
        case CHANGE_NEXT: snapshot->cells.items[change.index].next = change.before; break;
        case CHANGE_REACH: snapshot->accesses.items[change.index].reaches = change.before; break;
        default: restore_flags(&snapshot->accesses.items[change.index], change.before);
        }
    }
    snapshot->accesses.count = mark->accesses;
    snapshot->cells.count = mark->cells;
    snapshot->remapped = mark->remapped;
    snapshot->penalty = mark->penalty;
    snapshot->withdrawn = 0;
}

void res_snapshot_set_register(ResSnapshot *snapshot, ResRegister slot, ResTerm term) {
    if (snapshot->registers[slot] == term)
        return;
    remember(snapshot, CHANGE_REGISTER, slot, snapshot->registers[slot]);
    snapshot->registers[slot] = term;
}

ResTerm res_snapshot_register(ResSnapshot *snapshot, ResRegister slot) {
    if (!snapshot->registers[slot]) {
        ResBits bits = res_bits_truncate(RES_BITS_UNKNOWN, res_register_is_flag(slot) ? 1 : 64);
        res_snapshot_set_register(snapshot, slot, res_solver_term(&snapshot->solver, bits));
    }
    return snapshot->registers[slot];
}

uint32_t res_list_of_word(const ResSnapshot *snapshot, uint64_t address) {
    uint32_t list =
        GPOINTER_TO_UINT(g_hash_table_lookup(snapshot->words, GSIZE_TO_POINTER(address / 8)));
    return list ? list : RES_LIST_EMPTY;
}

uint32_t res_list_make_for_word(ResSnapshot *snapshot, uint64_t address) {
    uint32_t list = res_list_of_word(snapshot, address);
    if (list != RES_LIST_EMPTY)
        return list;
    list = snapshot->heads.count;
    RES_PUSH(snapshot->heads) = 0;
    g_hash_table_insert(snapshot->words, GSIZE_TO_POINTER(address / 8), GUINT_TO_POINTER(list));
    return list;
}

/* The link in @list that leads to the first access not earlier than @access, ready to change. */
static uint32_t *edit_link(ResSnapshot *snapshot, uint32_t list, uint32_t access) {
    uint32_t previous = 0, *link = &snapshot->heads.items[list];
    while (*link && snapshot->cells.items[*link].access > access) {
        previous = *link;
        link = &snapshot->cells.items[previous].next;
    }
    remember(snapshot, previous ? CHANGE_NEXT : CHANGE_HEAD, previous ? previous : list, *link);
    return link;
}

void res_list_insert(ResSnapshot *snapshot, uint32_t list, uint32_t access) {
    ResCell *cell = &RES_PUSH(snapshot->cells);
    uint32_t *link = edit_link(snapshot, list, access);
    *cell = (ResCell){access, *link};
    *link = snapshot->cells.count - 1;
}

void res_list_remove(ResSnapshot *snapshot, uint32_t list, uint32_t access) {
    uint32_t *link = edit_link(snapshot, list, access);
    if (*link && snapshot->cells.items[*link].access == access)
        *link = snapshot->cells.items[*link].next;
}

const ResAccess *res_snapshot_next_access(const ResSnapshot *snapshot, uint64_t address) {
    const uint32_t lists[] = {res_list_of_word(snapshot, address), RES_LIST_WIDE};
    uint32_t earliest = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (const ResCell *cell = res_list_first(snapshot, lists[i]);
             cell && cell->access > earliest; cell = res_list_cell(snapshot, cell->next))
            if (res_range_contains(snapshot->accesses.items[cell->access].range, address))
                earliest = cell->access;
    return earliest ? &snapshot->accesses.items[earliest] : NULL;
}

ResBits res_snapshot_word(const ResSnapshot *snapshot, uint32_t index, uint64_t address) {
    const uint32_t lists[] = {res_list_of_word(snapshot, address), RES_LIST_WIDE};
    uint32_t earliest[8] = {0}, least = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (const ResCell *cell = res_list_first(snapshot, lists[i]); cell && cell->access > least;
             cell = res_list_cell(snapshot, cell->next)) {
            ResRange range = snapshot->accesses.items[cell->access].range;
            if (cell->access > index || !res_range_overlaps(range, res_range(address, 8)))
                continue;
            least = UINT32_MAX;
            for (unsigned at = 0; at < 8; at++) {
                if (res_range_contains(range, address + at))
                    earliest[at] = MAX(earliest[at], cell->access);
                least = MIN(least, earliest[at]);
            }
        }
    }
    uint64_t final = 0;
    ResBits core = res_core_read_word(snapshot->setup.core, address, &final) ? res_bits_exact(final)
                                                                             : RES_BITS_UNKNOWN;
    ResBits word = RES_BITS_UNKNOWN;
    for (unsigned at = 0; at < 8; at++) {
        const ResAccess *access = &snapshot->accesses.items[earliest[at]];
        if (earliest[at] && access->kind != RES_ACCESS_LOAD)
            continue;
        ResBits from = earliest[at] ? res_solver_bits(&snapshot->solver, access->value) : core;
        uint64_t shift = 8 * (earliest[at] ? address + at - access->range.start : at);
        word.value |= (from.value >> shift & 0xff) << 8 * at;
        word.known |= (from.known >> shift & 0xff) << 8 * at;
    }
    return word;
}
