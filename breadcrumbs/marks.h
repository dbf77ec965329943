/* The code of the sites.  It is inline assembly, which also writes the site's row of the table, so
 * the table is right whatever the code generator moves or copies. */
#pragma once

#include "breadcrumbs/bitcode.h"

#include <stdint.h>

typedef struct {
    LLVMModuleRef module;
    LLVMContextRef context;
    LLVMBuilderRef builder;
    bool shared;       /* the ring's offset is known only at load time */
    uint32_t seed;     /* of the module's ids */
    GHashTable *marks; /* the calls that are sites, in the function at hand */
    GPtrArray *loads;  /* the calls that read the head or the offset, in all functions */
} Marker;

void cc_marker_init(Marker *marker, LLVMModuleRef module, bool shared, uint32_t seed);
void cc_marker_deinit(Marker *marker);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Marker, cc_marker_deinit)

/* Each adds a site just @before an instruction. */
void cc_mark_edge(Marker *marker, LLVMValueRef before);
void cc_mark_call(Marker *marker, LLVMValueRef call);
bool cc_can_mark_value(LLVMValueRef value);
void cc_mark_value(Marker *marker, LLVMValueRef before, LLVMValueRef value);
void cc_mark_stack_pointer(Marker *marker, LLVMValueRef before);

/* Notes in the table that the entry of the plan with this @id has been followed. */
void cc_mark_planned(Marker *marker, uint32_t id);

/* Once @function has all its sites, gives each the head of the ring. */
void cc_marker_finish_function(Marker *marker, LLVMValueRef function);
void cc_marker_finish_module(Marker *marker);
