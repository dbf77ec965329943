#include "snapshot/solver.h"

/* How often a term's bounds may move.  A loop counter's would creep by one per iteration, along
 * the whole loop each time. */
enum { MAX_TIGHTENINGS = 6 };

/* How many parts of a compound guess are looked at. */
enum { MAX_SPLIT = 64 };

void res_solver_init(ResSolver *solver) {
    *solver = (ResSolver){0};
    res_solver_term(solver, RES_BITS_UNKNOWN);
    RES_PUSH(solver->constraints) = (ResConstraint){0};
}

void res_solver_deinit(ResSolver *solver) {
    g_free(solver->terms.items);
    g_free(solver->constraints.items);
    g_free(solver->trail.items);
    g_free(solver->pairs.items);
    g_free(solver->queue.items);
    g_free(solver->alarms.items);
}

ResSolverMark res_solver_mark(ResSolver *solver) {
    solver->fresh = solver->terms.count;
    return (ResSolverMark){solver->terms.count, solver->constraints.count, solver->trail.count,
                           solver->pairs.count, solver->evidence};
}

void res_solver_undo(ResSolver *solver, const ResSolverMark *mark) {
    while (solver->queue.count)
        solver->constraints.items[solver->queue.items[--solver->queue.count]].queued = false;
    while (solver->trail.count > mark->trail) {
        const ResTermChange *change = &solver->trail.items[--solver->trail.count];
        solver->terms.items[change->term] = change->before;
    }
    solver->terms.count = solver->fresh = mark->terms;
    solver->constraints.count = mark->constraints;
    solver->pairs.count = mark->pairs;
    solver->evidence = mark->evidence;
    solver->alarms.count = 0;
    solver->failed = false;
}

ResTerm res_solver_term(ResSolver *solver, ResBits bits) {
    RES_PUSH(solver->terms) = (ResTermState){.domain = res_domain_of(bits)};
    return solver->terms.count - 1;
}

static bool includes(const ResSolver *solver, ResGuess whole, ResGuess part) {
    if (!part || whole == part)
        return true;
    if (!(whole & RES_GUESS_PAIR))
        return false;
    const ResGuess *sides = solver->pairs.items[whole ^ RES_GUESS_PAIR].sides;
    return sides[0] == part || sides[1] == part;
}

ResGuess res_solver_join(ResSolver *solver, ResGuess a, ResGuess b) {
    if (includes(solver, a, b))
        return a;
    if (includes(solver, b, a))
        return b;
    RES_PUSH(solver->pairs) = (ResGuessPair){{a, b}};
    return RES_GUESS_PAIR | (solver->pairs.count - 1);
}

static void add_unique(ResGuess *list, unsigned *count, unsigned limit, ResGuess guess) {
    for (unsigned i = 0; i < *count; i++)
        if (list[i] == guess)
            return;
    if (guess && *count < limit)
        list[(*count)++] = guess;
}

unsigned res_solver_split(const ResSolver *solver, ResGuess guess, ResGuess *singles,
                          unsigned limit) {
    ResGuess nearest[MAX_SPLIT] = {guess};
    unsigned found = guess != 0, count = 0;
    for (unsigned i = 0; i < found; i++) {
        if (!(nearest[i] & RES_GUESS_PAIR))
            add_unique(singles, &count, limit, nearest[i]);
        else
            for (unsigned side = 0; side < 2; side++)
                add_unique(nearest, &found, MAX_SPLIT,
                           solver->pairs.items[nearest[i] ^ RES_GUESS_PAIR].sides[side]);
    }
    return count;
}

void res_solver_fail(ResSolver *solver, ResGuess blame) {
    if (!solver->failed)
        solver->blame = blame;
    solver->failed = true;
}

static ResTermState *edit(ResSolver *solver, ResTerm term) {
    ResTermState *state = &solver->terms.items[term];
    if (term < solver->fresh)
        RES_PUSH(solver->trail) = (ResTermChange){term, *state};
    return state;
}

