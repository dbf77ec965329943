/* A persistent radix tree of memory pages.
 *
 * Trees share subtrees until one of them writes, so a copy is one reference.  A subtree of any size
 * can be a mere marker, which makes forgetting the whole address space as cheap as one page. */
#pragma once

#include "corefile/ranges.h"

#include <string.h>

enum { RES_PAGE_BITS = 12, RES_PAGE_SIZE = 1 << RES_PAGE_BITS };

typedef struct ResPages ResPages;

enum { RES_PAGE_WORD = 8, RES_PAGE_WORDS = RES_PAGE_SIZE / RES_PAGE_WORD };

typedef struct {
    uint8_t value[RES_PAGE_SIZE], known[RES_PAGE_SIZE];
    bool written[RES_PAGE_WORDS]; /* since the page was copied; all of a blank one */
} ResPage;

static inline void res_page_note_write(ResPage *page, size_t offset, size_t size) {
    size_t first = offset / RES_PAGE_WORD, last = (offset + size - 1) / RES_PAGE_WORD;
    if (size <= RES_PAGE_WORD)
        page->written[first] = page->written[last] = true;
    else
        memset(page->written + first, true, last + 1 - first);
}

typedef enum { RES_PAGES_CORE, RES_PAGES_ZERO, RES_PAGES_UNKNOWN } ResPagesMarker;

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
/* The same for the pages that @pages does not share with @earlier. */
bool res_pages_foreach_changed(const ResPages *pages, const ResPages *earlier,
                               ResPageVisitor *visit, void *context);

/* Whether a store may have touched @range on the way from @earlier to @pages, if no tree between
 * the two was shared.  Memory that has become zeros or the core's does not count. */
bool res_pages_written(const ResPages *pages, const ResPages *earlier, ResRange range);
