#pragma once

#include "breadcrumbs/bitcode.h"

/* Makes a switch of each computed goto in @function, and adds it to the recorded @branches.  The
 * compiler makes one jump of all such gotos, which has no line for a plan to name. */
void cc_switch_gotos(LLVMBuilderRef builder, LLVMValueRef function, GHashTable *branches);
