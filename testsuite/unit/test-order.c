/* The third pass, on boards that are set out by hand. */
#include "schedule/order.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { X, Y, ANY = -1, NOT_ZERO = -2, LOCK = 0 };

static ResSolver solver;
static ResBoard board;

static int set_up(void **state G_GNUC_UNUSED) {
    res_solver_init(&solver);
    board = (ResBoard){.solver = &solver};
    RES_PUSH(board.counters) = 0;
    return 0;
}

static int tear_down(void **state G_GNUC_UNUSED) {
    res_board_deinit(&board);
    res_solver_deinit(&solver);
    return 0;
}

static ResTerm term(int value) {
    ResTerm made =
        res_solver_term(&solver, value < 0 ? RES_BITS_UNKNOWN : res_bits_exact((uint64_t)value));
    if (value == NOT_ZERO)
        res_solver_bound(&solver, made, 1, UINT64_MAX);
    return made;
}

static void core_holds(int x, int y) {
    RES_PUSH(board.terms) = (int32_t)term(x);
    RES_PUSH(board.terms) = (int32_t)term(y);
}

/* Its actions follow, newest first. */
static void thread(void) {
    RES_PUSH(board.lanes) = (ResLane){.first = board.actions.count};
}

static uint32_t act(ResEventKind kind) {
    RES_PUSH(board.actions) =
        (ResAction){.thread = board.lanes.count - 1,
                    .event = {.position = ++RES_LAST(board.lanes).count, .kind = kind},
                    .first_use = board.uses.count,
                    .object = LOCK};
    return board.actions.count - 1;
}

static uint32_t use(ResEventKind kind, uint32_t cell, ResTerm value) {
    uint32_t action = act(kind);
    RES_LAST(board.actions).use_count = 1;
    RES_PUSH(board.uses) = (ResCellUse){cell, value, kind == RES_EVENT_WRITE};
    return action;
}

static uint32_t reads(uint32_t cell, int value) {
    return use(RES_EVENT_READ, cell, term(value));
}

static uint32_t writes(uint32_t cell, int value) {
    return use(RES_EVENT_WRITE, cell, term(value));
}

/* The threads of the actions that get a place, newest first; an excused one is marked. */
static ResOrder assert_order(unsigned bound, const char *expected) {
    res_board_set_up(&board);
    ResBoardMark empty = res_board_mark(&board);
    ResOrder order = {.bound = bound};
    res_order_search(&order, &board);
    g_autoptr(GString) found = g_string_new(NULL);
    for (uint32_t i = 0; i < board.order.count; i++) {
        const ResAction *action = &board.actions.items[board.order.items[i]];
        g_string_append_printf(found, "%s%u", action->excused ? "!" : "", action->thread);
    }
    assert_string_equal(found->str, expected);
    res_board_undo(&board, &empty);
    return order;
}

static void a_write_goes_between_the_reads_that_differ(void **state G_GNUC_UNUSED) {
    core_holds(0, 0);
    thread();
    uint32_t second = reads(X, 0), first = reads(X, NOT_ZERO);
    thread();
    uint32_t write = writes(X, 0);
    assert_int_equal(assert_order(8, "010").preemptions, 1);
    assert_true(res_order_is_forced(&board, write, second, 2));
    assert_true(res_order_is_forced(&board, first, write, 2));
}

static void an_order_that_nothing_shows_is_not_forced(void **state G_GNUC_UNUSED) {
    core_holds(0, 0);
    thread();
    uint32_t read = reads(X, ANY);
    thread();
    uint32_t write = writes(X, 0);
    assert_order(8, "01");
    assert_false(res_order_is_forced(&board, write, read, 1));
}

static void a_write_may_have_been_undone_before_the_dump(void **state G_GNUC_UNUSED) {
    core_holds(7, 0);
    thread();
    reads(X, 0);
    reads(X, NOT_ZERO);
    thread();
    writes(X, 7);
    writes(X, 0);
    assert_order(8, "1010");
}

static void the_bound_on_preemptions_cuts_the_order_short(void **state G_GNUC_UNUSED) {
    core_holds(0, 0);
    thread();
    reads(X, 0);
    reads(X, NOT_ZERO);
    thread();
    writes(X, 0);
    assert_int_equal(assert_order(0, "01").preemptions, 0);
}

