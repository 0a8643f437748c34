/* The padded layout: 2^depth - 1 split nodes in flat arrays, the children of i at 2i+1 and 2i+2.
 * Dummy nodes send every input left, and so carry an early leaf down to the last level. */
#ifndef RG_PADDED_H
#define RG_PADDED_H

#include "rg_split.h"

#if defined(__GNUC__) && defined(__OPTIMIZE__) && defined(__thumb__) && !defined(__thumb2__)
#include "rg_padded_thumb1.h"
#endif

/* The walk numbers nodes from 1, which makes a step one add with carry. */
RG_INLINE size_t rg_padded_child(rg_splits_t splits, size_t number, uint32_t key) {
#if defined(__GNUC__) && defined(__thumb__)
    const uint32_t lowest = rg_threshold(splits, number) +
                            (splits.input != RG_FLOAT32 && splits.input != RG_FLOAT32_POSITIVE);
    key -= splits.input == RG_FLOAT32;
#if defined(__thumb2__)
    __asm__("cmp %1, %2\n\tadcs %0, %0" : "+r"(number) : "r"(key), "r"(lowest) : "cc");
#else
    __asm__(".syntax unified\n\tcmp %1, %2\n\tadcs %0, %0"
            : "+l"(number)
            : "l"(key), "l"(lowest)
            : "cc");
#endif
    return number;
#else
    return 2 * number + rg_key_goes_right(splits, number, key);
#endif
}

/* The table, for indices that count from 1. */
RG_INLINE rg_table_t rg_from_one(rg_table_t table) {
    uintptr_t start = (uintptr_t)table.start - table.width;
    RG_CONCEAL(start);
    table.start = (const void *)start;
    return table;
}

/* The number of the node that x reaches, or 0 if rg_read_key turns an input down. */
RG_INLINE size_t rg_padded_descend(rg_splits_t splits, unsigned depth, const void *x) {
    uint32_t plain = rg_plain_limit(splits.input), key;
    size_t number = 1;
    splits.feature = rg_from_one(splits.feature);
    splits.threshold = rg_from_one(splits.threshold);
#ifdef RG_PADDED_THUMB1_H
    if (splits.input == RG_FLOAT32 || splits.input == RG_FLOAT32_POSITIVE) {
        number = rg_thumb1_levels(splits, depth < 8 ? depth : 8, number, x);
        return depth > 8 && number ? rg_thumb1_levels(splits, depth - 8, number, x) : number;
    }
#endif
    if (splits.input == RG_FLOAT32) RG_CONCEAL(plain);
#define RG_LEVEL(level)                                                                            \
    if (depth > (level)) {                                                                         \
        if (RG_RARE(!rg_read_key(splits, number, x, plain, &key))) return 0;                       \
        number = rg_padded_child(splits, number, key);                                             \
    }
#define RG_LEVELS(first) RG_LEVEL(first) RG_LEVEL(first + 1) RG_LEVEL(first + 2) RG_LEVEL(first + 3)
    RG_LEVELS(0);
    RG_LEVELS(4);
    RG_LEVELS(8);
    RG_LEVELS(12);
#undef RG_LEVELS
#undef RG_LEVEL
    return number;
}

/* The leaf that x reaches, from 0 to 2^depth - 1. The depth is a constant up to 16.
 * Returns false for the few rows that need rg_padded_walk_any. */
RG_INLINE bool rg_padded_walk(rg_splits_t splits, unsigned depth, const void *x, size_t *leaf) {
    const size_t number = rg_padded_descend(splits, depth, x);
    *leaf = number - ((size_t)1 << depth);
    return !RG_RARE(!number);
}

RG_INLINE size_t rg_padded_walk_any(rg_splits_t splits, unsigned depth, const void *x) {
    size_t node = 0;
    for (unsigned level = 0; level < depth; level++)
        node += node + 1 + rg_goes_right(splits, node, x);
    return node + 1 - ((size_t)1 << depth);
}

#endif
