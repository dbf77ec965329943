/* Chooses key values, as Execution Reconstruction does (Zuo and others, PLDI 2021).
 *
 * What stalls a history whose path is known is a write to an unknown address.  That address can be
 * recorded itself, or else any value further up the graph of dependencies from which it follows.
 * One such value may settle many writes, or be made less often than they are. */
#include "analysis/plan/planner.h"
#include "trail/source.h"
#include "x86/abi.h"

/* How many values up from an address are looked at, and for how many instructions. */
enum { MOST_HOPS = 24, MOST_WRITES = 64 };

/* A value further up must be this much cheaper, since it is less sure to settle the address. */
static const double INDIRECTION_FACTOR = 1.5;

typedef struct {
    ResPlanKind kind;
    uint64_t pc;
    double cost;      /* the words that it would have added to the ring over this history */
    uint64_t settles; /* a bit for each write */
} Candidate;

typedef struct {
    Planner *planner;
    GHashTable *runs; /* by address, how often each instruction is in the history */
    GArray *candidates;
    unsigned writes;
} Choice;

static void offer(Choice *choice, ResPlanKind kind, uint64_t pc, uint64_t bytes) {
    ResLine line;
    if (!plan_line_at(choice->planner, pc, &line) || plan_has(choice->planner, kind, pc))
        return;
    uint64_t write = UINT64_C(1) << choice->writes;
    for (guint i = 0; i < choice->candidates->len; i++) {
        Candidate *known = &g_array_index(choice->candidates, Candidate, i);
        if (known->kind == kind && known->pc == pc) {
            known->settles |= write;
            return;
        }
    }
    double runs = GPOINTER_TO_UINT(g_hash_table_lookup(choice->runs, GSIZE_TO_POINTER(pc)));
    Candidate candidate = {kind, pc, runs * (bytes > sizeof(uint32_t) ? 2 : 1), write};
    if (kind != RES_PLAN_ADDRESS)
        candidate.cost *= INDIRECTION_FACTOR;
    g_array_append_val(choice->candidates, candidate);
}

static bool is_known(ResTrail *trail, const ResDatum *datum) {
    ResBits bits =
        res_bits_truncate(res_trail_bits(trail, RES_GUESSED, datum), res_datum_width(datum));
    return res_bits_is_exact(bits);
}

/* Sets @datum to the only input of @source that is unknown. */
static bool find_unknown_input(const ResSource *source, ResDatum *datum) {
    if (res_source_copies(source, datum))
        return true;
    unsigned unknown = 0;
    for (unsigned i = 0;
         source->kind == RES_SOURCE_OPERATION && source->values.op->code < RES_OP_COUNT && i < 3;
         i++) {
        if (source->values.op->args[i] == RES_SLOT_NONE)
            continue;
        ResDatum operand = res_source_operand(source, i);
        if (!res_bits_is_exact(res_bits_truncate(operand.bits, res_datum_width(&operand))) &&
            !(unknown && operand.slot == datum->slot)) {
            *datum = operand;
            unknown++;
        }
    }
    return unknown == 1;
}

/* Offers each value that @datum follows from, given what is known already. */
static void offer_sources(Choice *choice, ResDatum datum) {
    ResTrail *trail = &choice->planner->trail;
    for (unsigned hops = 0; hops < MOST_HOPS && !is_known(trail, &datum); hops++) {
        ResSource source = res_trail_source(trail, datum);
        uint64_t pc = res_trail_pc(trail, source.position);
        if (source.kind == RES_SOURCE_SUMMARY && datum.slot == RES_RAX)
            offer(choice, RES_PLAN_RESULT, pc, datum.size);
        else if (res_source_is(&source, RES_IR_LOAD) && !res_source_uses_frame(trail, &source))
            offer(choice, RES_PLAN_LOAD, pc, source.values.op->width / 8U);
        if (!find_unknown_input(&source, &datum))
            break;
    }
}