/* Gives @term the narrower @domain and wakes its constraints, except @source. */
static void narrow(ResSolver *solver, ResTerm term, const ResDomain *domain, ResGuess guess,
                   uint32_t source) {
    const ResTermState *old = &solver->terms.items[term];
    bool only_bounds = domain->bits.known == old->domain.bits.known;
    if (only_bounds && ((domain->low == old->domain.low && domain->high == old->domain.high) ||
                        old->tightened >= MAX_TIGHTENINGS))
        return;
    ResTermState *state = edit(solver, term);
    state->domain = *domain;
    state->tightened += only_bounds;
    state->guess = res_solver_join(solver, state->guess, guess);
    for (uint32_t link = state->watchers; link;) {
        ResConstraint *constraint = &solver->constraints.items[link / 4];
        if (!constraint->queued && link / 4 != source) {
            constraint->queued = true;
            RES_PUSH(solver->queue) = link / 4;
        }
        link = constraint->next[link % 4];
    }
}

static void earn(ResSolver *solver, ResTerm term) {
    if (solver->terms.items[term].worth <= 0)
        return;
    ResTermState *state = edit(solver, term);
    solver->evidence += state->worth;
    state->worth = 0;
}

static void hand_on_worth(ResSolver *solver, ResTerm from, ResTerm to) {
    float worth = solver->terms.items[from].worth;
    if (worth <= 0)
        return;
    edit(solver, from)->worth = 0;
    edit(solver, to)->worth += worth;
}

static bool is_text(uint64_t value) {
    for (; value; value >>= 8)
        if ((char)value && !g_ascii_isprint((char)value) && !g_ascii_isspace((char)value))
            return false;
    return true;
}

/* Neither an address, a small or round number, text nor the stack canary. */
static bool looks_random(const ResSolver *solver, uint64_t value) {
    int ones = __builtin_popcountll(value);
    return value >> 48 && value >> 48 < UINT16_MAX && (uint16_t)value && ones > 16 && ones < 48 &&
           value != solver->canary && !is_text(value);
}

/* That a lost value equalled a random one, as in free's test for a double free, counts against a
 * path until something confirms it. */
static void doubt_coincidence(ResSolver *solver, ResTerm term, uint64_t value) {
    static const float COINCIDENCE_BITS = 16;
    if (!solver->doubts_coincidences || !looks_random(solver, value))
        return;
    solver->evidence -= COINCIDENCE_BITS;
    edit(solver, term)->worth += COINCIDENCE_BITS;
}

/* Applies one constraint.  True if it has nothing more to say. */
static bool revise(ResSolver *solver, const ResConstraint *constraint, uint32_t index) {
    const ResTerm *terms = constraint->terms;
    ResDomain out = solver->terms.items[terms[0]].domain, args[3];
    ResGuess guess =
        res_solver_join(solver, constraint->guess, solver->terms.items[terms[0]].guess);
    unsigned views[3], open = 0;
    for (unsigned i = 0; i < 3; i++) {
        const ResTermState *state = &solver->terms.items[terms[i + 1]];
        if (!terms[i + 1]) {
            args[i] = res_domain_of(res_bits_exact(0));
            continue;
        }
        views[i] = res_operator_view(constraint->op, constraint->width, i);
        args[i] = res_domain_view(&state->domain, views[i]);
        open |= (unsigned)!res_domain_is_exact(&args[i]) << i;
        guess = res_solver_join(solver, guess, state->guess);
    }
    bool checks = !open && res_domain_is_exact(&out);
    if (!res_operator_infer(constraint->op, constraint->width, &out, args)) {
        res_solver_fail(solver, guess);
        return true;
    }
    if (checks)
        earn(solver, terms[0]);
    narrow(solver, terms[0], &out, guess, index);
    bool settled = true;
    for (unsigned i = 0; i < 3; i++) {
        if (!(open >> i & 1))
            continue;
        ResDomain domain = solver->terms.items[terms[i + 1]].domain;
        if (!res_domain_meet_view(&domain, &args[i], views[i])) {
            res_solver_fail(solver, guess);
            return true;
        }
        narrow(solver, terms[i + 1], &domain, guess, index);
        settled &= res_domain_is_exact(&args[i]);
        if (!res_domain_is_exact(&args[i]))
            continue;
        hand_on_worth(solver, terms[0], terms[i + 1]);
        if (constraint->op == RES_OP_EQUAL)
            doubt_coincidence(solver, terms[i + 1], args[i].low);
    }
    return settled;
}

