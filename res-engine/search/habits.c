#include "search/habits.h"

#include "ir/machine.h"
#include "models/syscalls.h"
#include "x86/abi.h"

#include <math.h>

/* How many later transfers a prediction looks at. */
enum { CONTEXT_DEPTH = 40 };

/* How many of the places that match a context are counted. */
enum { SAMPLE_SIZE = 48 };

/* How many of the transfers that one instruction made are kept. */
enum { SITE_SIZE = 3000 };

/* How often the run may invent an outcome before it is too far from the program to teach. */
enum { MAX_INVENTIONS = 2000 };

/* How many sightings the shorter contexts weigh, for each outcome that a longer one has seen. */
static const double SHORTER_CONTEXT_WEIGHT = 0.3;

/* The least that is left for what the run never showed: the past need not be like the future. */
static const double NOVELTY = 1.0 / 512;
/* The same for a run that reads contested memory once in this many transfers.  No other thread runs
 * beside it, so it keeps to one way where the real one had several. */
static const double RACY_NOVELTY = 0.5;
enum { RACY_TRANSFERS = 50 };
/* And this many sightings more, which counts where the run passed only a few times. */
static const double UNSEEN_OUTCOMES = 0.5;

/* The surprise of a store hitting a word: one that the run never made, in a variable and elsewhere;
 * one that the run made to that word, to its area, and only to other areas. */
static const double VARIABLE_ALIAS_BITS = 14, OTHER_ALIAS_BITS = 7;
static const double SEEN_ALIAS_BITS = 1, NEAR_ALIAS_BITS = 8, FAR_ALIAS_BITS = 16;

/* The surprise of a branch, and of an indirect transfer, that the run did not reach. */
static const float UNSEEN_BRANCH_BITS = 1, UNSEEN_TARGET_BITS = 3;

/* The size of the table of stores, and of an area of memory, as powers of two. */
enum { STORE_HASH_BITS = 24, AREA_BITS = 22 };

enum { GLOBAL, LOCAL, VIEW_COUNT };

typedef struct {
    uint64_t from, to;
    uint32_t later[VIEW_COUNT]; /* 0 if the run ended first */
} Transfer;

/* The transfers that one instruction made; in each view, sorted by what follows them. */
typedef struct {
    RES_VECTOR(uint32_t) seen;
    uint32_t *sorted[VIEW_COUNT];
} Site;

struct ResHabits {
    RES_VECTOR(Transfer) transfers; /* from 1 */
    RES_VECTOR(uint32_t) calls;
    GHashTable *sites;
    ResContext *future;
    const ResCore *core;
    ResRange stack;
    const ResRanges *contested;
    uint64_t contested_reads;
    double novelty;
    ResMemory *memory; /* during the run */
    uint64_t *stores;  /* a bit for each hash of a store and a place that it wrote */
};

static bool note_transfer(void *context, const ResInstruction *from, uint64_t to) {
    ResHabits *habits = context;
    uint32_t index = habits->transfers.count;
    RES_PUSH(habits->transfers) = (Transfer){from->address, to, {index + 1, index + 1}};
    if (from->control == RES_CONTROL_CALL) {
        RES_LAST(habits->transfers).later[LOCAL] = 0;
        RES_PUSH(habits->calls) = index;
    } else if (from->control == RES_CONTROL_RETURN && habits->calls.count) {
        habits->transfers.items[habits->calls.items[--habits->calls.count]].later[LOCAL] =
            index + 1;
    }
    return true;
}

typedef enum { STORE_RAN, STORE_AREA, STORE_WORD, ANY_STORE_WORD, VALUE } StoreFact;

static uint64_t store_bit(StoreFact fact, uint64_t pc, uint64_t place) {
    uint64_t hash =
        (pc * UINT64_C(0x9e3779b97f4a7c15) + 8 * place + fact) * UINT64_C(0xd6e8feb86659fd93);
    return hash >> (64 - STORE_HASH_BITS);
}

static void set_store_fact(ResHabits *habits, StoreFact fact, uint64_t pc, uint64_t place) {
    uint64_t bit = store_bit(fact, pc, place);
    habits->stores[bit / 64] |= UINT64_C(1) << bit % 64;
}

static bool has_store_fact(const ResHabits *habits, StoreFact fact, uint64_t pc, uint64_t place) {
    uint64_t bit = store_bit(fact, pc, place);
    return habits->stores[bit / 64] >> bit % 64 & 1;
}

