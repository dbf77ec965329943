/* Changes the calls of the C library that have to allow for the rings. */
#pragma once

#include "breadcrumbs/bitcode.h"

void cc_redirect_library_calls(LLVMModuleRef module, LLVMBuilderRef builder);