static void keep(ResSolver *solver, ResConstraint constraint) {
    for (uint32_t i = 0; i < 4; i++) {
        ResTerm term = constraint.terms[i];
        if (!term || res_domain_is_exact(res_solver_domain(solver, term)))
            continue;
        ResTermState *state = edit(solver, term);
        constraint.next[i] = state->watchers;
        state->watchers = 4 * solver->constraints.count + i;
    }
    RES_PUSH(solver->constraints) = constraint;
}

void res_solver_relate(ResSolver *solver, ResOperator op, unsigned width, const ResTerm terms[4],
                       ResGuess guess) {
    ResConstraint constraint = {.op = op,
                                .width = (uint8_t)width,
                                .guess = guess,
                                .terms = {terms[0], terms[1], terms[2], terms[3]}};
    if (!solver->failed && !revise(solver, &constraint, 0))
        keep(solver, constraint);
}

ResTerm res_solver_compute(ResSolver *solver, ResOperator op, unsigned width, ResTerm a,
                           ResTerm b) {
    ResTerm out = res_solver_term(solver, RES_BITS_UNKNOWN);
    res_solver_relate(solver, op, width, (ResTerm[4]){out, a, b}, 0);
    return out;
}

void res_solver_equate(ResSolver *solver, ResTerm a, ResTerm b, ResGuess guess) {
    if (a != b)
        res_solver_relate(solver, RES_OP_COPY, 64, (ResTerm[4]){a, b}, guess);
}

void res_solver_observe(ResSolver *solver, ResTerm term, ResBits bits, float worth,
                        ResGuess guess) {
    const ResTermState *state = &solver->terms.items[term];
    ResDomain domain = state->domain;
    if (!res_domain_learn(&domain, bits.value, bits.known)) {
        res_solver_fail(solver, res_solver_join(solver, guess, state->guess));
    } else if (!(bits.known & ~state->domain.bits.known)) {
        solver->evidence += worth;
    } else {
        narrow(solver, term, &domain, guess, 0);
        if (worth > 0)
            edit(solver, term)->worth += worth;
    }
}

void res_solver_bound(ResSolver *solver, ResTerm term, uint64_t low, uint64_t high) {
    ResDomain domain = *res_solver_domain(solver, term);
    if (res_domain_bound(&domain, low, high))
        narrow(solver, term, &domain, 0, 0);
    else
        res_solver_fail(solver, solver->terms.items[term].guess);
}

void res_solver_set_alarm(ResSolver *solver, ResTerm term, uint32_t alarm) {
    if (res_domain_is_exact(res_solver_domain(solver, term)))
        RES_PUSH(solver->alarms) = alarm;
    else
        keep(solver, (ResConstraint){.op = RES_CONSTRAINT_ALARM, .guess = alarm, .terms = {term}});
}

bool res_solver_propagate(ResSolver *solver) {
    while (solver->queue.count && !solver->failed) {
        uint32_t index = solver->queue.items[--solver->queue.count];
        ResConstraint *constraint = &solver->constraints.items[index];
        constraint->queued = false;
        if (constraint->op != RES_CONSTRAINT_ALARM)
            revise(solver, constraint, index);
        else if (res_domain_is_exact(res_solver_domain(solver, constraint->terms[0])))
            RES_PUSH(solver->alarms) = constraint->guess;
    }
    return !solver->failed;
}