static bool is_blind_store(ResTrail *trail, ResPosition at, unsigned op, ResDatum *address) {
    const ResInstruction *instruction = res_trail_instruction(trail, at);
    if (instruction->ops[op].code < RES_IR_STORE || instruction->control != RES_CONTROL_NEXT ||
        res_trail_is_frame_base(trail, instruction->address, instruction->ops[op].args[0]))
        return false;
    ResSource store = {
        .position = at, .op = op, .values = res_trail_operation(trail, RES_GUESSED, at, op)};
    *address = res_source_operand(&store, 0);
    address->size = RES_ABI_WORD;
    return instruction->ops[op].args[0] != RES_SLOT_NONE &&
           !res_bits_is_exact(store.values.address);
}

/* Returns whether step @at wrote to an unknown address, by itself or by a call of a library. */
static bool study_step(Choice *choice, ResPosition at, const ResInstruction *instruction) {
    ResTrail *trail = &choice->planner->trail;
    ResCall call;
    ResDatum address;
    if (res_trail_call_at(trail, at, &call)) {
        int index = res_call_frees(call.model) ? 0 : call.model->destination;
        if (index == RES_NO_ARGUMENT ||
            res_bits_is_exact(res_call_argument(trail, RES_GUESSED, &call, index)))
            return false;
        offer_sources(choice,
                      res_datum_in_register(at, res_abi_argument((unsigned)index), RES_ABI_WORD));
        return true;
    }
    for (unsigned op = 0; op < instruction->op_count && !res_trail_summary(trail, at); op++) {
        if (is_blind_store(trail, at, op, &address)) {
            offer(choice, RES_PLAN_ADDRESS, instruction->address, RES_ABI_WORD);
            offer_sources(choice, address);
            return true;
        }
    }
    return false;
}

/* Takes what settles the most for its cost, until nothing settles more. */
static void choose(Choice *choice) {
    for (uint64_t settled = 0;;) {
        const Candidate *best = NULL;
        double most = 0;
        for (guint i = 0; i < choice->candidates->len; i++) {
            const Candidate *candidate = &g_array_index(choice->candidates, Candidate, i);
            double worth = __builtin_popcountll(candidate->settles & ~settled) / candidate->cost;
            if (worth > most) {
                most = worth;
                best = candidate;
            }
        }
        if (!best)
            return;
        plan_add(choice->planner, best->kind, best->pc);
        settled |= best->settles;
    }
}

/* A guessed path may leave out the very store that matters. */
static void add_suspects(Planner *planner, GHashTable *runs) {
    ResTrail *trail = &planner->trail;
    for (guint i = 1; i < planner->leads->len; i++) {
        uint64_t pc = g_array_index(planner->leads, uint64_t, i);
        const ResInstruction *instruction = res_code_at(trail->code, pc);
        for (unsigned op = 0; instruction && op < instruction->op_count; op++) {
            ResSlot base = instruction->ops[op].args[0];
            if (instruction->ops[op].code == RES_IR_STORE &&
                instruction->control == RES_CONTROL_NEXT &&
                (base == RES_SLOT_NONE || !res_trail_is_frame_base(trail, pc, base)) &&
                !g_hash_table_contains(runs, GSIZE_TO_POINTER(pc)))
                plan_add(planner, RES_PLAN_ADDRESS, pc);
        }
    }
}

void plan_add_values(Planner *planner) {
    ResTrail *trail = &planner->trail;
    g_autoptr(GHashTable) runs = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) blind = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    Choice choice = {planner, runs, candidates, 0};
    ResPosition oldest = MIN(trail->steps, PLAN_STUDIED_STEPS);
    for (ResPosition at = 1; at <= oldest; at++) {
        gpointer pc = GSIZE_TO_POINTER(res_trail_pc(trail, at));
        g_hash_table_insert(runs, pc,
                            GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(runs, pc)) + 1));
    }
    for (ResPosition at = 1; at <= oldest && choice.writes < MOST_WRITES; at++) {
        const ResInstruction *instruction = res_trail_instruction(trail, at);
        if (g_hash_table_contains(planner->covered, instruction) &&
            !g_hash_table_contains(blind, instruction) &&
            !res_crumbs_site_at(planner->crumbs, instruction->address) &&
            study_step(&choice, at, instruction)) {
            g_hash_table_add(blind, (gpointer)instruction);
            choice.writes++;
        }
    }
    choose(&choice);
    add_suspects(planner, runs);
}
