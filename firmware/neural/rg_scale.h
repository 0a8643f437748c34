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

/* The value times 256, rounded towards zero, and held within 2^30 of it at least. NaN gives 0. */
RG_INLINE int32_t rg_in_256ths(float value) {
#if RG_VFP
    __asm__("vcvt.s32.f32 %0, %0, #8" : "+t"(value));
    return (int32_t)rg_bits(value);
#elif RG_PC
    return (int32_t)(value == value ? RG_MIN(RG_MAX(value, -1e6f), 1e6f) * 256.0f : 0.0f);
#else
    const uint32_t bits = rg_bits(value), size = bits & ~RG_SIGN;
    const int32_t whole = size > RG_INFINITY ? 0 : rg_float_to_fixed(size, 8);
    return bits == size ? whole : -whole;
#endif
}

/* value >> shift, held within int8. */
#if defined(__GNUC__) && defined(__ARM_FEATURE_SAT)
#define RG_SATURATE(to, value, shift)                                                              \
    do {                                                                                           \
        int32_t held;                                                                              \
        __asm__("ssat %0, #8, %1, asr #" #shift : "=r"(held) : "r"(value));                        \
        (to) = (int8_t)held;                                                                       \
    } while (0)
#else
#define RG_SATURATE(to, value, shift) ((to) = rg_saturate((value) >> (shift)))
#endif

RG_INLINE int8_t rg_saturate(int32_t value) {
    return (int8_t)(value < -128 ? -128 : RG_MIN(value, 127));
}

#if RG_FPU || defined(__AVR__) /* whose shifts are slower than its library's floats */
#define RG_SHORT_STEPS 0
#else
#define RG_SHORT_STEPS 1
#endif

RG_OUTLINE int8_t rg_step_in_full(float x, float factor, float shift) {
    return rg_saturate(rg_in_256ths(rg_mac(shift, x, factor)) >> 8);
}

/* The same without an FPU. One short product, in 4096ths, settles it. That is, unless its error or
 * the floats' own rounding could reach the next step. */
RG_OUTLINE int8_t rg_step(float x, float factor, float shift) {
    const uint32_t a = rg_bits(x), b = rg_bits(factor), c = rg_bits(shift);
    const uint32_t a_power = a << 1 >> 24, b_power = b << 1 >> 24, c_down = 146 - (c << 1 >> 24);
    const uint32_t down = 272 - a_power - b_power;
    /* With this factor, a product that matters is of a normal x, and an infinite one is too large.
     */
    if (b_power - 64 < 128 && c_down - 4 < 28 && (int32_t)down >= 7) {
        const uint32_t size =
            down < 32 ? ((a << 8 | RG_SIGN) >> 16) * ((b << 8 | RG_SIGN) >> 16) >> down : 0;
        uint32_t sum = ((c << 8 | RG_SIGN) >> c_down) + ((a ^ b ^ c) & RG_SIGN ? 0 - size : size);
        const uint32_t doubt = (size >> 14) + 24;
        if (c & RG_SIGN) sum = 0 - sum;
        if (!(((sum - doubt) ^ (sum + doubt)) >> 12)) return rg_saturate((int32_t)sum >> 12);
    }
    return rg_step_in_full(x, factor, shift);
}

/* The scaling gives steps, with a half added for the rounding. */
RG_INLINE void rg_quantise(rg_scaling_t s, const float *x, int8_t *y) {
    for (size_t at = 0; at < s.count; at += s.period) {
#if RG_FPU
        RG_UNROLL_FOR_SPEED(16)
#endif
        for (size_t i = 0; i < s.period; i++) {
            if (RG_SHORT_STEPS && s.factor.width && s.shift.width) {
                const float value = s.centre.width ? x[at + i] - rg_real(s.centre, i) : x[at + i];
                y[at + i] = rg_step(value, rg_real(s.factor, i), rg_real(s.shift, i));
            } else {
                RG_SATURATE(y[at + i], rg_in_256ths(rg_scaled(s, RG_FLOAT32, x, at + i, i)), 8);
            }
        }
    }
}

/* As TFLite does it: by a division, with halves rounded away from zero. */
RG_INLINE void rg_quantise_exactly(float scale, int zero, const float *x, size_t count, int8_t *y) {
    for (size_t i = 0; i < count; i++) {
        const int32_t fine = rg_in_256ths(x[i] / scale);
        y[i] = rg_saturate((fine >> 8) + ((fine & 255) >= 128 + (fine < 0)) + zero);
    }
}

/* From integers, with no float. A row of `lines` is the steps per unit and the steps at zero. For
 * 8-bit inputs, those have 14 bits after the point. For 16-bit ones they have 22, and the row goes
 * on with the lowest and the highest input that matter, between which the line cannot overflow. */
RG_INLINE void rg_quantise_integers(rg_table_t lines, rg_input_t input, const void *x, size_t count,
                                    size_t period, int8_t *y) {
    const size_t width = input == RG_INT16 ? 4 : 2;
    for (size_t at = 0; at < count; at += period) {
        RG_UNROLL_FOR_SPEED(8)
        for (size_t i = 0; i < period; i++) {
            const uint32_t slope = rg_get(lines, width * i), start = rg_get(lines, width * i + 1);
            int32_t value = rg_input_integer(input, x, at + i);
            if (input == RG_INT16) {
                value = RG_MAX(value, (int32_t)rg_get(lines, 4 * i + 2));
                value = RG_MIN(value, (int32_t)rg_get(lines, 4 * i + 3));
                RG_SATURATE(y[at + i], (int32_t)((uint32_t)value * slope + start), 22);
            } else {
                RG_SATURATE(y[at + i], (int32_t)((uint32_t)value * slope + start), 14);
            }
        }
    }
}

#endif
