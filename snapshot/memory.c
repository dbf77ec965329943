/* Ties each access to what later reads its bytes, as addresses become known. */
#include "snapshot/lists.h"

#include <math.h>

/* No program can touch the lowest page, or anything above five-level paging's user half. */
static const uint64_t LOWEST_ADDRESS = 4096, HIGHEST_ADDRESS = UINT64_C(1) << 56;

/* A clobber of more bytes than this is listed once, not under each word. */
enum { NARROW_BYTES = 64 };

/* What an assuming snapshot takes for the size of a clobber that it cannot bound. */
enum { ASSUMED_CLOBBER_BYTES = 1024 };

/* How many open stores res_snapshot_separate tries to get one access past. */
enum { MAX_SEPARATIONS = 4 };

/* How many open stores, and how many guesses, are looked at for the one that is at fault. */
enum { MAX_CULPRITS = 64, MAX_SUSPECTS = 16 };

/* More accesses than this are put in order by sorting them all. */
enum { FEW_INSERTIONS = 16 };

/* Bits for giving up a guess about a store that turned out to hit. */
static const double PROVEN_ALIAS_COST = 0.1;

/* A store that has hit something once is cheaper to blame again. */
static const double BLAMED_AGAIN_SHARE = 0.5;

/* The share of a value's worth that memory has: if the program keeps writing it there, and if not.
 */
static const float RECURRING_SHARE = 0.1F, FRESH_SHARE = 0.7F;

static const ResAccess *access_at(const ResSnapshot *snapshot, uint32_t index) {
    return &snapshot->accesses.items[index];
}

static bool is_exact(const ResSnapshot *snapshot, ResTerm term) {
    return !term || res_domain_is_exact(res_solver_domain(&snapshot->solver, term));
}

ResRange res_snapshot_extent(const ResSnapshot *snapshot, const ResAccess *access) {
    if (access->resolved)
        return access->range;
    uint64_t low = access->offset, high = access->offset, size = access->size;
    if (access->base) {
        low += res_solver_domain(&snapshot->solver, access->base)->low;
        high += res_solver_domain(&snapshot->solver, access->base)->high;
    }
    if (access->count) {
        uint64_t most = res_solver_domain(&snapshot->solver, access->count)->high;
        if (most > HIGHEST_ADDRESS / size) /* a negative count goes down */
            return RES_RANGE_ALL;
        size *= most;
    }
    return low > high ? RES_RANGE_ALL : (ResRange){low, res_range(high, size).end};
}

void res_snapshot_access(ResSnapshot *snapshot, const ResAccess *access) {
    uint32_t index = snapshot->accesses.count;
    RES_PUSH(snapshot->accesses) = *access;
    RES_LAST(snapshot->accesses).moment = snapshot->now;
    RES_LAST(snapshot->accesses).origin = snapshot->origin;
    if (access->kind != RES_ACCESS_LOAD)
        res_list_insert(snapshot, RES_LIST_OPEN, index);
    ResSolver *solver = &snapshot->solver;
    if (access->count && !is_exact(snapshot, access->count))
        res_solver_set_alarm(solver, access->count, index);
    if (is_exact(snapshot, access->base)) {
        RES_PUSH(solver->alarms) = index;
        return;
    }
    res_solver_set_alarm(solver, access->base, index);
    bool base_is_pointer = access->offset + LOWEST_ADDRESS < 2 * LOWEST_ADDRESS;
    if (access->kind != RES_ACCESS_CLOBBER && !access->optional && base_is_pointer)
        res_solver_bound(solver, access->base, LOWEST_ADDRESS - access->offset,
                         HIGHEST_ADDRESS + LOWEST_ADDRESS);
}

void res_snapshot_clobber(ResSnapshot *snapshot, ResRange range) {
    if (range.start < range.end)
        res_snapshot_access(snapshot, &(ResAccess){.kind = RES_ACCESS_CLOBBER,
                                                   .offset = range.start,
                                                   .size = range.end - range.start});
}

void res_snapshot_clobber_unknown(ResSnapshot *snapshot) {
    ResTerm anywhere = res_solver_term(&snapshot->solver, RES_BITS_UNKNOWN);
    res_snapshot_access(snapshot,
                        &(ResAccess){.kind = RES_ACCESS_CLOBBER, .base = anywhere, .size = 1});
    snapshot->remapped = true;
}

void res_snapshot_be_careful(ResSnapshot *snapshot, ResGuess access) {
    if (access < snapshot->accesses.count)
        res_access_edit(snapshot, access)->careful = true;
}

