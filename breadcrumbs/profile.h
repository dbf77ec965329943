/* A profile: which branches training runs reached, and which of those depended on input. */
#pragma once

#include "breadcrumbs/bitcode.h"
#include "corefile/error.h"

/* From a branch's name to whether it did.  The caller frees it. */
GHashTable *cc_profile_load(const char *path, GError **error);

/* "door.c:12:7", or NULL if it has no place.  The caller frees it. */
char *cc_branch_name(LLVMValueRef branch);
