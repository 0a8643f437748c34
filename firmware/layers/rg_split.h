/* The one decision that trees in tables make: does this input go right at this node? */
#ifndef RG_SPLIT_H
#define RG_SPLIT_H

#include "rg_float.h"
#include "rg_table.h"

/* How inputs are read. Thresholds are keys: unsigned numbers that sort as the inputs do. */
typedef enum {
    RG_FLOAT32,
    RG_FLOAT32_POSITIVE, /* no threshold is negative: each is the lowest float's bits that go right
                          */
    RG_INT16,
    RG_INT8,
    RG_UINT8,
    RG_CODE16, /* a quantised sample, whose highest value stands for NaN */
    RG_CODE8
} rg_input_t;

typedef struct {
    rg_input_t input;
    rg_table_t feature;   /* per node: where its input lies in a row, in bytes */
    rg_table_t threshold; /* per node: keys up to this one go left */
    rg_table_t palette;   /* if there is one, `threshold` holds indices into it */
    rg_table_t nan_right; /* one bit per node */
} rg_splits_t;

RG_INLINE rg_splits_t rg_splits(rg_input_t input, rg_table_t feature, rg_table_t threshold,
                                rg_table_t palette, rg_table_t nan_right) {
    rg_splits_t splits;
    splits.input = input;
    splits.feature = feature;
    splits.threshold = threshold;
    splits.palette = palette;
    splits.nan_right = nan_right;
    return splits;
}

RG_INLINE uint32_t rg_threshold(rg_splits_t splits, size_t node) {
    const uint32_t entry = rg_get(splits.threshold, node);
    return splits.palette.width ? rg_get(splits.palette, (size_t)entry) : entry;
}

/* The highest value, as rg_key_at sees it, that is compared as it stands. */
RG_INLINE uint32_t rg_plain_limit(rg_input_t input) {
    return input == RG_FLOAT32 ? RG_INFINITY << 1 : RG_INFINITY;
}

/* Reads one input. Returns false for NaN, and in RG_FLOAT32_POSITIVE for a negative number. */
RG_INLINE bool rg_key_at(rg_input_t input, const void *at, uint32_t plain, uint32_t *key) {
    switch (input) {
    case RG_FLOAT32:
        *key = rg_key(rg_bits(*(const float *)at));
        return (uint32_t)(rg_bits(*(const float *)at) << 1) <= plain;
    case RG_FLOAT32_POSITIVE:
        *key = rg_bits(*(const float *)at);
        return *key <= plain;
    case RG_INT16:
    case RG_CODE16:
        *key = *(const uint16_t *)at ^ (input == RG_INT16 ? 0x8000u : 0);
        return input == RG_INT16 || *key != 0xffffu;
    default:
        *key = *(const uint8_t *)at ^ (input == RG_INT8 ? 0x80u : 0);
        return input != RG_CODE8 || *key != 0xffu;
    }
}

RG_INLINE bool rg_read_key(rg_splits_t splits, size_t node, const void *x, uint32_t plain,
                           uint32_t *key) {
    return rg_key_at(splits.input, (const uint8_t *)x + (size_t)rg_get(splits.feature, node), plain,
                     key);
}

RG_INLINE bool rg_key_goes_right(rg_splits_t splits, size_t node, uint32_t key) {
    const uint32_t threshold = rg_threshold(splits, node);
    return splits.input == RG_FLOAT32_POSITIVE ? key >= threshold : key > threshold;
}

RG_INLINE size_t rg_goes_right(rg_splits_t splits, size_t node, const void *x) {
    uint32_t key;
    if (RG_RARE(!rg_read_key(splits, node, x, rg_plain_limit(splits.input), &key))) {
        return (splits.input != RG_FLOAT32_POSITIVE || rg_is_nan(key)) &&
               rg_get_bit(splits.nan_right, node);
    }
    return rg_key_goes_right(splits, node, key);
}

#endif