static bool note_access(void *context, const ResInstruction *by, ResRange range, bool writes) {
    ResHabits *habits = context;
    if (!writes) {
        habits->contested_reads +=
            habits->contested->count && res_ranges_overlap(habits->contested, range);
        return true;
    }
    /* A value is seen when it is overwritten; the first is only the core's. */
    if (has_store_fact(habits, ANY_STORE_WORD, 0, range.start / 8))
        set_store_fact(
            habits, VALUE, range.start,
            res_memory_load(habits->memory, range.start, (unsigned)MIN(range.end - range.start, 8))
                .value);
    if (has_store_fact(habits, STORE_WORD, by->address, range.start / 8))
        return true;
    set_store_fact(habits, STORE_RAN, by->address, 0);
    set_store_fact(habits, STORE_AREA, by->address, range.start >> AREA_BITS);
    set_store_fact(habits, STORE_WORD, by->address, range.start / 8);
    set_store_fact(habits, ANY_STORE_WORD, 0, range.start / 8);
    return true;
}

bool res_habits_recurs(const void *context, uint64_t address, uint64_t value) {
    return has_store_fact(context, VALUE, address, value);
}

double res_habits_alias_cost(const void *context, uint64_t pc, uint64_t address) {
    const ResHabits *habits = context;
    const ResMapping *mapping = res_core_mapping_at(habits->core, address);
    bool named = res_range_contains(habits->stack, address) || (pc && mapping && mapping->module);
    double unfamiliar = named ? VARIABLE_ALIAS_BITS : OTHER_ALIAS_BITS;
    if (!pc)
        return has_store_fact(habits, ANY_STORE_WORD, 0, address / 8) ? unfamiliar / 3
                                                                      : unfamiliar / 1.5;
    if (has_store_fact(habits, STORE_WORD, pc, address / 8))
        return SEEN_ALIAS_BITS;
    if (!has_store_fact(habits, STORE_RAN, pc, 0))
        return unfamiliar;
    return has_store_fact(habits, STORE_AREA, pc, address >> AREA_BITS) ? NEAR_ALIAS_BITS
                                                                        : FAR_ALIAS_BITS;
}

/* Pretends that the call succeeded in full and wrote what was there already. */
static bool invent_system_call(ResRegisters *registers) {
    ResBits arguments[RES_ABI_ARGUMENT_COUNT];
    for (unsigned i = 0; i < RES_ABI_ARGUMENT_COUNT; i++)
        arguments[i] = registers->slots[res_abi_syscall_argument(i)];
    const ResSyscall *model = res_syscall_model(registers->slots[RES_RAX].value, arguments);
    if (!model || model->leaves || model->maps_result || (model->remaps && !model->returns_zero))
        return false;
    registers->slots[RES_RAX] =
        model->result_bound >= 0 ? arguments[model->result_bound] : res_bits_exact(0);
    return true;
}

static void run(ResHabits *habits, ResScene *scene, uint64_t steps) {
    g_autoptr(ResMachine) machine =
        res_machine_new(scene->code, &scene->thread->registers, res_memory_new(scene->core, NULL));
    ResRegisters *registers = res_machine_registers(machine);
    ResObserver observer = {.transfer = note_transfer, .access = note_access, .context = habits};
    ResRunCounts counts = {0};
    habits->memory = res_machine_memory(machine);
    for (int inventions = 0; inventions < MAX_INVENTIONS && counts.steps < steps; inventions++) {
        ResHalt halt = res_machine_run(machine, steps - counts.steps, 0, &observer, &counts);
        const ResInstruction *instruction = res_code_at(scene->code, registers->pc);
        if (halt == RES_HALT_UNKNOWN_CONTROL && instruction->control == RES_CONTROL_BRANCH) {
            /* Going on ends a loop and passes a guard. */
            note_transfer(habits, instruction, res_instruction_end(instruction));
        } else if (halt != RES_HALT_SYSCALL || !invent_system_call(registers)) {
            return;
        }
        registers->pc = res_instruction_end(instruction);
    }
}

static void free_site(gpointer data) {
    Site *site = data;
    g_free(site->seen.items);
    g_free(site->sorted[GLOBAL]);
    g_free(site->sorted[LOCAL]);
    g_free(site);
}

static Site *site_at(const ResHabits *habits, uint64_t from) {
    return g_hash_table_lookup(habits->sites, GSIZE_TO_POINTER(from));
}

