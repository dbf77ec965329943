/* A ResFlow over a few bytes of code.  Tests name instructions by their offset in it. */
#pragma once

#include "flow/flow.h"
#include "testsuite/unit/fake_core.h"
#include "x86/x86.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define BYTES32(value)                                                                             \
    (uint8_t)(value), (uint8_t)((value) >> 8), (uint8_t)((value) >> 16),                           \
        (uint8_t)((uint32_t)(value) >> 24)
/* The distance from an instruction that ends at offset @end to the absolute @address. */
#define RELATIVE(address, end) BYTES32((address) - (FAKE_CODE + (end)))
#define CALL(at, target) 0xe8, BYTES32((target) - ((at) + 5))
#define JUMP(at, target) 0xe9, BYTES32((target) - ((at) + 5))

#define WITH_CODE(bytes) .code = (bytes), .code_size = sizeof(bytes)
#define WITH_RODATA(items) .rodata = (items), .rodata_size = sizeof(items)
#define WITH_FUNCTIONS(list) .functions = (list), .function_count = G_N_ELEMENTS(list)

typedef struct {
    ResCore *core;
    ResCode *code;
    ResFlow *flow;
    const ResRoutine *routine; /* entered at offset 0 */
} Fixture;

static inline Fixture fixture_open(FakeCore fake) {
    Fixture fixture = {.core = fake_core_open(&fake)};
    fixture.code = res_code_new(fixture.core, res_x86_lift);
    fixture.flow = res_flow_new(fixture.code);
    fixture.routine = res_flow_routine(fixture.flow, FAKE_CODE);
    assert_non_null(fixture.routine);
    return fixture;
}

static inline void fixture_deinit(Fixture *fixture) {
    res_flow_free(fixture->flow);
    res_code_free(fixture->code);
    res_core_free(fixture->core);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fixture, fixture_deinit)

/* The block that holds the instruction at @offset, or NULL. */
static inline const ResBlock *block_at(const ResRoutine *routine, size_t offset) {
    uint32_t index;
    return res_routine_find(routine, FAKE_CODE + offset, &index);
}

static inline int32_t height_at(const ResRoutine *routine, size_t offset) {
    uint32_t index;
    const ResBlock *block = res_routine_find(routine, FAKE_CODE + offset, &index);
    assert_non_null(block);
    return block->heights[index];
}

static inline bool has_edge(const ResRoutine *routine, size_t from, size_t to, ResEdgeKind kind) {
    const ResBlock *block = block_at(routine, to);
    if (!block || res_block_start(block) != FAKE_CODE + to)
        return false;
    for (uint32_t i = 0; i < block->predecessor_count; i++)
        if (res_block_last(block->predecessors[i].from)->address == FAKE_CODE + from &&
            block->predecessors[i].kind == kind)
            return true;
    return false;
}
