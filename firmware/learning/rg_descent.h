/* Gradient descent on a dense layer, with the arithmetic of PyTorch's SGD and Adam.
 *
 * A layer's gradient is the outer product of its input and its outputs' gradient, so it is applied
 * as it is made, and needs no memory. The model defines RG_OPTIMISER. */
#ifndef RG_DESCENT_H
#define RG_DESCENT_H

#include "rg_dense.h"

/* Values of RG_OPTIMISER: the numbers that each keeps per weight. */
#define RG_SGD 0
#define RG_MOMENTUM 1
#define RG_ADAM 2

typedef struct {
    float *weights, *moments; /* Adam's are in pairs, each over 1 - beta */
    float rate, epsilon;      /* both with Adam's corrections for the early steps */
} rg_descent_t;

/* Takes input * gradient from `lanes` weights, for each of `count` inputs. */
RG_INLINE void rg_subtract_run(float *weights, size_t outputs, const float *x, size_t count,
                               const float *gradient, float rate, size_t lanes) {
    float step[RG_SUMS];
    RG_UNROLL_LANES
    for (size_t j = 0; j < lanes; j++) step[j] = rg_times(gradient[j], -rate);
    RG_UNROLL_LANES
    for (size_t j = 0; j < lanes; j++) weights[j] += step[j];
    for (const float *end = x + count; x != end; x++) {
        const float input = *x;
        weights += outputs;
#if RG_VFP
        if (lanes == 8) {
            __asm__("vldmia %[row], {s0-s7}\n"
                    "vmla.f32 s0, %[x], %1\n vmla.f32 s1, %[x], %2\n"
                    "vmla.f32 s2, %[x], %3\n vmla.f32 s3, %[x], %4\n"
                    "vmla.f32 s4, %[x], %5\n vmla.f32 s5, %[x], %6\n"
                    "vmla.f32 s6, %[x], %7\n vmla.f32 s7, %[x], %8\n"
                    "vstmia %[row], {s0-s7}"
                    : "+m"(*(float (*)[8])weights)
                    : "t"(step[0]), "t"(step[1]), "t"(step[2]), "t"(step[3]), "t"(step[4]),
                      "t"(step[5]), "t"(step[6]), "t"(step[7]), [row] "r"(weights), [x] "t"(input)
                    : "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7");
            continue;
        }
#endif
        if (!RG_FPU && !(rg_bits(input) << 1)) continue;
        RG_UNROLL_LANES
        for (size_t j = 0; j < lanes; j++) weights[j] = rg_mac(weights[j], input, step[j]);
    }
}

RG_INLINE void rg_subtract(float *weights, size_t inputs, size_t outputs, const float *x,
                           const float *gradient, float rate) {
    RG_EACH_RUN(outputs, rg_subtract_run(weights + first, outputs, x, inputs, gradient + first,
                                         rate, lanes));
}

/* Moves a row of weights from `at` on, whose gradient is input * gradient. */
RG_INLINE void rg_descend_row(const rg_descent_t *d, size_t at, size_t outputs, float input,
                              const float *gradient) {
    float *weight = d->weights + at, *moment = d->moments + at * RG_OPTIMISER;
    const float rate = -d->rate, epsilon = d->epsilon;
    RG_UNROLL_FOR_SPEED(16)
    for (size_t j = 0; j < outputs; j++, moment += RG_OPTIMISER) {
        float way = rg_times(input, gradient[j]);
        const float square = RG_OPTIMISER == RG_ADAM ? rg_times(way, way) : 0.0f;
        if (RG_OPTIMISER) way = moment[0] = rg_mac(way, moment[0], 0.9f);
        if (RG_OPTIMISER == RG_ADAM) {
            moment[1] = rg_mac(square, moment[1], 0.999f);
            way /= rg_sqrt(moment[1]) + epsilon;
        }
        weight[j] = rg_mac(weight[j], rate, way);
    }
}

/* One step for the dense layer whose biases are at `at`, with its gradient times `share`. */
RG_INLINE void rg_descend(const rg_descent_t *d, size_t at, size_t inputs, size_t outputs,
                          const float *x, const float *gradient, float share) {
    if (RG_OPTIMISER == RG_SGD) {
        rg_subtract(d->weights + at, inputs, outputs, x, gradient, d->rate * share);
        return;
    }
    for (size_t i = 0; i <= inputs; i++)
        rg_descend_row(d, at + i * outputs, outputs, i ? x[i - 1] * share : share, gradient);
}

/* The inputs' gradient, given the activation that made them. */
RG_INLINE void rg_dense_back(rg_table_t weights, size_t inputs, size_t outputs,
                             const float *gradient, rg_activation_t kind, float leak,
                             const float *x, float *back) {
    for (size_t i = 0; i < inputs; i++) {
        float sum = 0.0f;
        if (kind != RG_RELU || rg_bits(x[i])) {
            RG_UNROLL_FOR_SPEED(16)
            for (size_t j = 0; j < outputs; j++)
                sum = rg_mac(sum, gradient[j], rg_real(weights, (i + 1) * outputs + j));
        }
        back[i] = rg_activate_back(kind, leak, x[i], sum);
    }
}

/* One, plus the squares of a layer's inputs. A step over it is stable whatever their size. */
static inline float rg_energy(const float *x, size_t count) {
    float sum = 1.0f;
    for (size_t i = 0; i < count; i++) sum = rg_mac(sum, x[i], x[i]);
    return sum;
}

#endif
