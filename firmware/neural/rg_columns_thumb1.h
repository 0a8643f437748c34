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

/* For a tile of one pixel: lists the inputs that are not zero, which after ReLU are about half.
 * An entry is the bytes of weights since the last entry, then the input plus 128. The list is
 * filled up to a multiple of four entries, and its end is returned. */
RG_INLINE uint8_t *rg_list_inputs(rg_patch_t p, int zero, const int8_t *at, uint8_t *list) {
    uint8_t *next = list;
    unsigned gap = 0;
    for (size_t i = 0; i < p.rows; i++) {
        for (size_t j = 0; j < p.runs; j++) {
            const uint8_t *in = (const uint8_t *)at + i * p.row_pitch + j * p.run_pitch;
            for (const uint8_t *end = in + p.length; in != end; in++, gap += 8) {
                if (*in == (uint8_t)zero && gap != 248) continue;
                next[0] = (uint8_t)gap;
                next[1] = *in ^ 0x80;
                next += 2;
                gap = 0;
            }
        }
    }
    while (next == list || (next - list) % 8) {
        *next++ = 0;
        *next++ = (uint8_t)(zero + 128);
    }
    return next;
}

/* The kernel reads weights as unsigned, 128 too high. This is what that adds to every sum. */
RG_INLINE int32_t rg_listed_excess(const uint8_t *list, const uint8_t *end, int zero) {
    int32_t total = 0;
    for (const uint8_t *at = list; at != end; at += 8) total += at[1] + at[3] + at[5] + at[7];
    return (total - (int32_t)((size_t)(end - list) / 2) * (zero + 128)) * 128;
}

RG_INLINE void rg_let_all_out(rg_outlet_t outlet, const uint32_t *sums, int32_t excess,
                              size_t pixels, size_t outputs, int8_t *y) {
    for (size_t channel = 0; channel < outputs; channel++) {
        for (size_t pixel = 0; pixel < pixels; pixel++)
            y[pixel * outputs + channel] = rg_let_out(outlet, channel, (int32_t)*sums++ - excess);
    }
}

#endif