static void index_transfers(ResHabits *habits) {
    for (uint32_t index = 1; index < habits->transfers.count; index++) {
        Transfer *transfer = &habits->transfers.items[index];
        for (int view = 0; view < VIEW_COUNT; view++)
            if (transfer->later[view] == habits->transfers.count)
                transfer->later[view] = 0;
        Site *site = site_at(habits, transfer->from);
        if (!site) {
            site = g_new0(Site, 1);
            g_hash_table_insert(habits->sites, GSIZE_TO_POINTER(transfer->from), site);
        }
        RES_PUSH(site->seen) = index;
    }
}

/* The first transfers of the run, once along each view. */
static void spell_out_future(ResHabits *habits) {
    habits->future = g_new0(ResContext, VIEW_COUNT * CONTEXT_DEPTH);
    for (size_t view = 0; view < VIEW_COUNT; view++) {
        ResContext *previous = NULL;
        for (uint32_t index = 1, depth = 0; index && depth < CONTEXT_DEPTH; depth++) {
            const Transfer *transfer = &habits->transfers.items[index];
            ResContext *context = &habits->future[depth ? view * CONTEXT_DEPTH + depth : 0];
            context->from = transfer->from;
            context->to = transfer->to;
            if (previous)
                previous->later[view] = context;
            previous = context;
            index = transfer->later[view];
        }
    }
}

ResHabits *res_habits_new(ResScene *scene, uint64_t steps) {
    ResHabits *habits = g_new0(ResHabits, 1);
    habits->sites = g_hash_table_new_full(NULL, NULL, NULL, free_site);
    habits->core = scene->core;
    habits->stack = scene->stack;
    habits->contested = &scene->cast->contested;
    habits->stores = g_malloc0((1U << STORE_HASH_BITS) / 8);
    RES_PUSH(habits->transfers) = (Transfer){0};
    run(habits, scene, steps);
    bool is_racy = habits->contested_reads * RACY_TRANSFERS > habits->transfers.count ||
                   (scene->cast->threaded && !scene->cast->knows_contested);
    habits->novelty = is_racy ? RACY_NOVELTY : NOVELTY;
    index_transfers(habits);
    if (habits->transfers.count > 1)
        spell_out_future(habits);
    return habits;
}

void res_habits_free(ResHabits *habits) {
    g_hash_table_destroy(habits->sites);
    g_free(habits->transfers.items);
    g_free(habits->calls.items);
    g_free(habits->future);
    g_free(habits->stores);
    g_free(habits);
}

const ResContext *res_habits_future(const ResHabits *habits) {
    return habits->future;
}

ResContext res_context_before(const ResInstruction *instruction, uint64_t to,
                              const ResContext *later) {
    ResContext context = {
        instruction->address, to, {later, later}, later ? later->after_return : NULL};
    if (instruction->control == RES_CONTROL_RETURN) {
        context.after_return = later;
    } else if (instruction->control == RES_CONTROL_CALL) {
        context.later[LOCAL] = context.after_return;
        context.after_return = context.after_return ? context.after_return->after_return : NULL;
    }
    return context;
}

typedef struct {
    const Transfer *transfers;
    int view;
} View;

static gint compare_futures(gconstpointer left, gconstpointer right, gpointer data) {
    const View *view = data;
    const Transfer *a = &view->transfers[*(const uint32_t *)left];
    const Transfer *b = &view->transfers[*(const uint32_t *)right];
    for (int depth = 0; depth < CONTEXT_DEPTH && a != b; depth++) {
        if (a->to != b->to)
            return a->to < b->to ? -1 : 1;
        a = &view->transfers[a->later[view->view]];
        b = &view->transfers[b->later[view->view]];
    }
    return 0;
}

static void thin_out(Site *site) {
    for (size_t i = 0; i < SITE_SIZE; i++)
        site->seen.items[i] = site->seen.items[i * site->seen.count / SITE_SIZE];
    site->seen.count = SITE_SIZE;
}

static const uint32_t *sorted(const View *view, Site *site) {
    if (site->seen.count > SITE_SIZE)
        thin_out(site);
    if (!site->sorted[view->view]) {
        site->sorted[view->view] = g_memdup2(site->seen.items, RES_BYTES(site->seen));
        g_qsort_with_data(site->sorted[view->view], (gint)site->seen.count, sizeof(uint32_t),
                          compare_futures, (gpointer)view);
    }
    return site->sorted[view->view];
}

static uint64_t target_at(const View *view, uint32_t index, int depth) {
    for (; depth > 0; depth--)
        index = view->transfers[index].later[view->view];
    return view->transfers[index].to;
}

