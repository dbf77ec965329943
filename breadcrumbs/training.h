/* The build for a dynamic run: code that follows input through the program as it runs. */
#pragma once

#include "breadcrumbs/bitcode.h"

/* Gives each value of @functions a taint, and has each branch report its own. */
void cc_add_training(LLVMModuleRef module, const GPtrArray *functions);
