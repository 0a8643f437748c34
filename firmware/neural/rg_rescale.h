/* Brings a 32-bit sum to an int8 tensor's scale, rounding twice as TFLite Micro does. */
#ifndef RG_RESCALE_H
#define RG_RESCALE_H

#include "rg_table.h"

/* An int8 tensor's zero point, and the range that its activation leaves. */
typedef struct {
    int zero, low, high;
} rg_range_t;

/* Cores on which a 64-bit product is a library call. */
#if defined(__thumb__) && !defined(__thumb2__) || defined(__AVR__) || defined(RG_PORTABLE)
#define RG_SHORT_PRODUCTS 1
#else
#define RG_SHORT_PRODUCTS 0
#endif

/* a * b / 2^31, with halves rounded up. They are not both -2^31. */
RG_INLINE int32_t rg_high_product(int32_t a, int32_t b) {
#if RG_SHORT_PRODUCTS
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

RG_INLINE int8_t rg_within(int32_t value, rg_range_t range) {
#if defined(__GNUC__) && defined(__ARM_FEATURE_SAT)
    if (range.low == -128 && range.high == 127) {
        __asm__("ssat %0, #8, %1" : "=r"(value) : "r"(value));
        return (int8_t)value;
    }
#endif
    return (int8_t)(value < range.low ? range.low : value > range.high ? range.high : value);
}

RG_INLINE int8_t rg_clamp(int32_t value, rg_range_t range) {
    return rg_within(value + range.zero, range);
}

/* A layer's rescaling. Its tables have an entry per output channel, or one for all. */
typedef struct {
    rg_table_t bias, multiplier, shift;
    bool per_channel;
    int least_shift; /* of any channel that has a multiplier */
    rg_range_t range;
} rg_outlet_t;

RG_OUTLINE int32_t rg_rescale_in_full(int32_t value, int32_t multiplier, int shift) {
    return rg_rescale(value, multiplier, shift);
}

/* One channel's part of an outlet. */
typedef struct {
    int32_t bias, multiplier;
    int shift;
} rg_spout_t;

RG_INLINE rg_spout_t rg_spout(rg_outlet_t outlet, size_t channel) {
    const size_t at = outlet.per_channel ? channel : 0;
    const uint8_t shift = (uint8_t)rg_get(outlet.shift, at);
    const rg_spout_t spout = {(int32_t)rg_get(outlet.bias, channel),
                              (int32_t)rg_get(outlet.multiplier, at),
                              outlet.least_shift < 0 ? (int8_t)shift : shift};
    return spout;
}

/* The output for a sum of products. */
RG_INLINE int8_t rg_pour(rg_outlet_t outlet, rg_spout_t s, int32_t sum) {
    const rg_range_t range = outlet.range;
    const bool rectified = range.low >= range.zero;
    sum += s.bias;
    if (!RG_PC && rectified && sum <= 0) return (int8_t)range.low;
    if (!RG_SHORT_PRODUCTS || outlet.least_shift < 0)
        return rg_clamp(rg_rescale(sum, s.multiplier, s.shift), range);
    /* One short product, with 22 bits after the point, settles it. That is, unless it would
     * overflow, or the multiplier's low bits and the first rounding could reach the next step. */
    const uint32_t size = rectified || sum > 0 ? (uint32_t)sum : 0 - (uint32_t)sum;
    const uint32_t least =
        size * ((uint32_t)s.multiplier >> 9 >> s.shift) + (UINT32_C(1) << 21) - 1;
    const uint32_t most = least + size + (UINT32_C(1) << 21 >> outlet.least_shift) + 1;
    const int32_t steps = (int32_t)(least >> 22);
    if (RG_RARE(size >> 9 >> s.shift || most >> 22 != least >> 22))
        return rg_clamp(rg_rescale_in_full(sum, s.multiplier, s.shift), range);
    if (rectified) return (int8_t)(RG_MIN(steps, range.high - range.zero) + range.zero);
    return rg_clamp(sum < 0 ? -steps : steps, range);
}

#endif
