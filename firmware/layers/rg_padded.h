/* The padded layout: 2^depth - 1 split nodes in flat arrays, the children of i at 2i+1 and 2i+2.
 * Dummy nodes send every input left, and so carry an early leaf down to the last level. */
#ifndef RG_PADDED_H
#define RG_PADDED_H

#include "rg_split.h"

/* The leaf that x reaches, from 0 to 2^depth - 1. The depth is a constant up to 16. */
RG_INLINE size_t rg_padded_walk(rg_splits_t splits, unsigned depth, const void *x) {
    size_t number = 1; /* the node's index plus one, which makes a step one add with carry */
#define RG_LEVEL(level) if (depth > (level)) number += number + rg_goes_right(splits, number - 1, x)
#define RG_LEVELS(first) RG_LEVEL(first); RG_LEVEL(first + 1); RG_LEVEL(first + 2); RG_LEVEL(first + 3)
    RG_LEVELS(0);
    RG_LEVELS(4);
    RG_LEVELS(8);
    RG_LEVELS(12);
#undef RG_LEVELS
#undef RG_LEVEL
    return number - ((size_t)1 << depth);
}

#endif
