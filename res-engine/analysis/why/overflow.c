/* Finds the store or the load, on a lineage, that ran out of the object that it was meant for. */
#include "analysis/value.h"
#include "analysis/why/explanation.h"
#include "trail/heap.h"

#include <string.h>

/* Bounds on the time that one question takes. */
enum { MOST_STORES = 8, MOST_LOADS = 4, LONGEST_RUN = 2048, MOST_HOPS = 8 };
/* Compilers fold the constant of a[i - 1] into the base, which then lies just before the array. */
enum { LARGEST_FOLDED_OFFSET = 64 };

typedef enum { BY_TEXT, BY_BYTES, BY_LOOP, BY_INDEX, BY_FIELD } Manner;

/* Where the writing began, or what it was indexed from. */
typedef struct {
    uint64_t start;
    Manner manner;
    ResDatum offset; /* for BY_INDEX, what was added to the start */
} Aim;

static bool find_call_aim(ResTrail *trail, const ResSource *store, Aim *aim) {
    ResCall call;
    if (!res_source_call(trail, store, &call))
        return false;
    ResBits start = res_call_argument(trail, RES_GUESSED, &call, call.model->destination);
    *aim = (Aim){.start = start.value,
                 .manner = call.model->role == RES_CALL_WRITES_TEXT ? BY_TEXT : BY_BYTES};
    return res_bits_is_exact(start) && start.value <= store->datum.where;
}

/* Goes back for as long as the same instruction wrote the bytes just below. */
static bool find_loop_aim(ResTrail *trail, const ResSource *store, Aim *aim) {
    ResSource first = *store;
    for (unsigned i = 0; i < LONGEST_RUN; i++) {
        ResRange below = res_range(first.values.address.value - 1, 1);
        ResSource earlier = res_trail_source(trail, res_datum_in_memory(first.position, below));
        if (!res_source_is(&earlier, RES_IR_STORE) || earlier.values.op != store->values.op)
            break;
        first = earlier;
    }
    *aim = (Aim){.start = first.values.address.value,
                 .manner = store->values.op->width == 8 ? BY_BYTES : BY_LOOP};
    return first.position != store->position;
}

static bool find_base(ResTrail *trail, const ResSource *sum, Aim *aim) {
    for (unsigned i = 0; i < 2; i++) {
        ResBits pointer = sum->values.args[i], index = sum->values.args[1 - i];
        aim->start = pointer.value;
        aim->offset = res_source_operand(sum, 1 - i);
        if (res_bits_is_exact(pointer) && res_trail_is_mapped(trail, pointer.value) &&
            !res_trail_is_mapped(trail, index.value))
            return sum->values.op->args[1 - i] != RES_SLOT_IMMEDIATE;
    }
    return false;
}

static bool find_index_aim(ResTrail *trail, const ResSource *store, Aim *aim) {
    uint64_t displacement = store->values.op->immediate;
    ResDatum pointer = res_source_operand(store, 0);
    if (pointer.slot == RES_SLOT_NONE || res_source_uses_frame(trail, store))
        return false;
    *aim = (Aim){displacement, BY_INDEX, pointer};
    if (res_trail_is_mapped(trail, displacement))
        return true;
    for (unsigned hops = 0; hops < MOST_HOPS; hops++) {
        ResSource source = res_trail_source(trail, pointer);
        if (res_source_is(&source, RES_OP_ADD) && find_base(trail, &source, aim)) {
            aim->start += displacement;
            return true;
        }
        if (!res_source_is(&source, RES_OP_COPY) || !res_source_copies(&source, &pointer))
            break;
    }
    *aim = (Aim){.start = store->values.args[0].value, .manner = BY_FIELD};
    return true;
}

static bool has_negative_length(ResTrail *trail, const ResSource *store, ResDatum *length) {
    ResCall call;
    if (!res_source_call(trail, store, &call) || call.model->size == RES_NO_ARGUMENT)
        return false;
    *length = res_datum_of_argument(&call, call.model->size);
    length->bits = res_call_argument(trail, RES_GUESSED, &call, call.model->size);
    return res_bits_is_exact(length->bits) && res_datum_signed(length) < 0;
}

