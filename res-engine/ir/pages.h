/* A persistent radix tree of memory pages.
 *
 * Trees share subtrees until one of them writes, so a copy is one reference.  A subtree of any size
 * can be a mere marker, which makes forgetting the whole address space as cheap as one page. */
#pragma once

#include "corefile/ranges.h"

enum { RES_PAGE_BITS = 12, RES_PAGE_SIZE = 1 << RES_PAGE_BITS };

typedef struct ResPages ResPages;

typedef struct {
    uint8_t value[RES_PAGE_SIZE], known[RES_PAGE_SIZE];
} ResPage;

typedef enum { RES_PAGES_CORE, RES_PAGES_UNKNOWN } ResPagesMarker;

ResPages *res_pages_new(ResPagesMarker marker);
ResPages *res_pages_ref(ResPages *pages);
void res_pages_unref(ResPages *pages);

/* The page at @address; or NULL, and the @marker that stands for it. */
const ResPage *res_pages_find(const ResPages *pages, uint64_t address, ResPagesMarker *marker);

typedef enum { RES_PAGE_KEPT, RES_PAGE_COPIED, RES_PAGE_BLANK } ResPageOrigin;

/* The page at @address, shared with no other tree.  The caller fills a blank one. */
ResPage *res_pages_own(ResPages **pages, uint64_t address, ResPageOrigin *origin);

/* Replaces the pages numbered from @first up to @end by @marker. */
void res_pages_mark(ResPages **pages, uint64_t first, uint64_t end, ResPagesMarker marker);

/* Visits the pages in order of address.  False if @visit was, which ends the walk. */
typedef bool ResPageVisitor(void *context, uint64_t address, const ResPage *page);
bool res_pages_foreach(const ResPages *pages, ResPageVisitor *visit, void *context);
