/* Max and average pooling, in float32 and int8. Taps that fall in the padding do not count. */
#ifndef RG_POOL_H
#define RG_POOL_H

#include "rg_real.h"
#include "rg_rescale.h"
#include "rg_window.h"

/* In int8, an average keeps the input's scale, and a mean is rescaled. */
typedef enum { RG_MAX_POOL, RG_AVERAGE_POOL, RG_MEAN_POOL } rg_pooling_t;

typedef struct {
    rg_pooling_t kind;
    bool real;
    int32_t input_zero, multiplier; /* these three are for a mean in int8 */
    int shift;
    rg_range_t range;
} rg_pool_t;

/* Pools `rows` by `columns` taps from x[at] on into y[to]. */
RG_INLINE void rg_pool_one(rg_window_t w, rg_pool_t p, const void *x, size_t at, size_t rows,
                           size_t columns, void *y, size_t to) {
    const bool most = p.kind == RG_MAX_POOL;
    const int32_t count = (int32_t)(rows * columns);
    float real = p.real && most ? ((const float *)x)[at] : 0.0f;
    int32_t whole = most ? -128 : 0;
    for (size_t i = 0; i < rows; i++, at += w.down.dilation * w.across.size * w.channels) {
        RG_UNROLL_FOR_SPEED(4)
        for (size_t j = 0; j < columns; j++) {
            const size_t tap = at + j * w.across.dilation * w.channels;
            if (p.real) {
                const float value = ((const float *)x)[tap];
                real = !most ? real + value : value > real ? value : real;
            } else {
                const int8_t value = ((const int8_t *)x)[tap];
                whole = most ? RG_MAX(whole, value) : whole + value;
            }
        }
    }
    if (p.real) {
        ((float *)y)[to] = most ? real : real / (float)count;
        return;
    }
    if (p.kind == RG_AVERAGE_POOL) whole = (whole + (whole > 0 ? count : -count) / 2) / count;
    if (p.kind == RG_MEAN_POOL)
        whole = rg_rescale(whole - p.input_zero * count, p.multiplier, p.shift);
    ((int8_t *)y)[to] = rg_clamp(whole, p.range);
}

RG_INLINE void rg_pool(rg_window_t w, rg_pool_t p, const void *x, void *y) {
    size_t to = 0, top, left;
    for (size_t row = 0; row < w.down.steps; row++) {
        const size_t bottom = rg_taps_inside(w.down, row, &top);
        for (size_t column = 0; column < w.across.steps; column++) {
            const size_t right = rg_taps_inside(w.across, column, &left);
            const size_t pixel =
                rg_tap(w.down, row, top) * w.across.size + rg_tap(w.across, column, left);
            for (size_t channel = 0; channel < w.channels; channel++)
                rg_pool_one(w, p, x, pixel * w.channels + channel, bottom - top, right - left, y,
                            to++);
        }
    }
}

#endif
