#include "corefile/debug_info.h"

#include <dwarf.h>

typedef struct {
    ResType public;
    ResDebugInfo *info;
    Dwarf_Die die;
    const ResType *target; /* NULL until first used */
} Type;

static const ResType undescribed = {.kind = RES_TYPE_OTHER};

static const ResType *type_of(ResDebugInfo *info, Dwarf_Die *die, unsigned depth);

static const ResType *or_undescribed(const ResType *type) {
    return type ? type : &undescribed;
}

static ResTypeKind base_kind(Dwarf_Die *die) {
    uint64_t encoding = 0;
    res_die_number(die, DW_AT_encoding, &encoding);
    switch (encoding) {
    case DW_ATE_signed: return RES_TYPE_SIGNED;
    case DW_ATE_unsigned:
    case DW_ATE_UTF: return RES_TYPE_UNSIGNED;
    case DW_ATE_signed_char:
    case DW_ATE_unsigned_char: return RES_TYPE_CHARACTER;
    case DW_ATE_boolean: return RES_TYPE_BOOLEAN;
    case DW_ATE_float: return RES_TYPE_FLOAT;
    default: return RES_TYPE_OTHER;
    }
}

static void read_members(Type *type, unsigned depth) {
    GArray *members = g_array_new(FALSE, FALSE, sizeof(ResMember));
    RES_FOR_EACH_CHILD (child, &type->die) {
        ResMember member = {0};
        int tag = dwarf_tag(&child);
        /* A virtual base has an expression for its offset, and a union's members have nothing. */
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
            dwarf_hasattr(&child, DW_AT_bit_size) || dwarf_hasattr(&child, DW_AT_declaration) ||
            (dwarf_hasattr(&child, DW_AT_data_member_location) &&
             !res_die_number(&child, DW_AT_data_member_location, &member.offset)))
            continue;
        member.name = res_die_name(type->info, &child);
        member.type = or_undescribed(type_of(type->info, &child, depth + 1));
        type->public.has_pointers |= member.type->has_pointers;
        g_array_append_val(members, member);
    }
    type->public.kind = RES_TYPE_STRUCT;
    type->public.member_count = members->len;
    type->public.members = res_debug_info_keep(type->info, g_array_free(members, FALSE));
}

/* 0 where it is not a constant. */
static uint64_t element_count(Dwarf_Die *dimension) {
    uint64_t number;
    if (res_die_number(dimension, DW_AT_count, &number))
        return number;
    return res_die_number(dimension, DW_AT_upper_bound, &number) ? number + 1 : 0;
}

/* One entry holds all the dimensions of an array, outermost first. */
static void read_dimensions(Type *type, unsigned depth) {
    uint64_t counts[RES_MAX_NESTING];
    size_t rank = 0;
    RES_FOR_EACH_CHILD (child, &type->die) {
        if (rank < G_N_ELEMENTS(counts))
            counts[rank++] = element_count(&child);
    }
    const ResType *element = or_undescribed(type_of(type->info, &type->die, depth + 1));
    while (rank-- > 0) {
        ResType *array = rank ? res_debug_info_new(type->info, ResType) : &type->public;
        *array = (ResType){.kind = RES_TYPE_ARRAY,
                           .size = counts[rank] * element->size,
                           .has_pointers = element->has_pointers,
                           .element = element};
        element = array;
    }
}

static void read_type(Type *type, unsigned depth) {
    ResType *public = &type->public;
    res_die_number(&type->die, DW_AT_byte_size, &public->size);
    int tag = dwarf_tag(&type->die);
    switch (tag) {
    case DW_TAG_base_type:
        public
        ->kind = base_kind(&type->die);
        break;
    case DW_TAG_enumeration_type:
        public
        ->kind = RES_TYPE_ENUM;
        break;
    case DW_TAG_array_type: read_dimensions(type, depth); break;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type: read_members(type, depth); break;
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        *public =
            (ResType){.kind = tag == DW_TAG_pointer_type ? RES_TYPE_POINTER : RES_TYPE_REFERENCE,
                      .size = sizeof(uint64_t),
                      .has_pointers = true};
        break;
    default: break;
    }
}

static const ResType *type_of(ResDebugInfo *info, Dwarf_Die *die, unsigned depth) {
    Dwarf_Attribute attribute;
    Dwarf_Die named, peeled;
    if (depth > RES_MAX_NESTING ||
        !dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), &named) ||
        dwarf_peel_type(&named, &peeled) != 0)
        return NULL;
    Type *type = g_hash_table_lookup(info->types, peeled.addr);
    if (!type) {
        type = res_debug_info_new(info, Type);
        type->info = info;
        type->die = peeled;
        g_hash_table_insert(info->types, peeled.addr, type);
        read_type(type, depth);
    }
    return &type->public;
}

const ResType *res_die_type(ResDebugInfo *info, Dwarf_Die *die) {
    return type_of(info, die, 0);
}

const ResType *res_variable_type(const ResVariable *variable) {
    ResDwarfVariable *own = (ResDwarfVariable *)variable;
    if (!own->type)
        own->type = or_undescribed(res_die_type(own->info, &own->die));
    return own->type;
}

const ResType *res_type_target(const ResType *type) {
    Type *own = (Type *)type;
    if (!own->target)
        own->target = or_undescribed(res_die_type(own->info, &own->die));
    return own->target;
}

const char *res_type_enumerator(const ResType *type, uint64_t value) {
    Type *own = (Type *)type;
    uint64_t number, mask = res_width_mask(8 * (unsigned)MIN(type->size, sizeof value));
    RES_FOR_EACH_CHILD (child, &own->die) {
        if (res_die_number(&child, DW_AT_const_value, &number) && ((number ^ value) & mask) == 0)
            return res_die_name(own->info, &child);
    }
    return NULL;
}
