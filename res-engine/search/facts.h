/* Turns what a walker has learnt going backward into the facts that a replay needs going forward.
 */
#pragma once

#include "search/walker.h"

/* Adds them to the walker's layer of @suffix. */
void res_facts_add(ResSuffix *suffix, const ResWalker *walker);
