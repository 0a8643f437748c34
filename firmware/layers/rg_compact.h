/* The compact layout: real splits only, depth first. A node holds just the number of splits in
 * its left subtree, from which both children and the leaf's number follow. */
#ifndef RG_COMPACT_H
#define RG_COMPACT_H

#include "rg_split.h"

/* The leaf that x reaches, counted over the whole forest. */
RG_INLINE size_t rg_compact_walk(rg_splits_t splits, rg_table_t left_size, rg_table_t first_node,
                                 size_t tree, const void *x) {
    size_t node = (size_t)rg_get(first_node, tree), end = (size_t)rg_get(first_node, tree + 1);
    size_t leaf = node + tree;
    while (node < end) {
        const size_t skip = (size_t)rg_get(left_size, node) + 1;
        if (rg_goes_right(splits, node, x)) {
            node += skip;
            leaf += skip;
        } else {
            end = node + skip;
            node++;
        }
    }
    return leaf;
}

#endif
