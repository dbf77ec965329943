/* Spells out the way from a variable to some bytes, as an expression in C. */
#include "corefile/debug_info.h"
#include "corefile/scope.h"

#include <inttypes.h>
#include <string.h>

/* An expression, and the bytes that it stands for. */
typedef struct {
    GString *text;
    bool is_behind_pointer; /* the text is that of a pointer to them */
    ResRange range;
    const ResType *type;
    uint64_t anonymous_offset; /* of the bytes in what the text stands for */
} Path;

static void parenthesise_dereference(Path *path) {
    if (path->text->str[0] == '*')
        g_string_append_c(g_string_prepend_c(path->text, '('), ')');
}

static void dereference(Path *path) {
    if (path->is_behind_pointer)
        g_string_prepend_c(path->text, '*');
    path->is_behind_pointer = false;
}

/* Indexes the text, which must be that of an array or a pointer.  False if it made a slice. */
static bool enter_elements(Path *path, const ResType *element, ResRange wanted) {
    uint64_t size = element->size, offset = wanted.start - path->range.start;
    uint64_t first = offset / size, start = wanted.start - offset % size;
    uint64_t count = offset % size ? 0 : (MIN(wanted.end, path->range.end) - start) / size;
    parenthesise_dereference(path);
    if (count > 1)
        g_string_append_printf(path->text, "[%" PRIu64 "..%" PRIu64 "]", first, first + count - 1);
    else
        g_string_append_printf(path->text, "[%" PRIu64 "]", first);
    *path = (Path){path->text, false, res_range(start, MAX(count, 1) * size), element, 0};
    return count <= 1;
}

static bool is_flexible(const ResType *type) {
    return type->kind == RES_TYPE_ARRAY && !type->size;
}

static ResRange member_range(const Path *path, const ResMember *member) {
    uint64_t start = path->range.start + member->offset;
    return is_flexible(member->type) ? (ResRange){start, path->range.end}
                                     : res_range(start, member->type->size);
}

/* An empty base class takes up a byte that is also the next member's. */
static bool is_empty(const ResType *type) {
    return type->kind == RES_TYPE_STRUCT && type->size == 1 &&
           (!type->member_count || !type->members->name);
}

/* Of a union's members, the first that is just the bytes wanted; else the first that has any. */
static const ResMember *find_member(const Path *path, ResRange wanted) {
    const ResMember *found = NULL;
    for (size_t i = 0; i < path->type->member_count; i++) {
        const ResMember *member = &path->type->members[i];
        ResRange range = member_range(path, member);
        if (!res_range_contains(range, wanted.start) || is_empty(member->type))
            continue;
        if (range.start == wanted.start && range.end == wanted.end)
            return member;
        found = found ? found : member;
    }
    return found;
}

static bool enter_member(Path *path, ResRange wanted) {
    const ResMember *member = find_member(path, wanted);
    if (!member)
        return false;
    if (member->name) {
        parenthesise_dereference(path);
        g_string_append(g_string_append(path->text, path->is_behind_pointer ? "->" : "."),
                        member->name);
        path->is_behind_pointer = false;
    }
    path->anonymous_offset = member->name ? 0 : path->anonymous_offset + member->offset;
    path->range = member_range(path, member);
    path->type = member->type;
    return true;
}

/* Padding and bit-fields are known only by their offset, and end where the next member begins. */
static void name_gap(Path *path, ResRange wanted) {
    ResRange gap = {wanted.start, MIN(wanted.end, path->range.end)};
    for (size_t i = 0; i < path->type->member_count; i++) {
        uint64_t start = path->range.start + path->type->members[i].offset;
        if (start > gap.start)
            gap.end = MIN(gap.end, start);
    }
    dereference(path);
    parenthesise_dereference(path);
    g_string_append_printf(path->text, "+0x%" PRIx64,
                           path->anonymous_offset + gap.start - path->range.start);
    path->range = gap;
    path->type = NULL;
}

static void descend(Path *path, ResRange wanted) {
    for (unsigned depth = 0; depth < RES_MAX_NESTING; depth++) {
        const ResType *type = path->type;
        if (type->kind == RES_TYPE_ARRAY && type->element->size) {
            dereference(path);
            if (!enter_elements(path, type->element, wanted))
                return;
        } else if (type->kind != RES_TYPE_STRUCT) {
            break;
        } else if (!enter_member(path, wanted)) {
            name_gap(path, wanted);
            return;
        }
    }
    dereference(path);
}

/* A block may be up to 23 bytes larger than was asked for, so only what lies past that shows that
 * it holds several structs. */
static bool holds_several(const ResObject *object, ResRange wanted) {
    enum { MALLOC_SLACK = 23 };
    const ResType *type = object->type;
    if (object->storage != RES_STORAGE_HEAP || object->by_reference ||
        (type->member_count && is_flexible(type->members[type->member_count - 1].type)))
        return false;
    return type->kind != RES_TYPE_STRUCT || wanted.start - object->extent.start >= type->size ||
           object->extent.end - object->extent.start > type->size + MALLOC_SLACK;
}

static Path path_to_bytes(const ResObject *object, ResRange wanted);

static Path path_to_object(const ResObject *object) {
    GString *text =
        object->holder
            ? path_to_bytes(object->holder, res_range(object->pointer_address, sizeof(uint64_t)))
                  .text
            : g_string_new(object->variable->name);
    return (Path){text, object->holder && !object->by_reference, object->extent, object->type, 0};
}

static Path path_to_bytes(const ResObject *object, ResRange wanted) {
    Path path = path_to_object(object);
    if (!holds_several(object, wanted) || enter_elements(&path, object->type, wanted))
        descend(&path, wanted);
    return path;
}

void res_object_name(const ResObject *object, ResRange range, ResName *name) {
    Path part = path_to_bytes(object, range), whole = path_to_object(object);
    dereference(&whole);
    *name = (ResName){.text = g_string_free(part.text, FALSE),
                      .range = part.range,
                      .type = part.type,
                      .object = g_string_free(whole.text, FALSE),
                      .extent = object->extent,
                      .storage = object->storage,
                      .function = object->variable->function};
}

void res_untyped_name(char *object, ResRange extent, ResRange range, ResName *name) {
    GString *text = g_string_new(object);
    if (range.start > extent.start)
        g_string_append_printf(text, "+0x%" PRIx64, range.start - extent.start);
    *name = (ResName){.text = g_string_free(text, FALSE),
                      .range = {range.start, MIN(range.end, extent.end)},
                      .object = object,
                      .extent = extent,
                      .storage = RES_STORAGE_GLOBAL};
}

void res_name_deinit(ResName *name) {
    g_clear_pointer(&name->text, g_free);
    g_clear_pointer(&name->object, g_free);
}
