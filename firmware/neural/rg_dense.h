/* Weighted sums in float32. The weights are a row of outputs per input, so several outputs are
 * summed abreast while each still takes its terms in the inputs' order. */
#ifndef RG_DENSE_H
#define RG_DENSE_H

#include "rg_activation.h"

#define RG_SUMS (RG_PC ? 64 : 8)

/* Adds `count` inputs' terms to `lanes` sums. Input i's weights start at `at` + i * outputs. */
RG_INLINE void rg_accumulate(float *sum, size_t lanes, const float *x, size_t count,
                             rg_table_t weights, size_t at, size_t outputs) {
#if RG_VFP
    if (lanes == 8) {
        const float *row = (const float *)weights.start + at;
        RG_UNROLL(4)
        for (size_t i = 0; i < count; i++, row += outputs) {
            __asm__("vldmia %[row], {s0-s7}\n"
                    "vmla.f32 %0, %[x], s0\n vmla.f32 %1, %[x], s1\n"
                    "vmla.f32 %2, %[x], s2\n vmla.f32 %3, %[x], s3\n"
                    "vmla.f32 %4, %[x], s4\n vmla.f32 %5, %[x], s5\n"
                    "vmla.f32 %6, %[x], s6\n vmla.f32 %7, %[x], s7"
                    : "+t"(sum[0]), "+t"(sum[1]), "+t"(sum[2]), "+t"(sum[3]), "+t"(sum[4]),
                      "+t"(sum[5]), "+t"(sum[6]), "+t"(sum[7])
                    : [row] "r"(row), [x] "t"(x[i]), "m"(*(const float (*)[8])row)
                    : "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7");
        }
        return;
    }
#endif
    for (size_t i = 0; i < count; i++, at += outputs) {
        if (!RG_FPU && !(rg_bits(x[i]) << 1)) continue;
        RG_UNROLL_LANES
        for (size_t j = 0; j < lanes; j++) sum[j] = rg_mac(sum[j], x[i], rg_real(weights, at + j));
    }
}

/* The biases are the row before the first input's. */
RG_INLINE void rg_sums_start(float *sum, size_t lanes, rg_table_t weights, size_t at) {
    RG_UNROLL_LANES
    for (size_t j = 0; j < lanes; j++) sum[j] = rg_real(weights, at + j);
}

RG_INLINE void rg_sums_finish(const float *sum, size_t lanes, rg_activation_t kind, float *y) {
    RG_UNROLL_LANES
    for (size_t j = 0; j < lanes; j++) y[j] = rg_activate(kind, 0.0f, sum[j]);
}

/* Runs `call` on each run of `lanes` outputs from `first` on. `lanes` is a constant each time. */
#define RG_EACH_RUN(outputs, call)                                                                 \
    do {                                                                                           \
        size_t first = 0, lanes = RG_SUMS;                                                         \
        for (; first + RG_SUMS <= (outputs); first += RG_SUMS) call;                               \
        lanes = (outputs) % RG_SUMS;                                                               \
        if ((outputs) % RG_SUMS) call;                                                             \
    } while (0)

RG_INLINE void rg_dense_run(rg_table_t weights, size_t inputs, size_t outputs, rg_activation_t kind,
                            const float *x, size_t first, size_t lanes, float *y) {
    float sum[RG_SUMS];
    rg_sums_start(sum, lanes, weights, first);
    rg_accumulate(sum, lanes, x, inputs, weights, outputs + first, outputs);
    rg_sums_finish(sum, lanes, kind, y + first);
}

RG_INLINE void rg_dense(rg_table_t weights, size_t inputs, size_t outputs, rg_activation_t kind,
                        const float *x, float *y) {
    RG_EACH_RUN(outputs, rg_dense_run(weights, inputs, outputs, kind, x, first, lanes, y));
}

#endif
