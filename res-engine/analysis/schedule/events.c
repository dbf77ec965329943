#include "analysis/schedule/events.h"

#include "analysis/value.h"
#include "analysis/why/explanation.h"
#include "corefile/variables.h"
#include "reorder/locks.h"

#include <inttypes.h>

static const char *const kind_names[RES_EVENT_KIND_COUNT] = {[RES_EVENT_READ] = "read",
                                                             [RES_EVENT_WRITE] = "write",
                                                             [RES_EVENT_UPDATE] = "update",
                                                             [RES_EVENT_ACQUIRE] = "lock",
                                                             [RES_EVENT_ACQUIRE_SHARED] =
                                                                 "read-lock",
                                                             [RES_EVENT_RELEASE] = "unlock",
                                                             [RES_EVENT_ARRIVE] = "arrive",
                                                             [RES_EVENT_DEPART] = "depart",
                                                             [RES_EVENT_NOTIFY] = "notify",
                                                             [RES_EVENT_WAKE] = "wake",
                                                             [RES_EVENT_CREATE] = "create",
                                                             [RES_EVENT_JOIN] = "join"};

static void free_name(void *name) {
    res_name_deinit(name);
    g_free(name);
}

void res_event_namer_init(ResEventNamer *namer, ResSuffix *suffix, const ResEventNamer *other) {
    *namer = (ResEventNamer){.layers = res_layers(suffix, RES_GUESSED),
                             .names = other ? g_hash_table_ref(other->names)
                                            : g_hash_table_new_full(NULL, NULL, NULL, free_name)};
    res_trail_init(&namer->trail, suffix);
}

void res_event_namer_deinit(ResEventNamer *namer) {
    res_trail_deinit(&namer->trail);
    res_layers_deinit(&namer->layers);
    g_hash_table_unref(namer->names);
}

int res_thread_number(const ResCore *core, int lwp) {
    for (size_t i = 0; i < res_core_thread_count(core); i++)
        if (res_core_thread(core, i)->lwp == lwp)
            return (int)i + 1;
    return 0;
}

/* Names */

/* A name that begins with a local variable may stand for other memory in each thread and call. */
static bool is_taken(const ResEventNamer *namer, const ResName *name) {
    GHashTableIter iterator;
    void *other;
    g_hash_table_iter_init(&iterator, namer->names);
    while (name->function && g_hash_table_iter_next(&iterator, NULL, &other))
        if (g_str_equal(((const ResName *)other)->text, name->text) &&
            !res_range_overlaps(((const ResName *)other)->range, name->range))
            return true;
    return false;
}

/* From the innermost frame of the user's, since the library's own variables say nothing. */
static bool find_name(ResEventNamer *namer, const ResState *state, ResRange range, ResName *name) {
    enum { LIBRARY_FRAMES = 16 };
    ResFrame frame = res_frame_innermost(state->registers), caller;
    ResRegisters registers = *state->registers;
    for (unsigned i = 0; i < LIBRARY_FRAMES; i++, frame = caller) {
        ResState outer = *state;
        outer.registers = &registers;
        g_autoptr(ResScope) scope = res_scope_new(&outer);
        if (!res_scope_name(scope, range, name))
            return false;
        g_autofree char *plain = why_plain_name(name->text);
        Site site;
        if (!name->function || (plain && why_site_of_code(&namer->trail, registers.pc, &site) &&
                                !is_taken(namer, name)))
            return true;
        res_name_deinit(name);
        *name = (ResName){0};
        if (!res_frame_caller(state, &frame, i == 0, &caller))
            return false;
        registers.pc = res_frame_pc(&caller, false);
        memcpy(registers.slots, caller.general, sizeof caller.general);
    }
    return false;
}

/* A variable on another thread's stack has a name only there. */
static bool find_name_in_owner(ResEventNamer *namer, ResRange range, ResName *name) {
    ResCore *core = namer->trail.core;
    const ResMapping *mapping = res_core_mapping_at(core, range.start);
    for (size_t i = 0; mapping && i < res_core_thread_count(core); i++) {
        const ResState state = {.core = core, .registers = &res_core_thread(core, i)->registers};
        if (!res_range_contains(mapping->range, state.registers->slots[RES_RSP].value))
            continue;
        g_autoptr(ResScope) scope = res_scope_new(&state);
        return res_scope_name_variable(scope, range, name);
    }
    return false;
}

