/* What has been read so far of one module's DWARF.  For the files of this folder only. */
#pragma once

#include "corefile/functions.h"
#include "corefile/private.h"

typedef struct ResDebugInfo {
    const ResLoadedModule *module;
    GPtrArray *owned;   /* blocks of memory that last as long as the core */
    GHashTable *types;  /* by the address of their entry */
    GHashTable *units;  /* by the address of their entry: a GArray of their functions' ranges */
    GHashTable *sites;  /* by pc: the innermost block, and the variables in scope */
    GArray *globals;    /* of ResGlobal, by address; NULL until first used */
    GArray *per_thread; /* the same, with offsets in the module's thread-local block */
} ResDebugInfo;

/* Each of these begins with its public part, so that a pointer to that converts. */
typedef struct {
    ResVariable public;
    ResDebugInfo *info;
    Dwarf_Die die;
    const ResType *type; /* NULL until first used */
} ResDwarfVariable;

typedef struct {
    ResFunction public;
    ResDebugInfo *info;
    Dwarf_Die die;
    GSList *parameters; /* of ResVariable */
} ResDwarfFunction;

typedef struct {
    ResRange range;
    const ResVariable *variable;
} ResGlobal;

/* Nesting in sound debug information is far shallower; this only stops a cycle. */
enum { RES_MAX_NESTING = 64 };

#define RES_FOR_EACH_CHILD(child, parent)                                                          \
    for (Dwarf_Die child, *at_ = dwarf_child(parent, &(child)) == 0 ? &(child) : NULL; at_;        \
         at_ = dwarf_siblingof(at_, at_) == 0 ? at_ : NULL)

/* Never NULL. */
ResDebugInfo *res_debug_info(const ResModule *module);
/* Makes @info the owner of @block, and returns that. */
void *res_debug_info_keep(ResDebugInfo *info, void *block);
#define res_debug_info_new(info, type) ((type *)res_debug_info_keep(info, g_new0(type, 1)))
/* As g_slist_prepend, but the link belongs to @info. */
GSList *res_debug_info_prepend(ResDebugInfo *info, GSList *list, const void *item);

/* Attributes are also sought in the declaration or the abstract instance of @die. */
bool res_die_number(Dwarf_Die *die, unsigned attribute, uint64_t *number);
/* With its namespaces and classes where it has a mangled name.  Safe to print; NULL if none. */
const char *res_die_name(ResDebugInfo *info, Dwarf_Die *die);
/* The type that @die has or returns; NULL for void. */
const ResType *res_die_type(ResDebugInfo *info, Dwarf_Die *die);
/* NULL if @die has no name, unless it is a parameter. */
const ResVariable *res_die_variable(ResDebugInfo *info, Dwarf_Die *die,
                                    const ResFunction *function);
/* The address in the process of a variable that never moves. */
bool res_die_fixed_address(const ResDebugInfo *info, Dwarf_Die *die, uint64_t *address);

/* The globals and statics of @module that have an address, sorted by it. */
const ResGlobal *res_module_globals(ResCore *core, const ResModule *module, size_t *count);
/* The global at @address, be it one of the program's thread-local ones under @fs_base. */
bool res_core_global_at(ResCore *core, uint64_t address, ResBits fs_base, ResGlobal *global);