static bool find_aim(ResTrail *trail, const ResSource *store, Aim *aim) {
    if (find_call_aim(trail, store, aim))
        return true;
    /* A copy whose length wraps round writes below its destination. */
    if (has_negative_length(trail, store, &(ResDatum){0}))
        return false;
    if (res_source_is(store, RES_IR_MOVE) || res_source_is(store, RES_IR_FILL)) {
        *aim = (Aim){.start = store->values.address.value, .manner = BY_BYTES};
        return true;
    }
    return res_source_is(store, RES_IR_STORE) && !res_source_uses_frame(trail, store) &&
           (find_loop_aim(trail, store, aim) || find_index_aim(trail, store, aim));
}

typedef struct {
    Kind kind;
    char *name;
    ResRange extent;
    char *array; /* the array in it at the address, or NULL */
    uint64_t array_end;
} Object;

static void object_deinit(Object *object) {
    g_free(object->name);
    g_free(object->array);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Object, object_deinit)

/* The variable or heap block at @address, as it was at @position. */
static bool find_object(ResTrail *trail, ResPosition position, uint64_t address, Object *object) {
    ResState state = why_state(trail, RES_GUESSED, position);
    g_autoptr(ResScope) scope = res_scope_new(&state);
    g_auto(ResName) name = {0};
    bool is_named = res_scope_name(scope, (ResRange){address, UINT64_MAX}, &name);
    ResHeapBlock block;
    if (is_named && name.storage != RES_STORAGE_POINTEE) {
        object->extent = name.extent;
        object->kind = name.storage == RES_STORAGE_LOCAL  ? KIND_STACK_OVERFLOW
                       : name.storage == RES_STORAGE_HEAP ? KIND_HEAP_OVERFLOW
                                                          : KIND_GLOBAL_OVERFLOW;
    } else if (res_heap_block_at(trail->core, address, &block)) {
        object->extent = block.range;
        object->kind = KIND_HEAP_OVERFLOW;
    } else {
        return false;
    }
    g_autofree char *plain = is_named ? why_plain_name(name.object) : NULL;
    unsigned long long size = object->extent.end - object->extent.start;
    if (object->kind != KIND_HEAP_OVERFLOW)
        object->name = g_strdup_printf("%s (%llu bytes)", plain ? plain : name.object, size);
    else if (plain)
        object->name = g_strdup_printf("%s (a heap block of %llu bytes)", plain, size);
    else
        object->name = g_strdup_printf("the heap block at 0x%llx (%llu bytes)",
                                       (unsigned long long)object->extent.start, size);
    if (is_named && name.storage != RES_STORAGE_POINTEE && g_str_has_suffix(name.text, "]")) {
        object->array = g_strndup(name.text, (size_t)(strrchr(name.text, '[') - name.text));
        object->array_end = name.range.end;
    }
    return true;
}

/* A whole struct may rightly be copied from its first member on, though that be an array. */
static bool is_meant_for_array(const ResSource *store, Aim aim) {
    return aim.manner != BY_FIELD && (aim.manner != BY_BYTES || why_is_text(&store->datum));
}

/* Whether @access, which was meant for @aim, reached @victim in another object. */
static bool misses(ResTrail *trail, const ResSource *access, Aim aim, uint64_t victim,
                   Overflow *overflow) {
    g_auto(Object) object = {0};
    ResPosition position = why_site_of_step(trail, access->position).position;
    if (!find_object(trail, position, aim.start, &object))
        return false;
    bool may_be_folded = aim.manner >= BY_INDEX && aim.start != object.extent.start &&
                         object.extent.end - aim.start <= LARGEST_FOLDED_OFFSET;
    if (aim.manner == BY_FIELD && object.kind != KIND_HEAP_OVERFLOW)
        return false;
    if (!res_range_contains(object.extent, victim) && !may_be_folded)
        overflow->object = g_steal_pointer(&object.name);
    else if (object.array && victim >= object.array_end && !may_be_folded &&
             is_meant_for_array(access, aim))
        overflow->object = g_steal_pointer(&object.array);
    overflow->kind = object.kind;
    return overflow->object;
}

