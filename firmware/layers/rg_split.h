/* The one decision that trees in tables make: does this input go right at this node? */
#ifndef RG_SPLIT_H
#define RG_SPLIT_H

#include "rg_float.h"
#include "rg_table.h"

/* How inputs are read. Thresholds are keys: unsigned numbers that sort as the inputs do. */
typedef enum {
    RG_FLOAT32,
    RG_FLOAT32_POSITIVE, /* no threshold is negative, so a threshold's bits are its key */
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

RG_INLINE size_t rg_goes_right(rg_splits_t splits, size_t node, const void *x) {
    const void *at = (const uint8_t *)x + (size_t)rg_get(splits.feature, node);
    uint32_t key;
    switch (splits.input) {
    case RG_FLOAT32:
    case RG_FLOAT32_POSITIVE:
        key = rg_bits(*(const float *)at);
        if (splits.input == RG_FLOAT32) {
            if (RG_RARE(rg_is_nan(key))) return rg_get_bit(splits.nan_right, node);
            key = rg_key(key);
        } else if (RG_RARE(key > RG_INFINITY)) {
            return rg_is_nan(key) && rg_get_bit(splits.nan_right, node);
        }
        break;
    case RG_INT16:
        key = *(const uint16_t *)at ^ 0x8000u;
        break;
    case RG_INT8:
        key = *(const uint8_t *)at ^ 0x80u;
        break;
    case RG_CODE16:
        key = *(const uint16_t *)at;
        if (RG_RARE(key == 0xffffu)) return rg_get_bit(splits.nan_right, node);
        break;
    default:
        key = *(const uint8_t *)at;
        if (splits.input == RG_CODE8 && RG_RARE(key == 0xffu)) return rg_get_bit(splits.nan_right, node);
    }
    return key > rg_threshold(splits, node);
}

#endif