/* One name serves all threads, so that the columns can be compared. */
static const ResName *name_in(ResEventNamer *namer, const ResState *state, ResRange range) {
    ResName *name = g_hash_table_lookup(namer->names, GSIZE_TO_POINTER(range.start));
    if (name)
        return name;
    name = g_new0(ResName, 1);
    if (!find_name(namer, state, range, name) && !find_name_in_owner(namer, range, name))
        name->text = g_strdup_printf("0x%" PRIx64, range.start);
    g_hash_table_insert(namer->names, GSIZE_TO_POINTER(range.start), name);
    return name;
}

static const ResName *name_at(ResEventNamer *namer, ResPosition position, ResRange range) {
    const ResState state = res_layers_state(&namer->layers, RES_GUESSED, position);
    return name_in(namer, &state, range);
}

/* Without the members that are private to the C and C++ libraries. */
static json_t *plain_name(const char *text, bool is_object) {
    static const char *const insides[] = {"._M_", "->_M_", ".__", "->__"};
    size_t length = strlen(text);
    for (size_t i = 0; is_object && i < G_N_ELEMENTS(insides); i++)
        if (strstr(text, insides[i]))
            length = MIN(length, (size_t)(strstr(text, insides[i]) - text));
    g_autofree char *cut = g_strndup(text, length);
    g_autofree char *plain = why_plain_name(cut);
    return json_string(plain ? plain : cut);
}

json_t *res_memory_json(ResEventNamer *namer, ResPosition position, ResRange range) {
    return plain_name(name_at(namer, position, range)->text, false);
}

json_t *res_object_json(ResEventNamer *namer, const ResThread *thread, uint64_t address) {
    const ResState state = {.core = namer->trail.core, .registers = &thread->registers};
    return plain_name(name_in(namer, &state, res_range(address, 1))->text, true);
}

/* glibc's pthread_t is the address of the thread's own variables. */
static json_t *thread_name(const ResCore *core, uint64_t pthread) {
    for (size_t i = 0; i < res_core_thread_count(core); i++)
        if (res_core_thread(core, i)->registers.slots[RES_FS_BASE].value == pthread)
            return json_sprintf("thread %zu", i + 1);
    return json_string("a thread");
}

static json_t *subject_name(ResEventNamer *namer, const ResEvent *event) {
    if (event->kind == RES_EVENT_CREATE || event->kind == RES_EVENT_JOIN)
        return thread_name(namer->trail.core, event->range.start);
    return plain_name(
        name_at(namer, event->call ? event->call : event->position, event->range)->text,
        !res_event_is_access(event->kind));
}

/* Places */

static json_t *site_json(ResEventNamer *namer, const Site *site, int lwp) {
    ResCore *core = namer->trail.core;
    json_t *place = res_place_json(core, site->pc);
    if (site->function) {
        g_autofree char *function = res_abbreviate(res_place_name(core, site->function, site->pc));
        json_object_set_new(place, "function", json_string(function));
    }
    if (site->line.file)
        res_json_set_line(place, &site->line);
    g_autofree char *code = res_abbreviate(res_place_address(core, site->pc));
    json_object_set_new(place, "code", json_string(code));
    if (site->callee) {
        g_autofree char *callee = res_abbreviate(res_symbol_text(site->callee));
        json_object_set_new(place, "inside", json_string(callee));
    }
    json_object_update_new(
        place, json_pack("{s:i, s:i}", "thread", res_thread_number(core, lwp), "lwp", lwp));
    return place;
}

json_t *res_step_json(ResEventNamer *namer, ResPosition position) {
    const Site site = why_site_of_step(&namer->trail, position);
    json_t *step = site_json(namer, &site, res_trail_lwp(&namer->trail, position));
    json_object_set_new(step, "position", json_integer((json_int_t)position));
    return step;
}

json_t *res_code_place_json(ResEventNamer *namer, uint64_t pc, const ResThread *thread) {
    Site site;
    why_site_of_code(&namer->trail, pc, &site);
    return site_json(namer, &site, thread->lwp);
}

json_t *res_thread_place_json(ResEventNamer *namer, const ResThread *thread) {
    const Site site = why_site_of_state(
        &namer->trail, &(ResState){.core = namer->trail.core, .registers = &thread->registers});
    json_t *place = site_json(namer, &site, thread->lwp);
    g_autofree char *caller = why_named_caller(&namer->trail, thread, &site);
    if (caller)
        json_object_set_new(place, "under", json_string(caller));
    return place;
}

/* Events */

typedef struct {
    ResRange range;
    const ResType *type;
} Cell;

static char *describe_cell(const ResState *state, const void *subject) {
    const Cell *cell = subject;
    uint64_t size = cell->range.end - cell->range.start;
    return size > sizeof(uint64_t)
               ? NULL
               : res_value_text(state, cell->type,
                                res_state_load(state, cell->range.start, (unsigned)size));
}