static void find_overrunning_store(Explanation *why) {
    int cause = why->subject.lineage.cause, stores = 0;
    for (int i = 0;
         i < why_hop_count(why) && (cause == RES_NO_CAUSE || i <= cause) && stores < MOST_STORES;
         i++) {
        const ResHop *hop = why_hop(why, i);
        const ResSource *source = &hop->source;
        if (hop->kind == RES_HOP_FREE || hop->kind == RES_HOP_UNSET || hop->kind == RES_HOP_FRESH ||
            hop->kind == RES_HOP_BRANCH || !res_datum_is_memory(&source->datum) ||
            source->kind == RES_SOURCE_EARLIER || source->kind == RES_SOURCE_CONSTANT ||
            source->kind == RES_SOURCE_UNSEEN)
            continue;
        bool is_spill = res_source_uses_frame(&why->trail, source);
        stores += !is_spill;
        Aim aim;
        if ((find_aim(&why->trail, source, &aim) &&
             misses(&why->trail, source, aim, source->datum.where, &why->overflow)) ||
            (why_is_frame_smashed(why) && !is_spill)) {
            why->overflow.hop = i;
            return;
        }
    }
}

/* The failing access itself may be an element of some object, with too large an index. */
static void find_indexed_object(Explanation *why) {
    ResSource access = {RES_SOURCE_OPERATION, .position = why->subject.position,
                        .op = why->failure.op, .values = why->failure.values};
    Aim aim;
    g_auto(Object) object = {0};
    ResPosition position = why_site_of_step(&why->trail, access.position).position;
    bool is_aimed =
        why->subject.kind == RES_SUBJECT_LENGTH
            ? (access.datum.where = UINT64_MAX, find_call_aim(&why->trail, &access, &aim))
            : find_index_aim(&why->trail, &access, &aim);
    if (is_aimed && find_object(&why->trail, position, aim.start, &object)) {
        why->overflow.kind = object.kind;
        bool is_member = object.array && strpbrk(object.array, ".>");
        why->overflow.object =
            is_member ? g_steal_pointer(&object.array) : g_steal_pointer(&object.name);
    }
}

/* Loads */

/* Goes back from an offset, through the scaling on the line of @load, to the index.  False for the
 * distance between two pointers, by which optimised loops reach one array from another. */
static bool find_index(ResTrail *trail, const ResSource *load, ResDatum *index, int64_t *scale) {
    *scale = 1;
    for (unsigned hops = 0; hops < MOST_HOPS; hops++) {
        ResSource source = res_trail_source(trail, *index);
        if (res_source_is(&source, RES_OP_SUB) &&
            res_trail_is_mapped(trail, source.values.args[0].value))
            return false;
        if (source.kind != RES_SOURCE_OPERATION || source.returned_at || source.passed_at ||
            !res_trail_share_line(trail, source.position, load->position))
            break;
        uint64_t constant = source.values.args[1].value;
        bool has_constant = source.values.op->args[1] == RES_SLOT_IMMEDIATE && constant < 64;
        if (res_source_is(&source, RES_OP_SHL) && has_constant)
            *scale = (int64_t)((uint64_t)*scale << constant);
        else if (!(res_source_is(&source, RES_OP_ADD) && has_constant) &&
                 !res_source_is(&source, RES_OP_COPY) &&
                 !res_source_is(&source, RES_OP_SIGN_EXTEND))
            break;
        *index = res_source_operand(&source, 0);
    }
    return res_bits_is_exact(index->bits) && index->slot != RES_SLOT_IMMEDIATE;
}

/* The array whose element 0 holds @address, or NULL. */
static char *name_array(ResTrail *trail, ResPosition position, uint64_t address) {
    ResDatum first = res_datum_in_memory(position, res_range(address, 1));
    g_autofree char *name = why_name_memory(trail, RES_GUESSED, position, &first, NULL);
    const char *bracket = name ? strrchr(name, '[') : NULL;
    return bracket && g_str_has_prefix(bracket, "[0]") ? g_strndup(name, (size_t)(bracket - name))
                                                       : NULL;
}

