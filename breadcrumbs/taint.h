/* Which values of a module may depend on input.  Whatever comes from another module may. */
#pragma once

#include "breadcrumbs/bitcode.h"

/* The set of those values. */
typedef GHashTable Taint;

Taint *cc_taint_new(LLVMModuleRef module);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Taint, g_hash_table_destroy)

bool cc_is_tainted(Taint *taint, LLVMValueRef value);