/* Whether what is found in the memory next is down to an unseen writer, and not to @write. */
static bool is_overwritten(const ResSchedule *schedule, const ResEvent *write) {
    ResPosition next = 0;
    for (uint32_t i = 0;
         i < schedule->events->len && res_schedule_event(schedule, i)->position < write->position;
         i++)
        if (res_range_overlaps(res_schedule_event(schedule, i)->range, write->range))
            next = res_schedule_event(schedule, i)->position;
    for (guint i = 0; i < schedule->unseen->len; i++) {
        const ResUnseenWrite *unseen = &g_array_index(schedule->unseen, ResUnseenWrite, i);
        if (unseen->position == next && res_range_overlaps(unseen->range, write->range))
            return true;
    }
    return false;
}

static char *value_text(ResEventNamer *namer, const ResEvent *event, ResGrade *grade) {
    const ResSchedule *schedule = res_suffix_schedule(namer->layers.suffix);
    if (schedule && res_event_writes(event->kind) && is_overwritten(schedule, event))
        return NULL;
    const ResType *type = name_at(namer, event->position, event->range)->type;
    const Cell cell = {event->range,
                       type && type->size == event->range.end - event->range.start ? type : NULL};
    return res_layers_describe(&namer->layers, event->position - res_event_writes(event->kind),
                               describe_cell, &cell, grade);
}

/* Any other call has its effect whichever way it goes. */
static bool may_be_refused(ResEventKind kind) {
    return kind == RES_EVENT_ACQUIRE || kind == RES_EVENT_ACQUIRE_SHARED ||
           kind == RES_EVENT_WAKE || kind == RES_EVENT_JOIN;
}

json_t *res_event_json(ResEventNamer *namer, const ResEvent *event) {
    ResPosition step = event->call ? event->call : event->position;
    /* An event is what a step means to other threads, and that is never proven. */
    ResGrade grade = MAX(RES_LIKELY, event->call && !may_be_refused(event->kind)
                                         ? res_trail_arrival_grade(&namer->trail, step)
                                         : res_position_grade(namer->layers.suffix, step));
    g_autofree char *value =
        res_event_is_access(event->kind) && step ? value_text(namer, event, &grade) : NULL;
    json_t *object = res_step_json(namer, step);
    json_object_update_new(
        object, json_pack("{s:I, s:s, s:o, s:o, s:s?, s:s}", "position",
                          (json_int_t)event->position, "kind", kind_names[event->kind], "address",
                          res_json_hex(event->range.start), "name", subject_name(namer, event),
                          "value", value, "grade", res_grade_name(grade)));
    return object;
}

json_t *res_free_json(ResEventNamer *namer, ResPosition position, uint64_t block) {
    g_autofree char *name = why_name_object(&namer->trail, RES_GUESSED, position, block);
    json_t *event = res_step_json(namer, position);
    json_object_update_new(
        event,
        json_pack(
            "{s:s, s:o, s:o, s:n, s:s}", "kind", "free", "address", res_json_hex(block), "name",
            name ? json_string(name) : res_json_hex(block), "value", "grade",
            res_grade_name(MAX(RES_LIKELY, res_trail_arrival_grade(&namer->trail, position)))));
    return event;
}

static ResEvent event_of_move(const ResRecord *record, uint32_t move) {
    const ResRecordedMove *made = res_record_move(record, move);
    if (made->sync)
        return (ResEvent){
            made->effect, made->position, res_range(res_sync_lock(made->sync, made->registers), 1),
            made->sync->role == RES_SYNC_READ_LOCK ? RES_EVENT_ACQUIRE_SHARED : RES_EVENT_ACQUIRE,
            false};
    const ResTouch *read = res_record_contested(record, move, false),
                   *write = res_record_contested(record, move, true);
    if (read || write)
        return (ResEvent){made->position, 0, (write ? write : read)->range,
                          !write ? RES_EVENT_READ
                          : read ? RES_EVENT_UPDATE
                                 : RES_EVENT_WRITE,
                          false};
    /* The kernel's read of a futex is an event, though no instruction makes it. */
    for (uint32_t i = 0; i < record->schedule->events->len; i++)
        if (res_schedule_event(record->schedule, i)->position == made->position)
            return *res_schedule_event(record->schedule, i);
    return (ResEvent){.position = made->position};
}

json_t *res_move_json(ResEventNamer *namer, const ResRecord *record, uint32_t move) {
    if (move == RES_NO_MOVE)
        return json_null();
    const ResEvent event = event_of_move(record, move);
    json_t *object = res_event_json(namer, &event);
    if (!res_record_move(record, move)->effect)
        json_object_set_new(object, "kind", json_string("await"));
    return object;
}