static void values_flow_through_a_thread(void **state G_GNUC_UNUSED) {
    core_holds(5, 0);
    thread();
    uint32_t read = reads(X, 4);
    thread();
    ResTerm old = term(ANY);
    uint32_t write =
        use(RES_EVENT_WRITE, X, res_solver_compute(&solver, RES_OP_ADD, 64, old, term(1)));
    use(RES_EVENT_READ, X, old);
    assert_order(8, "110");
    assert_true(res_order_is_forced(&board, read, write, 1));
}

static void a_read_that_no_write_explains_is_excused(void **state G_GNUC_UNUSED) {
    core_holds(0, 0);
    thread();
    reads(X, 0);
    reads(X, NOT_ZERO);
    thread();
    writes(Y, 0);
    assert_order(8, "01!0");
}

static void a_thread_that_is_past_help_is_excused_first(void **state G_GNUC_UNUSED) {
    core_holds(0, 0);
    thread();
    reads(X, 0);
    reads(X, NOT_ZERO);
    thread();
    uint32_t guess = writes(Y, 1);
    board.actions.items[guess].guessed = true;
    writes(X, 0);
    assert_order(8, "0!110");
}

static void a_post_that_no_thread_took_is_excused(void **state G_GNUC_UNUSED) {
    thread();
    uint32_t post = act(RES_EVENT_NOTIFY);
    board.actions.items[post].counts = true;
    assert_order(8, "!0");
}

static void locks_exclude(void **state G_GNUC_UNUSED) {
    core_holds(1, 0);
    thread();
    act(RES_EVENT_RELEASE);
    reads(X, 0);
    act(RES_EVENT_ACQUIRE);
    thread();
    act(RES_EVENT_RELEASE);
    writes(X, 1);
    act(RES_EVENT_ACQUIRE);
    assert_int_equal(assert_order(8, "111000").preemptions, 0);
}

static void a_lock_that_is_held_in_the_core_was_taken_last(void **state G_GNUC_UNUSED) {
    thread();
    uint32_t release = act(RES_EVENT_RELEASE);
    act(RES_EVENT_ACQUIRE);
    thread();
    uint32_t acquire = act(RES_EVENT_ACQUIRE);
    assert_order(8, "100");
    assert_true(res_order_is_forced(&board, release, acquire, 2));
}

static void readers_share_a_lock(void **state G_GNUC_UNUSED) {
    thread();
    act(RES_EVENT_RELEASE);
    act(RES_EVENT_ACQUIRE_SHARED);
    thread();
    act(RES_EVENT_ACQUIRE_SHARED);
    assert_order(8, "001");
}

static void a_semaphore_is_posted_before_it_is_taken(void **state G_GNUC_UNUSED) {
    thread();
    uint32_t post = act(RES_EVENT_NOTIFY);
    thread();
    uint32_t take = act(RES_EVENT_WAKE);
    board.actions.items[post].counts = board.actions.items[take].counts = true;
    assert_order(8, "10");
}

static void needless_switches_are_removed(void **state G_GNUC_UNUSED) {
    core_holds(0, 0);
    thread();
    reads(Y, ANY);
    reads(X, 3);
    thread();
    writes(X, 0);
    ResOrder order = assert_order(8, "100");
    assert_int_equal(order.switches_found, 2);
    assert_int_equal(order.switches, 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_write_goes_between_the_reads_that_differ),
        TEST(an_order_that_nothing_shows_is_not_forced),
        TEST(a_write_may_have_been_undone_before_the_dump),
        TEST(the_bound_on_preemptions_cuts_the_order_short),
        TEST(values_flow_through_a_thread),
        TEST(a_read_that_no_write_explains_is_excused),
        TEST(a_thread_that_is_past_help_is_excused_first),
        TEST(a_post_that_no_thread_took_is_excused),
        TEST(locks_exclude),
        TEST(a_lock_that_is_held_in_the_core_was_taken_last),
        TEST(readers_share_a_lock),
        TEST(a_semaphore_is_posted_before_it_is_taken),
        TEST(needless_switches_are_removed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
