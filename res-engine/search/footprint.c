#include "search/footprint.h"

void res_footprint_init(ResFootprint *footprint) {
    *footprint = (ResFootprint){.by_address = g_hash_table_new(NULL, NULL),
                                .pages = g_ptr_array_new_with_free_func(g_free)};
}

void res_footprint_deinit(ResFootprint *footprint) {
    g_hash_table_destroy(footprint->by_address);
    g_ptr_array_unref(footprint->pages);
}

ResFootprintPage *res_footprint_page(ResFootprint *footprint, uint64_t address) {
    ResFootprintPage *page = g_hash_table_lookup(footprint->by_address, GSIZE_TO_POINTER(address));
    if (!page) {
        page = g_new0(ResFootprintPage, 1);
        page->address = address;
        g_hash_table_insert(footprint->by_address, GSIZE_TO_POINTER(address), page);
        g_ptr_array_add(footprint->pages, page);
    }
    return page;
}

static gint by_address(gconstpointer a, gconstpointer b) {
    const ResFootprintPage *left = *(ResFootprintPage *const *)a,
                           *right = *(ResFootprintPage *const *)b;
    return (left->address > right->address) - (left->address < right->address);
}

static void extend(ResRanges *ranges, ResRange *open, ResRange more) {
    if (open->end != more.start) {
        res_ranges_add(ranges, *open);
        open->start = more.start;
    }
    open->end = more.end;
}

void res_footprint_collect(ResFootprint *footprint, unsigned uses, ResRanges *ranges) {
    g_ptr_array_sort(footprint->pages, by_address);
    ResRange open = {0, 0};
    for (guint i = 0; i < footprint->pages->len; i++) {
        const ResFootprintPage *page = footprint->pages->pdata[i];
        for (uint64_t word = 0; word < RES_FOOTPRINT_WORDS; word++) {
            unsigned bytes = (uses & RES_USE_WRITTEN ? page->words[word].written : 0xffU) &
                             (uses & RES_USE_INPUT ? page->words[word].input : 0xffU);
            uint64_t address = page->address + 8 * word;
            if (bytes == 0xff)
                extend(ranges, &open, res_range(address, 8));
            else
                for (; bytes; bytes &= bytes - 1)
                    extend(ranges, &open, res_range(address + (unsigned)__builtin_ctz(bytes), 1));
        }
    }
    res_ranges_add(ranges, open);
}