static bool reads_outside(ResTrail *trail, const ResSource *load, ResDatum *index,
                          Overflow *overflow) {
    Aim aim;
    int64_t scale;
    if (!find_index_aim(trail, load, &aim) || aim.manner != BY_INDEX)
        return false;
    *index = aim.offset;
    if (!find_index(trail, load, index, &scale))
        return false;
    uint64_t address = load->values.address.value;
    if (res_datum_signed(index) >= 0)
        return misses(trail, load, aim, address, overflow);
    uint64_t first = address - (uint64_t)res_datum_signed(index) * (uint64_t)scale;
    g_auto(Object) object = {0};
    if (find_object(trail, load->position, first, &object))
        overflow->object = name_array(trail, load->position, first);
    overflow->kind = object.kind;
    return overflow->object;
}

/* Follows @datum from hop @last on, in place of the value that led there. */
static void turn_to(Explanation *why, int last, ResDatum datum, ResRole role) {
    ResLineage *lineage = &why->subject.lineage;
    g_array_set_size(lineage->hops, (unsigned)last + 1);
    lineage->cause = RES_NO_CAUSE;
    res_lineage_follow(lineage, &why->trail, datum, role);
    why->subject.lies_earlier = res_lineage_leaves(lineage);
}

/* An entry of a table that the program never wrote was chosen by its index. */
static void follow_table_index(Explanation *why) {
    ResTrail *trail = &why->trail;
    int last = why_hop_count(why) - 2;
    if (last < 0 || why_hop(why, last)->kind != RES_HOP_COPY || !res_trail_is_whole(trail) ||
        !res_lineage_leaves(&why->subject.lineage))
        return;
    const ResSource *load = &why_hop(why, last)->source;
    const ResMapping *table = res_core_mapping_at(trail->core, load->values.address.value);
    Aim aim;
    int64_t scale;
    if (res_source_is(load, RES_IR_LOAD) && table && table->module && !table->module->is_runtime &&
        find_index_aim(trail, load, &aim) && aim.manner == BY_INDEX &&
        find_index(trail, load, &aim.offset, &scale))
        turn_to(why, last, aim.offset, RES_ROLE_VALUE);
}

static void follow_wrapped_length(Explanation *why) {
    int cause = why->subject.lineage.cause;
    ResDatum length;
    for (int i = 0, stores = 0;
         i < why_hop_count(why) && (cause == RES_NO_CAUSE || i <= cause) && stores < MOST_STORES;
         i++) {
        const ResSource *store = &why_hop(why, i)->source;
        if (why_hop(why, i)->kind != RES_HOP_COPY || !res_source_is(store, RES_IR_STORE) ||
            res_source_uses_frame(&why->trail, store))
            continue;
        stores++;
        if (has_negative_length(&why->trail, store, &length)) {
            turn_to(why, i, length, RES_ROLE_VALUE);
            why->diagnosis = g_strdup("negative length");
            return;
        }
    }
}

void why_follow_stray_read(Explanation *why) {
    ResTrail *trail = &why->trail;
    ResLineage *lineage = &why->subject.lineage;
    int last = lineage->cause == RES_NO_CAUSE ? why_hop_count(why) : lineage->cause;
    for (int i = 0, loads = 0; i < last && loads < MOST_LOADS && !lineage->is_stale; i++) {
        const ResSource *load = &why_hop(why, i)->source;
        ResDatum index;
        if (why_hop(why, i)->kind != RES_HOP_COPY || !res_source_is(load, RES_IR_LOAD) ||
            res_source_uses_frame(trail, load) ||
            res_trail_is_library(trail, res_trail_pc(trail, load->position)))
            continue;
        loads++;
        if (!reads_outside(trail, load, &index, &why->overflow))
            continue;
        why->overflow.is_read = true;
        g_array_index(lineage->hops, ResHop, i).kind = RES_HOP_STRAY;
        turn_to(why, i, index, RES_ROLE_INDEX);
        return;
    }
    follow_table_index(why);
    follow_wrapped_length(why);
}

void why_find_overflow(Explanation *why) {
    if (why->subject.lineage.is_stale || why->overflow.is_read)
        return;
    find_overrunning_store(why);
    if (why->overflow.hop == RES_NO_CAUSE && why->kind == KIND_WILD_POINTER &&
        why->failure.kind == RES_FAILURE_ACCESS && why->subject.kind != RES_SUBJECT_NONE)
        find_indexed_object(why);
}
