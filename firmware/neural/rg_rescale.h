/* Brings a 32-bit sum to an int8 tensor's scale, rounding twice as TFLite Micro does. */
#ifndef RG_RESCALE_H
#define RG_RESCALE_H

#include "rg_table.h"

/* An int8 tensor's zero point, and the range that its activation leaves. */
typedef struct {
    int zero, low, high;
} rg_range_t;

/* a * b / 2^31, with halves rounded up. They are not both -2^31. */
RG_INLINE int32_t rg_high_product(int32_t a, int32_t b) {
#if defined(__thumb__) && !defined(__thumb2__) || defined(__AVR__)
    /* By halves, since a 64-bit product is a library call here. */
    const uint32_t a_low = (uint16_t)a, b_low = (uint16_t)b;
    const int32_t a_high = a >> 16, b_high = b >> 16;
    const int32_t middle = a_high * (int32_t)b_low + (int32_t)(a_low * b_low >> 16);
    const int32_t rest = (int32_t)a_low * b_high + (int32_t)(uint16_t)middle;
    return (int32_t)(2 * (uint32_t)(a_high * b_high + (middle >> 16)) +
                     (uint32_t)(((rest >> 14) + 1) >> 1));
#else
    return (int32_t)(((int64_t)a * b + (INT32_C(1) << 30)) >> 31);
#endif
}

/* value / 2^shift, with halves rounded away from zero. The shift is 0 to 31. */
RG_INLINE int32_t rg_round_shift(int32_t value, int shift) {
    if (!shift) return value;
    const int32_t halves = (value + (value >> 31)) >> (shift - 1);
    return halves - (halves >> 1);
}

/* value * multiplier / 2^(31 + shift). */
RG_INLINE int32_t rg_rescale(int32_t value, int32_t multiplier, int shift) {
    if (RG_RARE(shift < 0))
        return rg_high_product((int32_t)((uint32_t)value << -shift), multiplier);
    return rg_round_shift(rg_high_product(value, multiplier), shift);
}

RG_INLINE int8_t rg_clamp(int32_t value, rg_range_t range) {
    value += range.zero;
    return (int8_t)(value < range.low ? range.low : value > range.high ? range.high : value);
}

/* A layer's rescaling. Its tables have an entry per output channel, or one for all. */
typedef struct {
    rg_table_t bias, multiplier, shift;
    bool per_channel;
    rg_range_t range;
} rg_outlet_t;

RG_INLINE int8_t rg_let_out(rg_outlet_t outlet, size_t channel, int32_t sum) {
    const size_t at = outlet.per_channel ? channel : 0;
    sum += (int32_t)rg_get(outlet.bias, channel);
    /* Under ReLU half of the sums need no product, which is dear without a long multiplier. */
    if (!RG_PC && outlet.range.low >= outlet.range.zero && sum <= 0)
        return (int8_t)outlet.range.low;
    return rg_clamp(
        rg_rescale(sum, (int32_t)rg_get(outlet.multiplier, at), (int8_t)rg_get(outlet.shift, at)),
        outlet.range);
}

#endif
