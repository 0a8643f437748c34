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

/* A PC walks several trees abreast and without branches, because each step waits on the one before.
 */
#define RG_LANES (RG_PC ? 8 : 1)

#if RG_PC
RG_INLINE size_t rg_input_bytes(rg_input_t input) {
    return input == RG_INT16 ? 2 : input == RG_INT8 || input == RG_UINT8 ? 1 : 4;
}

/* Returns false if the row has NaN. */
RG_INLINE bool rg_row_keys(rg_input_t input, const void *x, size_t inputs, uint32_t *keys) {
    uint32_t nan = 0;
    for (size_t i = 0; i < inputs; i++) {
        uint32_t key;
        const bool plain = rg_key_at(input, (const uint8_t *)x + i * rg_input_bytes(input),
                                     rg_plain_limit(input), &key);
        nan |= input == RG_FLOAT32_POSITIVE ? rg_is_nan(key) : !plain;
        keys[i] = plain ? key : 0;
    }
    return !nan;
}

/* A lane is one word: its node, its leaf, and in the top bits the splits that are still below. */
#define RG_LANE_BITS 22
#define RG_LANE_MASK ((UINT64_C(1) << RG_LANE_BITS) - 1)

RG_INLINE uint64_t rg_lane_step(rg_splits_t splits, rg_table_t left_size, uint64_t lane,
                                const uint32_t *keys) {
    const uint64_t place = (UINT64_C(1) << 2 * RG_LANE_BITS) - 1;
    const uint64_t rightwards =
        1 + (UINT64_C(1) << RG_LANE_BITS) - (UINT64_C(1) << 2 * RG_LANE_BITS);
    const uint64_t live = 0 - (uint64_t)(lane > place);
    const size_t node = (size_t)(lane & live & RG_LANE_MASK);
    const uint64_t size = rg_get(left_size, node);
    const uint32_t key = *(const uint32_t *)(const void *)((const uint8_t *)keys +
                                                           rg_get(splits.feature, node) *
                                                               (4 / rg_input_bytes(splits.input)));
    uint64_t next = (lane & place) + 1 + (size << 2 * RG_LANE_BITS),
             right = lane + (size + 1) * rightwards;
    __asm__("" : "+r"(next), "+r"(right)); /* both are made, so that choosing takes no branch */
    next = rg_key_goes_right(splits, node, key) ? right : next;
    __asm__("" : "+r"(next));
    return live ? next : lane;
}

/* Trees have under 2^20 splits each, and under 2^22 together. */
RG_INLINE uint64_t rg_lane_start(rg_table_t first_node, size_t tree) {
    const uint64_t node = rg_get(first_node, tree);
    return node | (node + tree) << RG_LANE_BITS |
           (rg_get(first_node, tree + 1) - node) << 2 * RG_LANE_BITS;
}

/* Lane i reads its keys from keys + i * pitch on. */
RG_INLINE void rg_lanes_walk(rg_splits_t splits, rg_table_t left_size, uint64_t *lanes,
                             const uint32_t *keys, size_t pitch, size_t *leaves) {
    uint64_t any;
    do {
        any = 0;
#pragma GCC unroll 8
        for (size_t i = 0; i < RG_LANES; i++)
            any |= lanes[i] = rg_lane_step(splits, left_size, lanes[i], keys + i * pitch);
    } while (any >> 2 * RG_LANE_BITS);
    for (size_t i = 0; i < RG_LANES; i++) leaves[i] = (size_t)(lanes[i] >> RG_LANE_BITS);
}

/* Finds the leaves of RG_LANES trees from `tree` on, or of as many as there are. Returns false for
 * a row with NaN. */
RG_INLINE bool rg_compact_walk_abreast(rg_splits_t splits, rg_table_t left_size,
                                       rg_table_t first_node, size_t tree, size_t trees,
                                       const void *x, size_t inputs, uint32_t *keys,
                                       size_t *leaves) {
    uint64_t lanes[RG_LANES];
    if (!rg_row_keys(splits.input, x, inputs, keys)) return false;
    for (size_t i = 0; i < RG_LANES; i++)
        lanes[i] = rg_lane_start(first_node, tree + i < trees ? tree + i : tree);
    rg_lanes_walk(splits, left_size, lanes, keys, 0, leaves);
    return true;
}

/* The same for RG_LANES rows in a lone tree. */
RG_INLINE bool rg_compact_walk_rows(rg_splits_t splits, rg_table_t left_size, rg_table_t first_node,
                                    const void *x, size_t inputs, uint32_t *keys, size_t *leaves) {
    uint64_t lanes[RG_LANES];
    if (!rg_row_keys(splits.input, x, RG_LANES * inputs, keys)) return false;
    for (size_t i = 0; i < RG_LANES; i++) lanes[i] = rg_lane_start(first_node, 0);
    rg_lanes_walk(splits, left_size, lanes, keys, inputs, leaves);
    return true;
}
#endif

#endif
