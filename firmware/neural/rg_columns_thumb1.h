/* Prepares a tile's patches for the Cortex-M0's kernels, and rescales the sums that those leave. */
#ifndef RG_COLUMNS_THUMB1_H
#define RG_COLUMNS_THUMB1_H

#include "rg_convolution_int8.h"

#if !defined(__GNUC__) || !defined(__thumb__)
#error                                                                                             \
    "This model is for a Cortex-M, and for gcc or clang. Emit it for your own core, or with the core generic."
#endif

/* Writes two pixels in a word, as first + second * 2^16, so that one product serves both. The order
 * is by pair of inputs, then by pair of pixels, then the two inputs. */
RG_INLINE void rg_lay_out(rg_patch_t p, size_t pixels, const int8_t *at, uint32_t *columns) {
    size_t done = 0;
    for (size_t i = 0; i < p.rows; i++) {
        for (size_t j = 0; j < p.runs; j++) {
            const int8_t *in = at + i * p.row_pitch + j * p.run_pitch;
            RG_UNROLL(2)
            for (size_t k = 0; k < p.length; k++, done++) {
                const size_t odd = (p.length % 2 ? done : k) % 2;
                RG_UNROLL(2)
                for (size_t pixel = 0; pixel < pixels; pixel += 2) {
                    const int8_t *first = in + pixel * p.pixel_pitch + k;
                    columns[pixel + odd] = (uint32_t)(first[0] + first[p.pixel_pitch] * 65536);
                }
                columns += odd * pixels;
            }
        }
    }
}

typedef void (*rg_kernel_t)(const void *x, const void *weights, void *sums, const void *end);

/* The sums go by channel, then by pixel. */
RG_INLINE void rg_pour_tile(rg_outlet_t outlet, const uint32_t *sums, size_t pixels, size_t outputs,
                            int8_t *y) {
    for (size_t channel = 0; channel < outputs; channel++, y++, sums += pixels) {
        const rg_spout_t spout = rg_spout(outlet, channel);
        RG_UNROLL_FOR_SPEED(6)
        for (size_t pixel = 0; pixel < pixels; pixel++)
            y[pixel * outputs] = rg_pour(outlet, spout, (int32_t)sums[pixel]);
    }
}

#define RG_LISTED_SUMS 40u
#define RG_LISTED 10u /* channels in one call of the kernel for one pixel */

#define RG_LIST(offset)                                                                            \
    __asm__ volatile(                                                                              \
        ".syntax unified\n"                                                                        \
        "1: ldrsb %[value], [%[end], %[k]]\n adds %[value], #" #offset "\n bne 2f\n"               \
        "   cmp %[gap], #250\n bne 3f\n"                                                           \
        "2: strb %[gap], [%[next]]\n strb %[value], [%[next], #1]\n adds %[next], #2\n"            \
        "   adds %[sum], %[value]\n movs %[gap], #0\n"                                             \
        "3: adds %[gap], #10\n adds %[k], #1\n bne 1b"                                             \
        : [value] "=&l"(value), [k] "+l"(k), [gap] "+l"(gap), [next] "+l"(next), [sum] "+l"(sum)   \
        : [end] "l"(end)                                                                           \
        : "cc", "memory")

/* Lists the inputs that are not zero, which after ReLU are about half. Unless they are `plain`,
 * which is to say that their zero point is 0, they have 128 added first. An entry is the bytes of
 * weights since the last entry, then the input. Returns the end of the list. */
RG_INLINE uint8_t *rg_list_inputs(rg_patch_t p, bool plain, const int8_t *at, uint8_t *list,
                                  int32_t *total) {
    uint8_t *next = list;
    int32_t gap = 0, sum = 0;
    for (size_t i = 0; i < p.rows; i++) {
        for (size_t j = 0; j < p.runs; j++) {
            const int8_t *end = at + i * p.row_pitch + j * p.run_pitch + p.length;
            int32_t k = -(int32_t)p.length, value;
            if (plain) RG_LIST(0);
            if (!plain) RG_LIST(128);
        }
    }
    *total = sum;
    return next;
}

/* The tile of one pixel. Its kernel reads weights as unsigned, which adds 128 times the inputs'
 * total. */
RG_INLINE void rg_tile_listed(rg_patch_t p, bool plain, rg_kernel_t kernel, const uint8_t *weights,
                              size_t outputs, rg_outlet_t outlet, const int8_t *at, int8_t *y,
                              uint32_t *list, uint32_t *sums) {
    int32_t total = 0;
    const uint8_t *end = rg_list_inputs(p, plain, at, (uint8_t *)list, &total);
    /* The sums are rescaled a few calls' worth at a time, which keeps that loop tight and its
     * memory small. */
    for (size_t first = 0; first < outputs; first += RG_LISTED_SUMS) {
        const size_t count = RG_MIN(outputs - first, RG_LISTED_SUMS);
        for (size_t i = 0; i < count;
             i += RG_LISTED, weights += RG_LISTED * p.rows * p.runs * p.length)
            kernel(list, weights,
                   (uint8_t *)(sums + i) + (outputs % RG_LISTED && i + RG_LISTED > count), end);
        for (size_t i = 0; i < count; i++)
            y[first + i] =
                rg_pour(outlet, rg_spout(outlet, first + i), (int32_t)sums[i] - 128 * total);
    }
}

#endif
