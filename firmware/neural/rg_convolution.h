/* Convolution in float32. Taps that fall in the padding are left out. */
#ifndef RG_CONVOLUTION_H
#define RG_CONVOLUTION_H

#include "rg_dense.h"
#include "rg_window.h"

/* In a depthwise convolution each input channel has `fan` outputs of its own; otherwise it is 0. */
RG_INLINE void rg_convolve_run(rg_window_t w, rg_table_t weights, size_t outputs, size_t fan,
                               rg_activation_t kind, const float *x, size_t row, size_t column,
                               size_t first, size_t lanes, float *y) {
    float sum[RG_SUMS];
    size_t top, left;
    const size_t bottom = rg_taps_inside(w.down, row, &top);
    const size_t right = rg_taps_inside(w.across, column, &left);
    /* Without dilation, a row of taps is one stretch of the input. */
    const size_t taps = fan || w.across.dilation > 1 ? 1 : right - left;
    rg_sums_start(sum, lanes, weights, first);
    for (size_t i = top; i < bottom; i++) {
        for (size_t j = left; j < right; j += taps) {
            const size_t pixel =
                rg_tap(w.down, row, i) * w.across.size + rg_tap(w.across, column, j);
            const size_t at =
                (1 + (i * w.across.kernel + j) * (fan ? 1 : w.channels)) * outputs + first;
            const float *in = x + pixel * w.channels;
            if (fan) {
                RG_UNROLL_LANES
                for (size_t k = 0; k < lanes; k++)
                    sum[k] = rg_mac(sum[k], in[(first + k) / fan], rg_real(weights, at + k));
            } else {
                rg_accumulate(sum, lanes, in, taps * w.channels, weights, at, outputs);
            }
        }
    }
    rg_sums_finish(sum, lanes, kind, y + first);
}

RG_INLINE void rg_convolve(rg_window_t w, rg_table_t weights, size_t outputs, size_t fan,
                           rg_activation_t kind, const float *x, float *y) {
    for (size_t row = 0; row < w.down.steps; row++) {
        for (size_t column = 0; column < w.across.steps; column++, y += outputs) {
            RG_EACH_RUN(outputs, rg_convolve_run(w, weights, outputs, fan, kind, x, row, column,
                                                 first, lanes, y));
        }
    }
}

#endif