/* The first of the sorted transfers whose target @depth later is at least @to. */
static const uint32_t *lower_bound(const View *view, const uint32_t *from, const uint32_t *end,
                                   int depth, uint64_t to) {
    if (from == end || target_at(view, *from, depth) >= to)
        return from;
    if (target_at(view, end[-1], depth) < to)
        return end;
    while (from < end) {
        const uint32_t *middle = from + (end - from) / 2;
        if (target_at(view, *middle, depth) < to)
            from = middle + 1;
        else
            end = middle;
    }
    return from;
}

static ResArrival *arrival_from(ResArrivals *arrivals, uint64_t from) {
    for (uint32_t i = 0; i < arrivals->count; i++)
        if (arrivals->items[i].from == from)
            return &arrivals->items[i];
    RES_PUSH(*arrivals) = (ResArrival){from, 0};
    return &RES_LAST(*arrivals);
}

/* Shares out part of @left by how the transfers from @first to @end reached @pc. */
static double share_out(const View *view, const uint32_t *first, const uint32_t *end, uint64_t pc,
                        double left, ResArrivals *arrivals) {
    uint64_t sources[SAMPLE_SIZE];
    size_t total = (size_t)(end - first), sampled = MIN(total, SAMPLE_SIZE), count = 0, kinds = 0;
    for (size_t i = 0; i < sampled; i++) {
        const Transfer *before = &view->transfers[first[i * total / sampled] - 1];
        if (!before->from || before->to > pc)
            continue;
        uint64_t source = before->to == pc ? before->from : 0;
        size_t same = 0;
        while (same < count && sources[same] != source)
            same++;
        kinds += same == count;
        sources[count++] = source;
    }
    double each = left / ((double)count + SHORTER_CONTEXT_WEIGHT * (double)MAX(kinds, 1));
    for (size_t i = 0; i < count; i++)
        arrival_from(arrivals, sources[i])->probability += each;
    return left - each * (double)count;
}

static double predict_in_view(const View *view, Site *site, uint64_t pc, const ResContext *context,
                              double left, ResArrivals *arrivals) {
    const uint32_t *firsts[CONTEXT_DEPTH + 1] = {sorted(view, site)};
    const uint32_t *ends[CONTEXT_DEPTH + 1] = {firsts[0] + site->seen.count};
    int level = 0;
    for (int depth = 0; context && context->to && depth < CONTEXT_DEPTH; depth++) {
        const uint32_t *first = lower_bound(view, firsts[level], ends[level], depth, context->to);
        const uint32_t *end = lower_bound(view, first, ends[level], depth, context->to + 1);
        if (first == end)
            break;
        /* A context that sets few places apart would only count the same ones again. */
        level += 4 * (end - first) < 3 * (ends[level] - firsts[level]) || level == 0;
        firsts[level] = first;
        ends[level] = end;
        context = context->later[view->view];
    }
    for (; level >= 0; level--)
        left = share_out(view, firsts[level], ends[level], pc, left, arrivals);
    return left;
}

double res_habits_predict(ResHabits *habits, uint64_t pc, const ResContext *context,
                          ResArrivals *arrivals) {
    arrivals->count = 0;
    Site *site = context ? site_at(habits, context->from) : NULL;
    if (!site)
        return 1;
    double novelty = habits->novelty + UNSEEN_OUTCOMES / (site->seen.count + 1.0), left = novelty;
    for (int view = 0; view < VIEW_COUNT; view++)
        left += predict_in_view(&(View){habits->transfers.items, view}, site, pc, context,
                                (1 - novelty) / VIEW_COUNT, arrivals);
    return left;
}

float res_habits_surprise(const ResHabits *habits, const ResInstruction *instruction, uint64_t to) {
    Site *site = site_at(habits, instruction->address);
    if (!site)
        return instruction->indirect ? UNSEEN_TARGET_BITS : UNSEEN_BRANCH_BITS;
    View view = {habits->transfers.items, GLOBAL};
    const uint32_t *all = sorted(&view, site);
    const uint32_t *end = all + site->seen.count;
    const uint32_t *first = lower_bound(&view, all, end, 0, to);
    double share = ((double)(lower_bound(&view, first, end, 0, to + 1) - first) + 0.5) /
                   (site->seen.count + 1.0);
    return (float)-log2(habits->novelty + (1 - habits->novelty) * share);
}

bool res_habits_ran(const ResHabits *habits, const ResInstruction *transfer) {
    return site_at(habits, transfer->address);
}
