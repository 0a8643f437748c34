/* (x - centre) * factor + shift per channel: scalers, batch norm, and the way into and out of int8.
 */
#ifndef RG_SCALE_H
#define RG_SCALE_H

#include "rg_input.h"
#include "rg_real.h"

/* A table that the layer does not have changes nothing. */
typedef struct {
    rg_table_t centre, factor, shift;
    size_t count, period;
} rg_scaling_t;

RG_INLINE float rg_scaled(rg_scaling_t s, rg_input_t input, const void *x, size_t at,
                          size_t channel) {
    float value =
        input == RG_FLOAT32 ? ((const float *)x)[at] : (float)rg_input_integer(input, x, at);
    if (s.centre.width) value -= rg_real(s.centre, channel);
    if (!s.factor.width) return s.shift.width ? value + rg_real(s.shift, channel) : value;
    if (!s.shift.width) return rg_times(value, rg_real(s.factor, channel));
    return rg_mac(rg_real(s.shift, channel), value, rg_real(s.factor, channel));
}

RG_INLINE void rg_scale(rg_scaling_t s, rg_input_t input, const void *x, float *y) {
    for (size_t at = 0; at < s.count; at += s.period) {
        RG_UNROLL_FOR_SPEED(4)
        for (size_t i = 0; i < s.period; i++) y[at + i] = rg_scaled(s, input, x, at + i, i);
    }
}

/* Rounded towards zero, and held within int32_t. NaN gives 0. */
RG_INLINE int32_t rg_truncate(float value) {
#if RG_VFP
    __asm__("vcvt.s32.f32 %0, %0" : "+t"(value));
    return (int32_t)rg_bits(value);
#else
    const uint32_t bits = rg_bits(value), size = bits & ~RG_SIGN;
    const int32_t whole = size > RG_INFINITY ? 0 : rg_float_to_fixed(size, 0);
    return bits == size ? whole : -whole;
#endif
}

RG_INLINE int8_t rg_saturate(int32_t value) {
    return (int8_t)(value < -128 ? -128 : value > 127 ? 127 : value);
}

/* The scaling gives steps above the lowest, with half a step added for the rounding. */
RG_INLINE void rg_quantise(rg_scaling_t s, const float *x, int8_t *y) {
    for (size_t at = 0; at < s.count; at += s.period) {
        RG_UNROLL_FOR_SPEED(8)
        for (size_t i = 0; i < s.period; i++) {
            const float steps = rg_scaled(s, RG_FLOAT32, x, at + i, i);
#if RG_PC
            const int32_t step = (int32_t)(steps > 0.0f ? RG_MIN(steps, 255.0f) : 0.0f);
#else
            const int32_t step = rg_truncate(steps);
#endif
            y[at + i] = (int8_t)((step < 0 ? 0 : RG_MIN(step, 255)) - 128);
        }
    }
}

/* As TFLite does it: by a division, with halves rounded away from zero. */
RG_INLINE void rg_quantise_exactly(float scale, int zero, const float *x, size_t count, int8_t *y) {
    for (size_t i = 0; i < count; i++) {
        const float steps = x[i] / scale;
        const int32_t halves = rg_truncate(steps + steps);
        y[i] = rg_saturate((halves >> 1) + (halves & (halves > 0)) + zero);
    }
}

/* From integers, with no float. A row of `lines` is the lowest and the highest input that matter,
 * then the steps per unit and the steps at the lowest, both times 2^16. */
RG_INLINE void rg_quantise_integers(rg_table_t lines, rg_input_t input, const void *x, size_t count,
                                    size_t period, int8_t *y) {
    for (size_t at = 0; at < count; at += period) {
        for (size_t i = 0; i < period; i++) {
            const int32_t low = (int32_t)rg_get(lines, 4 * i),
                          high = (int32_t)rg_get(lines, 4 * i + 1);
            const int32_t value = rg_input_integer(input, x, at + i);
            const int32_t above = value < low ? 0 : RG_MIN(value, high) - low;
            y[at + i] = (int8_t)((above * (int32_t)rg_get(lines, 4 * i + 2) +
                                  (int32_t)rg_get(lines, 4 * i + 3)) >>
                                 16);
        }
    }
}

#endif