/* For each byte of access @index, the next later access to it; 0 for the core. */
static void find_partners(const ResSnapshot *snapshot, uint32_t index, uint32_t partners[8]) {
    ResRange range = access_at(snapshot, index)->range;
    const uint32_t lists[] = {res_list_of_word(snapshot, range.start),
                              range.start / 8 == (range.end - 1) / 8
                                  ? RES_LIST_EMPTY
                                  : res_list_of_word(snapshot, range.end - 1),
                              RES_LIST_WIDE};
    unsigned size = (unsigned)(range.end - range.start), in_first = MIN(size, 8 - range.start % 8);
    const unsigned bytes[][2] = {{0, in_first}, {in_first, size}, {0, size}};
    memset(partners, 0, 8 * sizeof *partners);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (const ResCell *cell = res_list_first(snapshot, lists[i]); cell;
             cell = res_list_cell(snapshot, cell->next)) {
            if (cell->access >= index)
                continue;
            ResRange other = access_at(snapshot, cell->access)->range;
            bool more = false;
            for (unsigned at = bytes[i][0]; at < bytes[i][1]; at++) {
                if (cell->access > partners[at] && res_range_contains(other, range.start + at))
                    partners[at] = cell->access;
                more |= partners[at] < cell->access;
            }
            if (!more)
                break;
        }
    }
}

static bool may_hit(const ResSnapshot *snapshot, uint32_t store, ResRange range) {
    return res_range_overlaps(res_snapshot_extent(snapshot, access_at(snapshot, store)), range);
}

/* The earliest open store after access @before and before access @after that may hit @range.
 * The list may have a long way to go to @before, so meanwhile the accesses are tried in turn. */
static uint32_t open_store_between(const ResSnapshot *snapshot, uint32_t before, uint32_t after,
                                   ResRange range) {
    uint32_t next = before;
    for (const ResCell *cell = res_list_first(snapshot, RES_LIST_OPEN);
         cell && cell->access > after; cell = res_list_cell(snapshot, cell->next)) {
        if (cell->access < next) {
            if (may_hit(snapshot, cell->access, range))
                return cell->access;
        } else if (next > after + 1) {
            const ResAccess *access = access_at(snapshot, --next);
            if (access->kind != RES_ACCESS_LOAD && !access->resolved &&
                may_hit(snapshot, next, range))
                return next;
        } else {
            break;
        }
    }
    return 0;
}

static ResTerm slice(ResSnapshot *snapshot, const ResAccess *access, ResRange part) {
    if (part.start == access->range.start && part.end == access->range.end)
        return access->value;
    ResSolver *solver = &snapshot->solver;
    ResTerm shift = res_solver_term(solver, res_bits_exact(8 * (part.start - access->range.start)));
    return res_solver_compute(solver, RES_OP_EXTRACT, 8 * (unsigned)(part.end - part.start),
                              access->value, shift);
}

static float worth_at(const ResSnapshot *snapshot, uint64_t address, uint64_t value) {
    const ResSnapshotSetup *setup = &snapshot->setup;
    bool recurs = setup->recurs && setup->recurs(setup->context, address, value);
    return res_snapshot_worth(value) * (recurs ? RECURRING_SHARE : FRESH_SHARE);
}

static void tie_to_core(ResSnapshot *snapshot, const ResAccess *access, ResRange part,
                        ResGuess guess) {
    uint64_t value = 0;
    size_t size = part.end - part.start;
    if (res_core_read(snapshot->setup.core, part.start, size, &value) < size)
        return;
    ResSolver *solver = &snapshot->solver;
    ResTerm term = slice(snapshot, access, part);
    /* What the path wrote, or found where only its own frames write, is for it to explain. */
    if (access->kind == RES_ACCESS_STORE ||
        res_range_contains(snapshot->setup.dead_stack, part.start))
        res_solver_observe(solver, term, res_bits_exact(value),
                           worth_at(snapshot, part.start, value), guess);
    else
        res_solver_equate(solver, term, res_solver_term(solver, res_bits_exact(value)), guess);
}

typedef enum { CROSS_NEVER, CROSS_BY_GUESS, CROSS_SEPARATED } Crossing;

static bool leads_to_value(const ResSnapshot *snapshot, uint32_t partner) {
    return !partner || access_at(snapshot, partner)->kind == RES_ACCESS_LOAD;
}

