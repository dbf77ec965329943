/* A growing array of one type.  Unlike GArray, it pushes and truncates without a call. */
#pragma once

#include <glib.h>

#define RES_VECTOR(Type)                                                                           \
    struct {                                                                                       \
        Type *items;                                                                               \
        uint32_t count, capacity;                                                                  \
    }

/* Appends an element and evaluates to it, uninitialised.  Earlier pointers into it may dangle. */
#define RES_PUSH(vector)                                                                           \
    (*((vector).count == (vector).capacity                                                         \
           ? (void)((vector).items = g_realloc_n((vector).items,                                   \
                                                 (vector).capacity = 2 * (vector).capacity + 16,   \
                                                 sizeof *(vector).items))                          \
           : (void)0,                                                                              \
       &(vector).items[(vector).count++]))

#define RES_LAST(vector) ((vector).items[(vector).count - 1])
#define RES_BYTES(vector) ((size_t)(vector).count * sizeof *(vector).items)
