/* Finds a plan's entries in one module. */
#pragma once

#include "breadcrumbs/cc.h"
#include "breadcrumbs/marks.h"

typedef struct {
    const Recipe *recipe;
    GHashTable *files;   /* by path, a GArray with each entry's line in it, or 0 */
    GHashTable *matched; /* entries */
} Planned;

void cc_planned_init(Planned *planned, const Recipe *recipe);
void cc_planned_deinit(Planned *planned);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Planned, cc_planned_deinit)

/* Whether an entry of that @kind names the line of @instruction.  It then counts as matched. */
bool cc_planned_wants(Planned *planned, ResPlanKind kind, LLVMValueRef instruction);
/* Takes the branches and calls that are listed for its line as followed.  The code generator makes
 * some of its own, which can have no site. */
void cc_planned_note(Planned *planned, LLVMValueRef instruction);

/* Puts the matched entries in the table, and warns of those whose line is gone. */
void cc_planned_report(Planned *planned, Marker *marker);