/* The latest access that @partners would tie something to; 0 for the core. */
static uint32_t furthest_partner(const ResSnapshot *snapshot, uint32_t index,
                                 const uint32_t partners[8]) {
    uint32_t furthest = index;
    for (unsigned at = 0; at < access_at(snapshot, index)->size; at++)
        if (leads_to_value(snapshot, partners[at]))
            furthest = MIN(furthest, partners[at]);
    return furthest;
}

uint32_t res_snapshot_blocker(const ResSnapshot *snapshot, uint32_t index) {
    uint32_t partners[8];
    find_partners(snapshot, index, partners);
    return open_store_between(snapshot, index, furthest_partner(snapshot, index, partners),
                              access_at(snapshot, index)->range);
}

static void tie(ResSnapshot *snapshot, uint32_t index, Crossing crossing) {
    const ResAccess *access = access_at(snapshot, index);
    uint32_t partners[8];
    find_partners(snapshot, index, partners);
    uint32_t furthest = furthest_partner(snapshot, index, partners);
    bool blocked =
        crossing != CROSS_SEPARATED && open_store_between(snapshot, index, furthest, access->range);
    bool waits = blocked && crossing == CROSS_NEVER;
    if (waits != access->waiting)
        res_access_edit(snapshot, index)->waiting = waits;
    if (waits) {
        if (snapshot->setup.assuming)
            RES_PUSH(snapshot->deferred) = index;
        return;
    }
    if (blocked) {
        ResAccess *edited = res_access_edit(snapshot, index);
        edited->reaches = edited->guessed ? MIN(edited->reaches, furthest) : furthest;
        edited->guessed = true;
    }
    ResGuess guess = res_solver_join(&snapshot->solver, blocked ? index : 0,
                                     snapshot->solver.terms.items[access->base].guess);
    for (unsigned from = 0, to = 0; from < access->size; from = to) {
        while (to < access->size && partners[to] == partners[from])
            to++;
        ResRange part = {access->range.start + from, access->range.start + to};
        const ResAccess *partner = access_at(snapshot, partners[from]);
        if (!partners[from])
            tie_to_core(snapshot, access, part, guess);
        else if (partner->kind == RES_ACCESS_LOAD)
            res_solver_equate(&snapshot->solver, slice(snapshot, partner, part),
                              slice(snapshot, access, part),
                              res_solver_join(&snapshot->solver, guess,
                                              snapshot->solver.terms.items[partner->base].guess));
    }
}

/* Store @index is open no more: earlier accesses that waited go on, and guesses are judged. */
static void close_store(ResSnapshot *snapshot, uint32_t index) {
    res_list_remove(snapshot, RES_LIST_OPEN, index);
    const ResAccess *store = access_at(snapshot, index);
    for (uint32_t earlier = index + 1; earlier < snapshot->accesses.count; earlier++) {
        const ResAccess *access = access_at(snapshot, earlier);
        if (access->guessed && access->reaches < index &&
            res_range_overlaps(access->range, store->range)) {
            snapshot->withdrawn = earlier;
            res_solver_fail(&snapshot->solver, earlier);
            return;
        }
        snapshot->retries += access->waiting;
        if (access->waiting)
            tie(snapshot, earlier, CROSS_NEVER);
    }
}

/* A load found late may be the missing partner of the access just before it. */
static void tie_previous(ResSnapshot *snapshot, uint32_t index) {
    ResRange range = access_at(snapshot, index)->range;
    uint32_t previous[8] = {0};
    for (uint64_t word = range.start & ~UINT64_C(7); word < range.end; word += 8)
        for (const ResCell *cell = res_list_first(snapshot, res_list_of_word(snapshot, word));
             cell && cell->access > index; cell = res_list_cell(snapshot, cell->next))
            for (uint64_t at = MAX(word, range.start); at < MIN(word + 8, range.end); at++)
                if (res_range_contains(access_at(snapshot, cell->access)->range, at))
                    previous[at - range.start] = cell->access;
    for (unsigned at = 0; at < range.end - range.start; at++)
        if (previous[at] && (!at || previous[at] != previous[at - 1]) &&
            access_at(snapshot, previous[at])->kind != RES_ACCESS_CLOBBER)
            tie(snapshot, previous[at], CROSS_NEVER);
}

static bool could_succeed(const ResSnapshot *snapshot, const ResAccess *access,
                          const ResMapping *mapping) {
    if (access->optional)
        return true;
    if (access->range.start < LOWEST_ADDRESS || access->range.start >= HIGHEST_ADDRESS)
        return false;
    /* Not every core lists every mapping, so this much is only an assumption. */
    return !snapshot->setup.assuming || snapshot->remapped ||
           (mapping ? access->kind == RES_ACCESS_LOAD || mapping->writable
                    : res_core_may_hide(snapshot->setup.core, access->range.start) ||
                          res_range_contains(snapshot->setup.withdrawn, access->range.start));
}

