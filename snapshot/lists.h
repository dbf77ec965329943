/* A snapshot's lists of accesses and their flags, changed so that it can be undone.  Private. */
#pragma once

#include "snapshot/snapshot.h"

enum { RES_LIST_OPEN, RES_LIST_WIDE, RES_LIST_EMPTY, RES_LIST_FIRST_WORD };

/* The list of accesses to the word that holds @address. */
uint32_t res_list_of_word(const ResSnapshot *snapshot, uint64_t address);
uint32_t res_list_make_for_word(ResSnapshot *snapshot, uint64_t address);
void res_list_insert(ResSnapshot *snapshot, uint32_t list, uint32_t access);
void res_list_remove(ResSnapshot *snapshot, uint32_t list, uint32_t access);

static inline const ResCell *res_list_cell(const ResSnapshot *snapshot, uint32_t cell) {
    return cell ? &snapshot->cells.items[cell] : NULL;
}

static inline const ResCell *res_list_first(const ResSnapshot *snapshot, uint32_t list) {
    return res_list_cell(snapshot, snapshot->heads.items[list]);
}

/* Call before changing an access's flags or reach. */
ResAccess *res_access_edit(ResSnapshot *snapshot, uint32_t index);
