/* The activations in float32, and their slopes. In int8 they are tables or clamps. */
#ifndef RG_ACTIVATION_H
#define RG_ACTIVATION_H

#include "rg_real.h"

typedef enum { RG_NONE, RG_RELU, RG_RELU6, RG_LEAKY, RG_SIGMOID, RG_TANH } rg_activation_t;

RG_OUTLINE float rg_sigmoid(float x) {
    return 1.0f / (1.0f + rg_exp(-x));
}

RG_OUTLINE float rg_tanh(float x) {
    /* Near zero the formula below would keep few of the digits. */
    const float square = rg_times(x, x);
    if (square < 0.01f) return rg_mac(x, x, square * rg_mac(-1.0f / 3, square, 2.0f / 15));
    return 1.0f - 2.0f / (rg_exp(x + x) + 1.0f);
}

/* Comparing bits spares a core without an FPU a library call. */
RG_INLINE float rg_activate(rg_activation_t kind, float leak, float x) {
    const bool negative = (int32_t)rg_bits(x) < 0;
    if (kind == RG_RELU6 && (int32_t)rg_bits(x) > INT32_C(0x40c00000)) return 6.0f;
    if (kind == RG_RELU || kind == RG_RELU6) return rg_float(negative ? 0 : rg_bits(x));
    if (kind == RG_LEAKY) return negative ? rg_times(x, leak) : x;
    return kind == RG_SIGMOID ? rg_sigmoid(x) : kind == RG_TANH ? rg_tanh(x) : x;
}

/* A gradient carried back through the activation that gave y. The leak is not negative. */
RG_INLINE float rg_activate_back(rg_activation_t kind, float leak, float y, float gradient) {
    const bool positive = (int32_t)rg_bits(y) > 0;
    if (kind == RG_RELU6 && y >= 6.0f) return 0.0f;
    if (kind == RG_RELU || kind == RG_RELU6) return positive ? gradient : 0.0f;
    if (kind == RG_LEAKY) return positive ? gradient : rg_times(gradient, leak);
    if (kind == RG_SIGMOID) return rg_times(gradient, rg_mac(y, -y, y));
    return kind == RG_TANH ? rg_times(gradient, rg_mac(1.0f, -y, y)) : gradient;
}

RG_INLINE void rg_activate_all(rg_activation_t kind, float leak, const float *x, size_t count,
                               float *y) {
    for (size_t i = 0; i < count; i++) y[i] = rg_activate(kind, leak, x[i]);
}

/* An 8-bit activation: the table has the output for each input byte. */
RG_INLINE void rg_look_up(rg_table_t table, const uint8_t *x, size_t count, uint8_t *y) {
    RG_UNROLL_FOR_SPEED(8)
    for (size_t i = 0; i < count; i++) y[i] = (uint8_t)rg_get(table, x[i]);
}

/* The position of the first of the largest values. */
RG_INLINE size_t rg_largest(const float *x, size_t count) {
    size_t best = 0;
#if RG_FPU
    float top = x[0];
    for (size_t i = 1; i < count; i++) {
        best = x[i] > top ? i : best;
        top = x[i] > top ? x[i] : top;
    }
#else
    for (size_t i = 1; i < count; i++) {
        const uint32_t bits = rg_bits(x[i]), top = rg_bits(x[best]);
        if (rg_key(bits) > rg_key(top) && (bits | top) << 1) best = i;
    }
#endif
    return best;
}

/* x and y may be the same. */
RG_OUTLINE void rg_softmax_real(const float *x, size_t count, float *y) {
    const float top = x[rg_largest(x, count)];
    float total = 0.0f;
    for (size_t i = 0; i < count; i++) total += y[i] = rg_exp(x[i] - top);
    total = 1.0f / total;
    for (size_t i = 0; i < count; i++) y[i] = rg_times(y[i], total);
}

#endif
