#include "ir/pages.h"

/* A wider node shortens lookups, and costs more to copy after a checkpoint. */
enum { FANOUT_BITS = 6, FANOUT = 1 << FANOUT_BITS };
enum { HEIGHT = (64 - RES_PAGE_BITS + FANOUT_BITS - 1) / FANOUT_BITS };

/* The head of a Branch or a Leaf.  A marker is a head alone, and is not counted. */
struct ResPages {
    size_t references;
    unsigned height; /* 0 for a leaf */
};

typedef struct {
    ResPages head;
    ResPages *children[FANOUT];
} Branch;

typedef struct {
    ResPages head;
    ResPage page;
} Leaf;

static ResPages markers[RES_PAGES_UNKNOWN + 1];

static bool is_marker(const ResPages *pages) {
    return pages->references == 0;
}

static unsigned child_index(uint64_t address, unsigned height) {
    return (address >> (RES_PAGE_BITS + (height - 1) * FANOUT_BITS)) % FANOUT;
}

ResPages *res_pages_new(ResPagesMarker marker) {
    return &markers[marker];
}

ResPages *res_pages_ref(ResPages *pages) {
    if (!is_marker(pages))
        pages->references++;
    return pages;
}

void res_pages_unref(ResPages *pages) {
    if (is_marker(pages) || --pages->references > 0)
        return;
    if (pages->height > 0)
        for (unsigned i = 0; i < FANOUT; i++)
            res_pages_unref(((Branch *)pages)->children[i]);
    g_free(pages);
}

const ResPage *res_pages_find(const ResPages *pages, uint64_t address, ResPagesMarker *marker) {
    for (unsigned height = HEIGHT; !is_marker(pages); height--) {
        if (height == 0)
            return &((const Leaf *)pages)->page;
        pages = ((const Branch *)pages)->children[child_index(address, height)];
    }
    *marker = (ResPagesMarker)(pages - markers);
    return NULL;
}

static Branch *own_branch(ResPages **link, unsigned height) {
    ResPages *old = *link;
    if (old->references == 1)
        return (Branch *)old;
    Branch *branch = g_new(Branch, 1);
    branch->head = (ResPages){1, height};
    for (unsigned i = 0; i < FANOUT; i++)
        branch->children[i] = is_marker(old) ? old : res_pages_ref(((Branch *)old)->children[i]);
    res_pages_unref(old);
    *link = &branch->head;
    return branch;
}

ResPage *res_pages_own(ResPages **pages, uint64_t address, ResPageOrigin *origin) {
    ResPages **link = pages;
    for (unsigned height = HEIGHT; height > 0; height--)
        link = &own_branch(link, height)->children[child_index(address, height)];
    ResPages *old = *link;
    if (old->references == 1) {
        *origin = RES_PAGE_KEPT;
        return &((Leaf *)old)->page;
    }
    *origin = is_marker(old) ? RES_PAGE_BLANK : RES_PAGE_COPIED;
    Leaf *leaf = g_new(Leaf, 1);
    leaf->head = (ResPages){1, 0};
    if (*origin == RES_PAGE_COPIED)
        leaf->page = ((Leaf *)old)->page;
    memset(leaf->page.written, *origin == RES_PAGE_BLANK, sizeof leaf->page.written);
    res_pages_unref(old);
    *link = &leaf->head;
    return &leaf->page;
}

/* @numbers counts pages from the start of the subtree at @link, and lies inside it. */
static void mark(ResPages **link, unsigned height, ResRange numbers, ResPages *marker) {
    if (*link == marker)
        return;
    if (height == 0 || numbers.end - numbers.start == UINT64_C(1) << (height * FANOUT_BITS)) {
        res_pages_unref(*link);
        *link = marker;
        return;
    }
    Branch *branch = own_branch(link, height);
    uint64_t span = UINT64_C(1) << ((height - 1) * FANOUT_BITS);
    for (uint64_t i = numbers.start / span; i * span < numbers.end; i++) {
        uint64_t base = i * span;
        ResRange part = {MAX(numbers.start, base) - base, MIN(numbers.end - base, span)};
        mark(&branch->children[i], height - 1, part, marker);
    }
}

void res_pages_mark(ResPages **pages, uint64_t first, uint64_t end, ResPagesMarker marker) {
    if (first < end)
        mark(pages, HEIGHT, (ResRange){first, end}, &markers[marker]);
}

static bool visit_below(const ResPages *pages, const ResPages *earlier, uint64_t number,
                        ResPageVisitor *visit, void *context) {
    if (is_marker(pages) || pages == earlier)
        return true;
    if (pages->height == 0)
        return visit(context, number << RES_PAGE_BITS, &((const Leaf *)pages)->page);
    for (unsigned i = 0; i < FANOUT; i++)
        if (!visit_below(((const Branch *)pages)->children[i],
                         earlier && !is_marker(earlier) ? ((const Branch *)earlier)->children[i]
                                                        : NULL,
                         number * FANOUT + i, visit, context))
            return false;
    return true;
}

bool res_pages_foreach(const ResPages *pages, ResPageVisitor *visit, void *context) {
    return visit_below(pages, NULL, 0, visit, context);
}

bool res_pages_foreach_changed(const ResPages *pages, const ResPages *earlier,
                               ResPageVisitor *visit, void *context) {
    return visit_below(pages, earlier, 0, visit, context);
}

bool res_pages_written(const ResPages *pages, const ResPages *earlier, ResRange range) {
    enum { MOST_BYTES = 1 << 20 };
    if (range.end - range.start > MOST_BYTES || range.end > UINT64_MAX - RES_PAGE_SIZE)
        return true;
    for (uint64_t at = range.start - range.start % RES_PAGE_WORD; at < range.end;
         at += RES_PAGE_WORD) {
        ResPagesMarker marker = RES_PAGES_CORE, other;
        const ResPage *page = res_pages_find(pages, at, &marker);
        /* An instruction may have made a whole page unknown, after another wrote to it. */
        if (page ? page != res_pages_find(earlier, at, &other) &&
                       page->written[at % RES_PAGE_SIZE / RES_PAGE_WORD]
                 : marker == RES_PAGES_UNKNOWN)
            return true;
    }
    return false;
}