static bool locate(const ResSnapshot *snapshot, const ResAccess *access, ResRange *range) {
    if (!is_exact(snapshot, access->base))
        return false;
    *range = res_snapshot_extent(snapshot, access);
    if (is_exact(snapshot, access->count))
        return true;
    if (range->end - range->start > ASSUMED_CLOBBER_BYTES)
        *range = res_range(res_solver_bits(&snapshot->solver, access->base).value + access->offset,
                           ASSUMED_CLOBBER_BYTES);
    return snapshot->setup.assuming;
}

static void list_access(ResSnapshot *snapshot, uint32_t index, ResRange range) {
    if (range.end - range.start > NARROW_BYTES)
        res_list_insert(snapshot, RES_LIST_WIDE, index);
    else if (range.start < range.end)
        for (uint64_t word = range.start / 8; word <= (range.end - 1) / 8; word++)
            res_list_insert(snapshot, res_list_make_for_word(snapshot, 8 * word), index);
}

static bool is_constant(const ResSnapshot *snapshot, const ResAccess *access,
                        const ResMapping *mapping) {
    const ResRanges *steady = snapshot->setup.steady;
    if (mapping && mapping->kind == RES_MEMORY_CONSTANT)
        return access->range.end <= mapping->range.end;
    return snapshot->setup.assuming && access->kind == RES_ACCESS_LOAD &&
           res_ranges_cover(steady, access->range);
}

static void resolve(ResSnapshot *snapshot, uint32_t index) {
    ResRange range;
    if (access_at(snapshot, index)->resolved ||
        !locate(snapshot, access_at(snapshot, index), &range))
        return;
    ResAccess *access = res_access_edit(snapshot, index);
    access->range = range;
    access->resolved = true;
    snapshot->resolutions++;
    const ResMapping *mapping = res_core_mapping_at(snapshot->setup.core, range.start);
    ResGuess guess = snapshot->solver.terms.items[access->base].guess;
    if (access->kind == RES_ACCESS_CLOBBER) {
        list_access(snapshot, index, range);
    } else if (!could_succeed(snapshot, access, mapping)) {
        res_solver_fail(&snapshot->solver, guess);
    } else if (is_constant(snapshot, access, mapping)) {
        if (access->kind == RES_ACCESS_LOAD)
            tie_to_core(snapshot, access, range, guess);
    } else if (range.end - range.start == access->size &&
               !res_ranges_overlap(snapshot->setup.shared, range)) {
        list_access(snapshot, index, range);
        tie(snapshot, index, CROSS_NEVER);
        if (access->kind == RES_ACCESS_LOAD)
            tie_previous(snapshot, index);
    }
    if (access->kind != RES_ACCESS_LOAD)
        close_store(snapshot, index);
}

static int earliest_first(const void *a, const void *b) {
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left < right) - (left > right);
}

/* Takes the latest access from @items.  Going by time means that few ties have to be made twice.
 * The first @sorted are in order already, earliest first. */
