/* The program's types, without typedefs and qualifiers.  They belong to the core. */
#pragma once

#include "corefile/core.h"

typedef enum {
    RES_TYPE_OTHER, /* void, a function, or a type that the debug information does not describe */
    RES_TYPE_SIGNED,
    RES_TYPE_UNSIGNED,
    RES_TYPE_CHARACTER,
    RES_TYPE_BOOLEAN,
    RES_TYPE_FLOAT,
    RES_TYPE_ENUM,
    RES_TYPE_POINTER,
    RES_TYPE_REFERENCE,
    RES_TYPE_ARRAY,
    RES_TYPE_STRUCT, /* also a class or a union */
} ResTypeKind;

typedef struct ResType ResType;

typedef struct {
    const char *name; /* NULL for a base class, or an anonymous struct or union */
    uint64_t offset;
    const ResType *type;
} ResMember;

struct ResType {
    ResTypeKind kind;
    uint64_t size;            /* 0 if unknown, as for a flexible array */
    bool has_pointers;        /* it is one, or holds one */
    const ResType *element;   /* of an array */
    const ResMember *members; /* of a struct; bit-fields are left out */
    size_t member_count;
};

static inline bool res_type_is_pointer(const ResType *type) {
    return type->kind == RES_TYPE_POINTER || type->kind == RES_TYPE_REFERENCE;
}

static inline bool res_type_is_scalar(const ResType *type) {
    return type->kind != RES_TYPE_OTHER && type->kind < RES_TYPE_ARRAY &&
           type->size - 1 < sizeof(uint64_t);
}

/* What a pointer or a reference leads to. */
const ResType *res_type_target(const ResType *type);
/* The name that an enum has for @value, or NULL. */
const char *res_type_enumerator(const ResType *type, uint64_t value);
