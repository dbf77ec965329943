#include "could/reach.h"

/* How many calls deep, and how many routines in all, are read. */
enum { MAX_DEPTH = 12, MAX_ROUTINES = 1500 };

typedef struct {
    uint32_t returning; /* from its nearest exit */
    uint32_t before[];  /* from the start of each block */
} Map;

struct ResReach {
    ResScene *scene;
    const ResHypothesis *hypothesis;
    GHashTable *maps; /* by routine; NULL while it is being made */
    unsigned depth;
    bool in_runtime; /* so that lazy binding might run a goal */
};

ResReach *res_reach_new(ResScene *scene, const ResHypothesis *hypothesis) {
    ResReach *reach = g_new(ResReach, 1);
    *reach =
        (ResReach){scene, hypothesis, g_hash_table_new_full(NULL, NULL, NULL, g_free), 0, false};
    for (size_t i = 0; i < hypothesis->count; i++) {
        const ResModule *module = res_core_module_at(scene->core, hypothesis->goals[i].pc);
        reach->in_runtime |= !module || !module->is_program;
    }
    return reach;
}

void res_reach_free(ResReach *reach) {
    g_hash_table_destroy(reach->maps);
    g_free(reach);
}

const ResHypothesis *res_reach_hypothesis(const ResReach *reach) {
    return reach->hypothesis;
}

const ResGoal *res_reach_goal_at(const ResReach *reach, uint64_t pc) {
    for (size_t i = 0; i < reach->hypothesis->count; i++)
        if (reach->hypothesis->goals[i].pc == pc)
            return &reach->hypothesis->goals[i];
    return NULL;
}

void res_reach_cut(const ResReach *reach, ResMove *move) {
    for (uint64_t steps = 1; move->kind == RES_MOVE_RUN && steps < move->steps; steps++)
        if (res_reach_goal_at(reach, res_move_part(move, 0, steps).to.pc))
            *move = res_move_part(move, 0, steps);
}

static uint32_t further(uint32_t distance) {
    return distance + (distance != RES_REACH_NEVER);
}

static bool has_goal(const ResReach *reach, const ResBlock *block, uint32_t end) {
    for (uint32_t index = 0; index < end; index++)
        if (res_reach_goal_at(reach, block->instructions[index]->address))
            return true;
    return false;
}

static const Map *map_of(ResReach *reach, const ResRoutine *routine);

static uint32_t in_call(ResReach *reach, const ResBlock *block) {
    const ResInstruction *last = res_block_last(block);
    if (last->control != RES_CONTROL_CALL)
        return RES_REACH_NEVER;
    uint64_t target = res_flow_call_target(reach->scene->flow, last);
    const ResRoutine *routine = target ? res_flow_routine(reach->scene->flow, target) : NULL;
    if (!routine || routine->returns_twice ||
        (!g_hash_table_contains(reach->maps, routine) &&
         (reach->depth >= MAX_DEPTH || g_hash_table_size(reach->maps) >= MAX_ROUTINES)))
        return RES_REACH_FAR;
    const Map *map = map_of(reach, routine);
    return map ? further(map->returning) : RES_REACH_FAR;
}

/* What may run between the ends of @edge. */
static uint32_t along(ResReach *reach, const ResEdge *edge) {
    if (edge->kind == RES_EDGE_LANDING || (edge->kind == RES_EDGE_LAZY && reach->in_runtime))
        return RES_REACH_FAR;
    return in_call(reach, edge->from);
}

static bool relax(Map *map, const ResRoutine *routine) {
    bool changed = false;
    for (uint32_t i = 0; i < routine->block_count; i++) {
        const ResBlock *block = routine->blocks[i];
        for (uint32_t j = 0; j < block->predecessor_count; j++) {
            uint32_t distance = further(map->before[block->predecessors[j].from->index]);
            changed |= distance < map->before[i];
            map->before[i] = MIN(map->before[i], distance);
        }
    }
    return changed;
}

static const Map *map_of(ResReach *reach, const ResRoutine *routine) {
    gpointer known;
    if (g_hash_table_lookup_extended(reach->maps, routine, NULL, &known))
        return known;
    g_hash_table_insert(reach->maps, (gpointer)routine, NULL);
    reach->depth++;
    Map *map = g_malloc(sizeof(Map) + routine->block_count * sizeof(uint32_t));
    map->returning = routine->partial || routine->open_jump_count ? RES_REACH_FAR : RES_REACH_NEVER;
    for (uint32_t i = 0; i < routine->block_count; i++) {
        const ResBlock *block = routine->blocks[i];
        map->before[i] = map->returning;
        for (uint32_t j = 0; j < block->predecessor_count; j++) {
            const ResEdge *edge = &block->predecessors[j];
            uint32_t distance =
                further(has_goal(reach, edge->from, edge->from->count) ? 0 : along(reach, edge));
            map->before[i] = MIN(map->before[i], distance);
        }
    }
    while (relax(map, routine))
        continue;
    for (uint32_t i = 0; i < routine->exit_count; i++) {
        const ResBlock *exit = routine->exits[i];
        map->returning =
            has_goal(reach, exit, exit->count) ? 0 : MIN(map->returning, map->before[exit->index]);
    }
    reach->depth--;
    g_hash_table_insert(reach->maps, (gpointer)routine, map);
    return map;
}

uint32_t res_reach_before(ResReach *reach, ResPlace place) {
    if (!place.block)
        return RES_REACH_FAR;
    if (has_goal(reach, place.block, place.index))
        return 0;
    uint32_t distance = map_of(reach, place.block->routine)->before[place.block->index];
    /* The call may have passed through other routines first. */
    return place.activation->routine == place.activation->called ? distance
                                                                 : MIN(distance, RES_REACH_FAR);
}

bool res_reach_in_block(ResReach *reach, const ResBlock *block, uint32_t end) {
    for (uint32_t i = 0; i < block->predecessor_count; i++)
        if (along(reach, &block->predecessors[i]) != RES_REACH_NEVER)
            return true;
    return has_goal(reach, block, end);
}

uint32_t res_reach_in_move(ResReach *reach, const ResMove *move) {
    if (move->summary == RES_SUMMARY_CALL)
        return in_call(reach, move->to.block);
    bool hides =
        move->summary == RES_SUMMARY_BINDING ? reach->in_runtime : move->kind != RES_MOVE_RUN;
    return hides ? RES_REACH_FAR : RES_REACH_NEVER;
}

uint32_t res_reach_of_move(ResReach *reach, const ResMove *move) {
    if (!move->steps)
        return RES_REACH_FAR;
    if (has_goal(reach, move->to.block,
                 move->to.index + (move->kind == RES_MOVE_RUN ? (uint32_t)move->steps : 1)))
        return 0;
    uint32_t inside = res_reach_in_move(reach, move), before = res_reach_before(reach, move->to);
    return MIN(inside, before);
}