static uint32_t take_latest(uint32_t *items, uint32_t *count, uint32_t *sorted) {
    if (*count - *sorted > FEW_INSERTIONS) {
        qsort(items, *count, sizeof *items, earliest_first);
        *sorted = *count;
    }
    for (; *sorted < *count; ++*sorted) {
        uint32_t item = items[*sorted], at = *sorted;
        for (; at > 0 && items[at - 1] < item; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
    *sorted = --*count;
    return items[*count];
}

static bool settle_without_guessing(ResSnapshot *snapshot) {
    ResSolver *solver = &snapshot->solver;
    for (uint32_t sorted = 0; res_solver_propagate(solver) && solver->alarms.count;)
        resolve(snapshot, take_latest(solver->alarms.items, &solver->alarms.count, &sorted));
    return !solver->failed;
}

/* The open store that is likeliest to have come between access @index and access @reach. */
static uint32_t find_culprit(const ResSnapshot *snapshot, uint32_t index, uint32_t reach,
                             double *cost) {
    const ResSnapshotSetup *setup = &snapshot->setup;
    ResRange range = access_at(snapshot, index)->range;
    uint32_t culprit = 0, store = index;
    *cost = INFINITY;
    for (int looked = 0;
         looked < MAX_CULPRITS && (store = open_store_between(snapshot, store, reach, range));
         looked++) {
        const ResAccess *access = access_at(snapshot, store);
        double own =
            setup->alias_cost ? setup->alias_cost(setup->context, access->origin, range.start) : 0;
        if (access->blamed)
            own *= BLAMED_AGAIN_SHARE;
        if (own < *cost) {
            *cost = own;
            culprit = store;
        }
    }
    return culprit;
}

static ResSuspect find_suspect(const ResSnapshot *snapshot) {
    if (snapshot->withdrawn)
        return (ResSuspect){snapshot->withdrawn, PROVEN_ALIAS_COST};
    ResGuess guesses[MAX_SUSPECTS];
    unsigned count =
        res_solver_split(&snapshot->solver, snapshot->solver.blame, guesses, MAX_SUSPECTS);
    ResSuspect suspect = {0, INFINITY};
    for (unsigned i = 0; i < count; i++) {
        double cost;
        find_culprit(snapshot, guesses[i], access_at(snapshot, guesses[i])->reaches, &cost);
        if (cost < suspect.cost)
            suspect = (ResSuspect){guesses[i], cost};
    }
    return suspect;
}

static bool try_guess(ResSnapshot *snapshot, uint32_t index) {
    if (index >= snapshot->accesses.count)
        return true;
    const ResAccess *access = access_at(snapshot, index);
    if (!access->waiting || access->careful)
        return true;
    ResSnapshotMark mark = res_snapshot_mark(snapshot);
    tie(snapshot, index, CROSS_BY_GUESS);
    if (settle_without_guessing(snapshot))
        return true;
    if (snapshot->withdrawn && snapshot->withdrawn != index)
        return false;
    double cost;
    uint32_t culprit = find_culprit(snapshot, index, access->reaches, &cost);
    ResSuspect suspect = find_suspect(snapshot);
    if (suspect.guess && suspect.guess != index && suspect.cost < cost)
        return false;
    res_snapshot_undo(snapshot, &mark);
    res_snapshot_be_careful(snapshot, index);
    snapshot->penalty += culprit ? MIN(cost, suspect.cost) : PROVEN_ALIAS_COST;
    if (culprit && culprit < snapshot->accesses.count)
        res_access_edit(snapshot, culprit)->blamed = true;
    return true;
}

ResFeasibility res_snapshot_settle(ResSnapshot *snapshot, ResSuspect *suspect) {
    bool feasible = settle_without_guessing(snapshot);
    for (uint32_t sorted = 0; feasible && snapshot->deferred.count;)
        feasible = try_guess(
            snapshot, take_latest(snapshot->deferred.items, &snapshot->deferred.count, &sorted));
    snapshot->deferred.count = 0;
    if (feasible)
        return RES_FEASIBLE;
    *suspect = find_suspect(snapshot);
    return suspect->guess ? RES_GUESS_DOUBTED : RES_INFEASIBLE;
}

/* Whether open store @index conflicts wherever it might overlap @range. */
static bool cannot_hit(ResSnapshot *snapshot, uint32_t index, ResRange range) {
    const ResAccess *store = access_at(snapshot, index);
    if (store->kind != RES_ACCESS_STORE)
        return false;
    for (uint64_t address = range.start - store->size + 1; address < range.end; address++) {
        ResSnapshotMark mark = res_snapshot_mark(snapshot);
        res_solver_observe(&snapshot->solver, store->base, res_bits_exact(address - store->offset),
                           0, 0);
        bool fits = settle_without_guessing(snapshot);
        res_snapshot_undo(snapshot, &mark);
        if (fits)
            return false;
    }
    return true;
}

static bool can_separate(ResSnapshot *snapshot, uint32_t index) {
    uint32_t partners[8], store = index;
    find_partners(snapshot, index, partners);
    uint32_t furthest = furthest_partner(snapshot, index, partners);
    ResRange range = access_at(snapshot, index)->range;
    for (int tried = 0; tried <= MAX_SEPARATIONS; tried++) {
        store = open_store_between(snapshot, store, furthest, range);
        if (!store)
            return true;
        if (!cannot_hit(snapshot, store, range))
            break;
    }
    return false;
}

ResFeasibility res_snapshot_separate(ResSnapshot *snapshot, const ResSnapshotMark *since) {
    for (uint32_t index = since->accesses; index < snapshot->accesses.count; index++) {
        if (!access_at(snapshot, index)->waiting || !can_separate(snapshot, index))
            continue;
        tie(snapshot, index, CROSS_SEPARATED);
        if (!settle_without_guessing(snapshot))
            return RES_INFEASIBLE;
    }
    return RES_FEASIBLE;
}
